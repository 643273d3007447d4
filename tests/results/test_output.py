import codecs
import csv
import errno
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from historybias import InputError
from historybias.results import output

FIRST = {"a.csv": b"first a", "b.csv": b"first b"}
SECOND = {"a.csv": b"second a", "c.csv": b"second c"}


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def visible(folder):
    return {name: content for name, content in contents(folder).items() if name != output.RECORD}


def test_a_second_run_replaces_the_first_and_spares_everything_else(tmp_path):
    folder = tmp_path / "new" / "out"
    output.write_folder(folder, FIRST, "report")
    (folder / "notes.txt").write_bytes(b"mine")
    output.write_file(folder / "trials.csv", b"simulated", "simulate")
    output.write_folder(folder, SECOND, "report")
    assert visible(folder) == SECOND | {"notes.txt": b"mine", "trials.csv": b"simulated"}


def test_single_files_accumulate_and_can_be_written_again(tmp_path):
    for name, content in [("a.csv", b"1"), ("b.csv", b"2"), ("a.csv", b"3")]:
        output.write_file(tmp_path / name, content, "simulate")
    assert visible(tmp_path) == {"a.csv": b"3", "b.csv": b"2"}


@pytest.mark.parametrize(("name", "message"), [("a.csv", "has been changed"), ("c.csv", "is already there")])
def test_the_users_files_and_edits_are_never_overwritten(tmp_path, name, message):
    output.write_folder(tmp_path, FIRST, "report")
    (tmp_path / name).write_bytes(b"mine")
    before = contents(tmp_path)
    for attempt in (output.check_folder, output.write_folder):
        with pytest.raises(InputError, match=f"{name} {message}"):
            attempt(tmp_path, SECOND, "report")
    assert contents(tmp_path) == before


def test_one_command_does_not_overwrite_anothers_file(tmp_path):
    output.write_file(tmp_path / "a.csv", b"schedule", "schedule")
    with pytest.raises(InputError, match="already there"):
        output.write_file(tmp_path / "a.csv", b"responses", "simulate")


def test_a_stale_file_stays_if_it_was_edited_or_is_an_input(tmp_path):
    output.write_folder(tmp_path, FIRST, "report")
    (tmp_path / "a.csv").write_bytes(b"edited")
    output.write_folder(tmp_path, {"c.csv": b"c"}, "report", inputs=[tmp_path / "b.csv"])
    assert visible(tmp_path) == {"a.csv": b"edited", "b.csv": b"first b", "c.csv": b"c"}


@pytest.mark.parametrize("source", ["a.csv", "."])
def test_an_input_is_not_written_to_even_if_we_made_it(tmp_path, monkeypatch, source):
    output.write_folder(tmp_path, FIRST, "report")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        output.write_folder(tmp_path, SECOND, "report", inputs=[source])
    assert visible(tmp_path) == FIRST


def test_a_record_that_names_a_file_elsewhere_removes_nothing(tmp_path):
    folder = output.write_folder(tmp_path / "out", FIRST, "report")
    (tmp_path / "b.csv").write_bytes(FIRST["b.csv"])
    record = json.loads((folder / output.RECORD).read_bytes())
    record["report"]["../b.csv"] = record["report"]["b.csv"]
    (folder / output.RECORD).write_text(json.dumps(record))
    output.write_folder(folder, SECOND, "report")
    assert (tmp_path / "b.csv").exists()


def test_a_damaged_record_is_refused(tmp_path):
    (tmp_path / output.RECORD).write_bytes(b"[")
    with pytest.raises(InputError, match="cannot be read"):
        output.write_folder(tmp_path, FIRST, "report")


@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 3), ("replace", 6)])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_at_any_step_leaves_the_earlier_run_whole(tmp_path, monkeypatch, method, calls, fault):
    output.write_folder(tmp_path, FIRST, "report")
    before, real = contents(tmp_path), getattr(Path, method)
    for failing_call in range(calls):
        count = iter(range(100))

        def faulty(path, argument, count=count, failing_call=failing_call):
            real(path, argument)
            if next(count) == failing_call:
                raise fault

        with monkeypatch.context() as patch:
            patch.setattr(Path, method, faulty)
            with pytest.raises(InputError if isinstance(fault, OSError) else KeyboardInterrupt):
                output.write_folder(tmp_path, SECOND, "report")
        assert contents(tmp_path) == before


def test_checking_a_folder_leaves_nothing_behind(tmp_path):
    output.check_folder(tmp_path / "new" / "out", FIRST, "report")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(("folder", "message"), [("file", "is a file"), ("file/out", "Cannot write to")])
def test_an_impossible_folder_is_refused_before_any_work(tmp_path, folder, message):
    (tmp_path / "file").write_bytes(b"")
    with pytest.raises(InputError, match=message):
        output.check_folder(tmp_path / folder, FIRST, "report")


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_is_never_a_formula_and_numbers_stay_numbers(dtype):
    names = ["=1+1", "+a", "-a", "@a", " =1", "-45", "007", 'a,"b"\r=1', None]
    table = pd.DataFrame({"=name": pd.Series(names, dtype=dtype), "value": -1 / 3, "count": -2})
    header, *rows = csv.reader(io.StringIO(output.csv_bytes(table).decode(), newline=""))
    assert header == ["'=name", "value", "count"]
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-a", "'@a", "' =1", "-45", "007", 'a,"b"\r=1', ""]
    assert {(float(row[1]), row[2]) for row in rows} == {(-1 / 3, "-2")}


def test_text_beyond_ascii_is_marked_as_utf8_for_excel():
    content = output.csv_bytes(pd.DataFrame({"who": ["Zoë"], "value": [np.inf]}))
    assert content.startswith(codecs.BOM_UTF8)
    assert pd.read_csv(io.BytesIO(content)).to_dict("list") == {"who": ["Zoë"], "value": [np.inf]}


def test_a_folder_that_cannot_be_entered_is_refused(tmp_path, monkeypatch):
    def locked(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(type(tmp_path), "read_bytes", locked)
    with pytest.raises(InputError, match=r"Cannot write to .*Permission denied"):
        output.check_folder(tmp_path / "out", ["report.html"], "report")
