import codecs
import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from historybias.results.table_text import csv_bytes, csv_parts, json_parts


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_is_never_a_formula_and_numbers_stay_numbers(dtype):
    names = ["=1+1", "+a", "-a", "@a", " =1", "-45", "007", 'a,"b"\r=1', None]
    table = pd.DataFrame({"=name": pd.Series(names, dtype=dtype), "value": -1 / 3, "count": -2})
    header, *rows = csv.reader(io.StringIO(csv_bytes(table).decode(), newline=""))
    assert header == ["'=name", "value", "count"]
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-a", "'@a", "' =1", "-45", "007", 'a,"b"\r=1', ""]
    assert {(float(row[1]), row[2]) for row in rows} == {(-1 / 3, "-2")}


def test_text_beyond_ascii_is_marked_as_utf8_for_excel():
    content = csv_bytes(pd.DataFrame({"who": ["Zoë"], "value": [np.inf]}))
    assert content.startswith(codecs.BOM_UTF8)
    assert pd.read_csv(io.BytesIO(content)).to_dict("list") == {"who": ["Zoë"], "value": [np.inf]}


def test_numbers_come_back_exactly_and_with_their_types():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"any": rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500), "whole": 2.0})
    table = table.assign(count=2**62 + table.index, flag=table["any"] > 0)
    table.loc[:2, "any"] = [np.nan, np.inf, -np.inf]
    for part in (table, table[["any"]]):
        back = pd.read_csv(io.BytesIO(csv_bytes(part)), converters={"any": lambda cell: float(cell or "nan")})
        pd.testing.assert_frame_equal(back, part, check_exact=True)
    assert csv_bytes(table.head(0)) == b"any,whole,count,flag\r\n"


def test_each_part_is_a_whole_file():
    table = pd.DataFrame({"name": pd.Categorical(['a"', None, "b"]), "x": [0.5, np.nan, 1e-7]})
    assert csv_parts(table, [0, 2, 3]) == [b'name,x\r\n"a""",0.5\r\n,\r\n', b"name,x\r\nb,1e-7\r\n"]
    assert list(map(json.loads, json_parts(table, [0, 2, 3]))) == [
        [{"name": 'a"', "x": 0.5}, {"name": None, "x": None}],
        [{"name": "b", "x": 1e-7}],
    ]


def test_many_parts_of_unequal_length_hold_their_own_rows():
    bounds = np.cumsum(np.arange(150)).tolist()
    table = pd.DataFrame({"x": np.arange(bounds[-1]) + 0.5})
    parts = [[row["x"] for row in json.loads(part)] for part in json_parts(table, bounds)]
    assert [len(part) for part in parts] == list(range(1, 150))
    assert [x for part in parts for x in part] == table["x"].tolist()
