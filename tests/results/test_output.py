import errno
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from historybias import InputError
from historybias.results import output

FIRST = {"a.csv": b"first a", "b.csv": b"first b"}
SECOND = {"a.csv": b"second a", "c.csv": b"second c"}


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def visible(folder):
    return {
        name: content
        for name, content in contents(folder).items()
        if name not in (output.RECORD, output.LOCK)
    }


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


@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 3), ("replace", 7)])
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


def test_a_folder_that_cannot_be_entered_is_refused(tmp_path, monkeypatch):
    def locked(dir):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", locked)
    with pytest.raises(InputError, match=r"Cannot write to .*Permission denied"):
        output.check_folder(tmp_path / "out", ["report.html"], "report")


def test_a_subfolder_goes_with_the_run_that_wrote_it(tmp_path):
    output.write_folder(tmp_path, FIRST | {"scored/a.csv": b"1", "kept/a.csv": b"2"}, "report")
    (tmp_path / "kept" / "notes.txt").write_bytes(b"mine")
    output.write_folder(tmp_path, SECOND, "report")
    assert visible(tmp_path) == SECOND | {"kept": False}
    assert visible(tmp_path / "kept") == {"notes.txt": b"mine"}


def test_saves_at_the_same_time_never_mix(tmp_path):
    runs = [{f"{name}.csv": b"%d" % run for name in range(run, run + 30)} for run in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: output.write_folder(tmp_path, files, "report"), runs * 5))
    assert visible(tmp_path) in runs


SIGNALLED_SAVE = """
import os, pathlib, sys
from historybias.results import output
folder, number, step = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
steps, move = iter(range(100)), pathlib.Path.replace
def replace(source, destination):
    move(source, destination)
    if next(steps) == step:
        os.kill(os.getpid(), number)
pathlib.Path.replace = replace
output.write_folder(folder, {"a.csv": b"killed a", "d.csv": b"killed d"}, "report")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("step", range(7))
def test_a_signal_during_a_save_loses_nothing_and_blocks_nothing(tmp_path, name, step):
    output.write_folder(tmp_path, FIRST, "report")
    number = signal.Signals[name].value
    status = subprocess.call([sys.executable, "-c", SIGNALLED_SAVE, tmp_path, str(number), str(step)])
    assert status == (143 if name == "SIGTERM" else -number)
    if name == "SIGKILL":
        output.check_folder(tmp_path, SECOND, "report")
    assert visible(tmp_path) == FIRST
    output.write_folder(tmp_path, SECOND, "report")
    assert visible(tmp_path) == SECOND
