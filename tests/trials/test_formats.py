import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import historybias as hb


def csv_text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def decimals(table):
    return table.astype({"ori": float, "resp": float})


RESAVINGS = {
    "Windows line ends": lambda t: csv_text(t).replace("\n", "\r\n"),
    "old Mac line ends": lambda t: csv_text(t).replace("\n", "\r"),
    "doubled line ends": lambda t: csv_text(t).replace("\n", "\r\r\n"),
    "tabs": lambda t: csv_text(t, sep="\t"),
    "bars": lambda t: csv_text(t, sep="|"),
    "aligned by spaces": lambda t: t.to_string(index=False),
    "spaces after commas": lambda t: csv_text(t).replace(",", ", "),
    "semicolons, three decimals": lambda t: csv_text(decimals(t), sep=";", decimal=",", float_format="%.3f"),
    "quoted decimal commas": lambda t: csv_text(decimals(t), decimal=","),
    "all quoted": lambda t: csv_text(t, quoting=csv.QUOTE_ALL),
    "header case and spaces": lambda t: csv_text(t.set_axis([" Who", "TRIAL ", " Ori ", "Resp"], axis=1)),
    "a comma in a name": lambda t: csv_text(t.assign(**{"time, ms": 1}), sep=";"),
    "titles that name columns": lambda t: "ori and resp of who by trial\nsep=,\n\n" + csv_text(t),
    "empty rows": lambda t: csv_text(t).replace("\nP2,5,", "\n\n,,,\nP2,5,") + "\n\n",
    "trailing separators": lambda t: re.sub(r"(\d)\n", r"\1,\n", csv_text(t)),
    "no line break between tables": lambda t: "".join(csv_text(x).rstrip() for _, x in t.groupby("who")),
    "inches": lambda t: csv_text(t.assign(screen="X")).replace("X", '24"'),
    "NumPy's header": lambda t: "# who,trial,ori,resp\n" + csv_text(t, sep=" ", header=False),
    "R's table": lambda t: t.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "a header for each row": lambda t: "".join(csv_text(t[i : i + 1]) for i in range(len(t))),
    "a line break in a cell": lambda t: csv_text(t.assign(note='one, "two"\nthree')),
    "repeated headers": lambda t: "".join(csv_text(part) for _, part in t.groupby("who")),
    "an index column": lambda t: t.to_csv(),
}


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_resavings(read, clean, assert_clean, tmp_path, resave):
    (tmp_path / "data.csv").write_bytes(resave(clean).encode())
    assert_clean(read(tmp_path / "data.csv"))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *((name, "Größe") for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        ("cp1252", "très élevé"),
        ("cp1251", "высокий контраст"),
        ("gb18030", "高对比度"),
        ("cp932", "高いコントラスト"),
    ],
)
def test_encodings(read, clean, assert_clean, tmp_path, encoding, word):
    (tmp_path / "data.csv").write_bytes(csv_text(clean.assign(**{word: word})).encode(encoding))
    named = None if encoding.startswith("utf") or encoding == "cp1252" else encoding
    trials = read(tmp_path / "data.csv", condition=word, encoding=named)
    assert ("assumed to be Western" in trials.describe()) == (encoding == "cp1252")
    assert_clean(trials)
    assert trials.labels("condition") == [word]


def workbook_with_title(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["pilot"]}).to_excel(book, sheet_name="about")
        table.to_excel(book, sheet_name="trials", startrow=3, startcol=1, index=False)
        book.sheets["trials"]["A1"] = "Orientation study"


def sheet_each(table, path):
    with pd.ExcelWriter(path) as book:
        for who, part in table.groupby("who"):
            part.to_excel(book, sheet_name=who, index=False)


def nested_json(table, path):
    path.write_text(json.dumps({"version": 2, "data": {"trials": table.to_dict("records")}}))


def json_each(table, path):
    people = [
        {"who": who, "trials": part.drop(columns="who").to_dict("records")}
        for who, part in table.groupby("who")
    ]
    path.write_text(json.dumps(people))


def tracked(table):
    return [trial | {"mouse": [3.0, 4.0, 5.0]} for trial in table.to_dict("records")]


def vectors(table):
    return {name: table[name].to_numpy(dtype=object if name == "who" else float) for name in table}


def struct_array(records):
    array = np.zeros(len(records), dtype=[(name, object) for name in records[0]])
    array[:] = [tuple(record.values()) for record in records]
    return array


def struct_each(table, path):
    records = [vectors(part) | {"who": who} for who, part in table.groupby("who")]
    savemat(path, {"people": struct_array(records)})


def matlab_table(table, path):
    from matio import save_to_mat

    save_to_mat(str(path), {"t": table.assign(who=table.who.astype("category"))}, version="v7.3")


def r_data(table, path):
    rdata = pytest.importorskip("rdata")
    table = table.astype({"who": "category", "trial": float, "ori": float, "resp": float})
    rdata.write_rds(path, table) if path.suffix == ".rds" else rdata.write_rda(path, {"d": table, "n": 6})


