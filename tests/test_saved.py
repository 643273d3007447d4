"""Results saved in each released format load whole. Never regenerate the files in tests/saved."""

import json
from pathlib import Path

import pandas as pd
import pytest

import historybias as hb
from historybias.results.loading import _CLASSES

FILES = sorted((Path(__file__).parent / "saved").glob("format*/*.json"))


def as_saved(value):
    """A loaded value as the file should have it, worked out without the product's encoder."""
    if isinstance(value, dict):
        return {key: as_saved(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_saved(item) for item in value]
    return (
        {"$float": str(value)} if str(value) in ("inf", "-inf", "nan") and isinstance(value, float) else value
    )


def test_there_is_one_of_each_kind():
    assert {json.loads(file.read_bytes())["kind"] for file in FILES} == set(_CLASSES)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_loads_whole_and_prints_plots_and_saves(file, tmp_path):
    saved, result = json.loads(file.read_bytes()), hb.load(file)
    del saved["format"]
    saved.pop("checksums", None)
    for name, value in saved.items():
        loaded = getattr(result, name)
        if isinstance(loaded, pd.DataFrame):
            for column in value["$table"]:
                cells = [None if pd.isna(cell) else cell for cell in loaded[column["name"]].tolist()]
                assert as_saved(cells) == column["values"], (name, column["name"])
        elif isinstance(value, dict):  # A migration may add settings, but keeps those that were saved.
            assert {key: as_saved(loaded[key]) for key in value} == value, name
        else:
            assert as_saved(loaded) == value, name
    assert result.verdict.split()[0] in repr(result)
    assert result.plot().axes
    again = hb.load(result.save(tmp_path))
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(again.tables()[name], table)
