import numpy as np
import pandas as pd
import pytest

import historybias as hb

TABLE = pd.DataFrame(
    {
        "s": [1.0, 2, 3, 4],
        "r": [1.1, 2.1, 2.9, 3.8],
        "key.rt": [0.5, 1.5, np.nan, 2.5],
        "Set Size": [2, 4, 2, 8],
        "size (deg)": [1, 2, 3, 4],
        "s-1": [7, 7, 7, 7],
        "class": ["a", "b & c", None, "s"],
        "cue": ["a", "a", None, "s"],
        "ok": ["TRUE", "false", "True", ""],
    }
)


def read(**options):
    return hb.read_trials(TABLE, stimulus="s", response="r", period="linear", **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("key.rt * 1000", [500, 1500, np.nan, 2500]),
        ("set size / 2 + size (deg)", [2, 4, 4, 8]),
        ("`Set Size` ** 2 % 5", [4, 1, 4, 4]),
        ("s-1", [7, 7, 7, 7]),
        ("s - 2", [-1, 0, 1, 2]),
        ("degrees(-s * pi) // 1e2", [-2, -4, -6, -8]),
        ("abs(s - 3)", [2, 1, 0, 1]),
        ("key.rt > 1", [0, 1, np.nan, 1]),
    ],
)
def test_expressions(text, expected):
    np.testing.assert_allclose(read(moderator=text).values("moderator_1"), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("key.rt < 2", [1, 1, 0, 0]),
        ("1 < s <= 3", [0, 1, 1, 0]),
        ("s > 1 & Set Size == 2 | s == 4", [0, 0, 1, 1]),
        ("class == 'b & c' or class == \"s\"", [0, 1, 0, 1]),
        ("class != 'a'", [0, 1, 1, 1]),
        ("class != ''", [1, 1, 0, 1]),
        ("class == cue", [1, 0, 0, 1]),
        ("class not in ['a', 's'] and s in (2, 4)", [0, 1, 0, 0]),
        ("ok", [1, 0, 1, 0]),
        ("not ok", [0, 1, 0, 1]),
        ("ok == False", [0, 1, 0, 0]),
    ],
)
def test_where(text, expected):
    np.testing.assert_array_equal(read(where=text).table.selected, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s = 1", "neither a column nor an expression"),
        ("s[0] > 1", "neither a column nor an expression"),
        ("s(1)", "neither a column nor an expression"),
        ("s > 'a'", "neither a column nor an expression"),
        ("s.sum() > 1", "no column 's.sum'"),
        ("print(s)", "no column 'print'"),
        ("key.tr < 2", "nearest names are 'key.rt'"),
        ("class == high", "goes in quotes"),
        ("class != 'z'", "never holds 'z'"),
        ("s > 9", "no row has 's > 9' true"),
        ("s * 9 ** 9 ** 9", "is inf"),
        ("s" + " + s" * 1000, "the limit is"),
        ("-" * 1900 + "s", "neither a column nor an expression"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(hb.InputError, match=message):
        read(where=text)


def test_a_quoted_column_is_named_without_its_backticks():
    options = dict.fromkeys(["condition", "moderator", "inducer"], "`Set Size`")
    trials = hb.read_trials(TABLE, stimulus="s", response="r", period="linear", **options)
    assert [*trials.factors, *trials.moderators, *trials.inducers] == ["Set Size"] * 3


@pytest.mark.parametrize(
    ("cells", "text", "expected"),
    [
        (["a-5.png", "a-22.5.png", "+", "a-0.png"], "number(c)", [5, 22.5, np.nan, 0]),
        (["a-5.png", "a5.png", "a-1.png", "7"], "number(c)", [-5, 5, -1, 7]),
        (["set2/a_-5", "set2/a_-6", "set2/a_-7", ""], "number(c)", [-5, -6, -7, np.nan]),
        (["L_5_c2", "R_6_c3", "Block 1", "L_8_c2"], "number(c, '_')", [5, 6, np.nan, 8]),
        (['{"a": {"B": 1}}', "{'a': {'b': 2}}", "{}", "no"], "c.a.b", [1, 2, np.nan, np.nan]),
    ],
)
def test_values_inside_cells(cells, text, expected):
    trials = hb.read_trials(
        TABLE.assign(c=cells), stimulus="s", response="r", period="linear", moderator=text
    )
    np.testing.assert_array_equal(trials.values("moderator_1"), expected)


def test_text_of_another_form_is_not_taken_for_a_value():
    table = TABLE.assign(c=["a_5", "a_6", "Block 2", "a_7"])
    with pytest.raises(hb.InputError, match="decimal point"):
        hb.read_trials(table.assign(c="a_2p5"), stimulus="number(c, '_')", response="r", period="linear")
    with pytest.raises(hb.InputError, match=r"'Block 2'.*number\(c, 'a_'\)"):
        hb.read_trials(table, stimulus="number(c)", response="r", period="linear")
