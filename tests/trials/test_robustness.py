"""Damaged and oversized input raises InputError, and nothing else."""

import gzip
import json
import random
import zipfile

import pytest

import historybias as hb
from validation import reading_fuzz


def test_fuzzed_expressions(clean):
    assert reading_fuzz.expressions(clean[:40], random.Random(0), 250) == []


def test_fuzzed_files(inputs, tmp_path):
    assert reading_fuzz.files(inputs, tmp_path, random.Random(0), 120) == []


def test_archives_have_limits(read, tmp_path, monkeypatch):
    monkeypatch.setattr("historybias.trials.sources._ANY_ARCHIVE", 10**5)
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"\n" * 10**6))
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.csv", b"\n" * 10**6)
    for name in ("data.csv.gz", "data.zip"):
        with pytest.raises(hb.InputError, match="expands to more than"):
            read(tmp_path / name)
    monkeypatch.setattr("historybias.trials.sources.MAX_FILES", 2)
    with pytest.raises(hb.InputError, match="has 3 files, and the limit is 2"):
        read(tmp_path / "data.zip")


def test_unused_json_keys_make_no_columns(read, clean, assert_clean, tmp_path):
    rows = [row | {"log": {f"t{i}": 1}, f"k{i}": 1} for i, row in enumerate(clean.to_dict("records"))]
    (tmp_path / "data.json").write_text(json.dumps(rows))
    assert_clean(read(tmp_path / "data.json"))


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("timeout", "missing='timeout'"),
        ("23 ms", "Correct it"),
        ("[1, 2]", "resp.last"),
        ("a\x01\x1b,", "where"),
    ],
)
def test_only_a_word_is_offered_as_a_code(read, clean, cell, advice):
    with pytest.raises(hb.InputError) as refusal:
        read(clean.assign(resp=clean.resp.astype(object).mask(clean.trial == 5, cell)))
    message = str(refusal.value)
    assert advice in message
    assert ("missing" in message) == (cell == "timeout")
    assert "\\x" not in message


def test_a_declared_code_is_not_asked_for_again(read, clean):
    table = clean.assign(ori=clean.ori.mask(clean.trial == 9, -99))
    assert read(table, missing=-99).dropped == {"no stimulus": 6}
    with pytest.raises(hb.InputError, match='missing="ori=-99"'):
        read(table)