WRITERS = {
    "plain.xlsx": lambda table, path: table.to_excel(path, index=False),
    "titled.xlsx": workbook_with_title,
    "sheets.xlsx": sheet_each,
    "indexed.parquet": lambda table, path: table.set_index("who").to_parquet(path),
    "columns.json": lambda table, path: table.to_json(path),
    "lists.json": lambda table, path: path.write_text(json.dumps(table.to_dict("list"))),
    "nested.json": nested_json,
    "people.json": json_each,
    "tracked.json": lambda table, path: path.write_text(json.dumps(tracked(table))),
    "lines.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "loose.mat": lambda table, path: savemat(path, vectors(table) | {"screen": np.eye(3), "rate": 60}),
    "nested.mat": lambda table, path: savemat(path, {"study": {"data": vectors(table)}}),
    "trials.mat": lambda table, path: savemat(path, {"trials": struct_array(tracked(table))}),
    "people.mat": struct_each,
    "table.mat": matlab_table,
    "frame.rds": r_data,
    "frame.RData": r_data,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(read, clean, assert_clean, tmp_path, name):
    WRITERS[name](clean, tmp_path / name)
    assert_clean(read(tmp_path / name))


def test_a_sheet_is_a_participant_if_no_column_says(read, clean, assert_clean, tmp_path):
    sheet_each(clean, tmp_path / "all.xlsx")
    assert_clean(read(tmp_path / "all.xlsx", participant=None), [f"all[P{i}]" for i in range(1, 7)])


def test_nested_json_keys_are_joined_by_dots(read, clean, assert_clean, tmp_path):
    records = [row | {"resp": None, "answer": {"angle": row["resp"]}} for row in clean.to_dict("records")]
    (tmp_path / "data.json").write_text(json.dumps(records))
    assert_clean(read(tmp_path / "data.json", response="answer.angle"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json", "jsonl", "mat", "rds"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 4], ids=["empty", "damaged"])
@pytest.mark.filterwarnings("ignore:Unknown file type")
def test_an_empty_or_damaged_file_is_named(read, tmp_path, suffix, content):
    (tmp_path / f"data.{suffix}").write_bytes(content)
    with pytest.raises(hb.InputError, match=f"^data.{suffix} " + ("" if content else "is empty")):
        read(tmp_path / f"data.{suffix}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,trial,ori,resp\n", "header but no rows"),
        ("who,trial,ori,resp\nA,1,10,12\nA,2,20,5,21,5\n", "row 3 has more cells"),
        ("who,trial,ori,resp\nA,1,20,5,21,5\nA,2,10,12\n", "row 2 has more cells"),
        ("Title\n\nwho,trial,ori,resp\nA,1,10,12\n\nA,2,20,x\n", "row 6, column 'resp' holds 'x'"),
        ('who,trial,ori,resp\n"A,1,10,12\nA,2,20,21\nA",3,5,6\n', "row 2 opens a quote"),
        ('who,trial,ori,resp\nA,1,10,12\nA,2,"20,21\n', "row 3 opens a quote"),
        ("who,trial,ori,resp,resp\nA,1,10,12,13\n", "2 columns named 'resp'"),
        ("who,trial,ori,response\nA,1,10,12\n", "no column 'resp'. The nearest names are 'response'"),
    ],
)
def test_faulty_text(read, tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(hb.InputError, match=message):
        read(tmp_path / "data.csv")


def test_codes_stay_as_written(read, clean, tmp_path):
    codes = {"P1": "007", "P2": "7", "P3": "1.10", "P4": "1.1", "P5": "10", "P6": "NA"}
    for table in (clean.replace(codes), clean.replace(codes).query("who != 'NA'")):
        table.to_csv(tmp_path / "data.csv", index=False)
        assert read(tmp_path / "data.csv").labels("participant")[:5] == ["1.1", "1.10", "007", "7", "10"]
        assert read(tmp_path / "data.csv", where="who == '007'").labels("participant") == ["007"]


def test_an_empty_cell_between_spaces_shifts_no_column(read, clean, tmp_path):
    table = clean.assign(resp=clean.resp.mask(clean.trial == 3), rt=5)
    table.to_csv(tmp_path / "data.txt", sep=" ", index=False)
    np.testing.assert_array_equal(read(tmp_path / "data.txt").values("response"), table.resp)


@pytest.mark.parametrize("name", ["plain.xlsx", "data.csv"])
def test_a_label_loses_its_rounding_error(read, clean, tmp_path, name):
    table = clean.assign(contrast=np.resize([0.1 + 0.2, 2], 720))
    WRITERS.get(name, pd.DataFrame.to_csv)(table, tmp_path / name)
    assert read(tmp_path / name, condition="contrast").labels("condition") == ["0.3", "2"]


def test_tables_names_a_nested_variable_and_every_piece_of_a_worksheet(read, clean, assert_clean, tmp_path):
    phases = {"main": clean.to_dict("records"), "practice": clean[:9].to_dict("records")}
    (tmp_path / "data.json").write_text(json.dumps({"data": phases}))
    assert_clean(read(tmp_path / "data.json", tables="data.main"))
    header = pd.DataFrame([clean.columns], columns=clean.columns)
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.concat([clean[:360], header, clean[360:]]).to_excel(book, sheet_name="raw", index=False)
        clean[:9].to_excel(book, sheet_name="practice")
    assert_clean(read(tmp_path / "data.xlsx", tables="raw"))
    with pytest.raises(hb.InputError, match="no table named 'row'"):
        read(tmp_path / "data.xlsx", tables="row")
