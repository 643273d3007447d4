import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.common import json_format


def round_trip(value):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json_format.revive(json.loads(json_format.encode({"value": value}), parse_constant=refuse))[
        "value"
    ]


def test_tables_come_back_whole():
    table = pd.DataFrame(
        {
            "float": [0.1 + 0.2, np.nan, np.inf, -np.inf],
            "single": np.array([0.1, 1, 2, np.nan], dtype=np.float32),
            "int": [2**62 + 1, 0, -1, 3],
            "nullable": pd.array([1, None, 3, 4], dtype="Int64"),
            "bool": [True, False, True, False],
            "text": ["007", "inf", "", "被验者"],
            "gaps": pd.array(["a", None, "nan", "null"], dtype="string"),
            "mixed": pd.Series([1, "a", None, 2.5], dtype=object),
            "label": pd.Categorical(["10", "2", None, "2"], ["2", "10", "unused"], ordered=True),
        }
    )
    for part in (table, table.head(0), pd.DataFrame()):
        pd.testing.assert_frame_equal(round_trip(part), part, check_exact=True)


def test_settings_may_hold_numpy_values_and_infinities():
    settings = {"bounds": (0, np.inf), "n": np.int64(3), "grid": np.array([1.5, -np.inf]), "word": "inf"}
    assert round_trip(settings) == {"bounds": [0, np.inf], "n": 3, "grid": [1.5, -np.inf], "word": "inf"}
    assert np.isnan(round_trip(np.nan))


@pytest.fixture(scope="module")
def result():
    trials = hb.simulate(hb.CurveObserver(response_amplitude=3), participants=6, trials=120, seed=0)
    return dataclasses.replace(hb.analyze(trials, seed=0), notes=("A note.",))


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved"))


@pytest.mark.parametrize("name", ["", "result.json"])
def test_a_saved_result_loads_whole(result, folder, name):
    loaded = hb.load(folder / name)
    assert type(loaded) is hb.HistoryResult
    for field in dataclasses.fields(result):
        ours, theirs = getattr(result, field.name), getattr(loaded, field.name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(theirs, ours, check_exact=True)
        else:
            assert theirs == ours


def test_a_loaded_result_writes_the_same_files(folder, tmp_path):
    again = hb.load(folder).save(tmp_path)
    assert {path.name: path.read_bytes() for path in again.iterdir()} == {
        path.name: path.read_bytes() for path in folder.iterdir()
    }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved.update(format=3), "format 3, from a newer historybias"),
        (lambda saved: saved.update(format="1"), "damaged.*format is '1'"),
        (lambda saved: saved.update(kind="os.system"), "damaged.*kind is 'os.system'"),
        (lambda saved: saved.pop("effects"), "damaged.*missing.*'effects'"),
        (lambda saved: saved.update(effects=[1]), "damaged.*effects is not a DataFrame"),
        (lambda saved: saved.update(verdict=None), "damaged.*verdict is not a str"),
        (lambda saved: saved.update(surprise=1), "damaged.*surprise"),
        (lambda saved: saved["effects"]["$table"][0]["values"].pop(), "damaged.*differ in length"),
        (lambda saved: saved["effects"]["$table"][0].update(dtype="nonsense"), "damaged.*nonsense"),
        (lambda saved: saved["curves"]["$table"].pop(), "damaged.*curves has changed"),
        (lambda saved: saved["tests"]["$table"][-1].update(name="other"), "damaged.*tests has changed"),
        (lambda saved: saved["settings"].pop("lags"), "damaged.*settings has changed"),
        (lambda saved: saved.pop("contrasts"), "damaged.*contrasts"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(folder, tmp_path, damage, message):
    saved = json.loads((folder / "result.json").read_bytes())
    damage(saved)
    (tmp_path / "result.json").write_text(json.dumps(saved))
    with pytest.raises(hb.InputError, match=message):
        hb.load(tmp_path)


@pytest.mark.parametrize(
    "content", [b"", b'{"format": 1, "ki', b"[]", b"{}", b"\x80\x04\x95", b"[" * 100_000], ids=len
)
def test_a_file_that_is_no_result_is_refused(tmp_path, content):
    (tmp_path / "result.json").write_bytes(content)
    with pytest.raises(hb.InputError, match=r"result\.json is damaged, or is not a saved result"):
        hb.load(tmp_path)


@pytest.mark.parametrize("damage", [{"name": "amp"}, {"dtype": "object", "values": ["x"] * 3}])
def test_a_damaged_column_of_format_1_is_refused(tmp_path, damage):
    saved = json.loads((Path(__file__).parents[1] / "saved/format1/history.json").read_bytes())
    column = next(column for column in saved["effects"]["$table"] if column["name"] == "amplitude")
    column.update(damage, values=(damage.get("values", []) + column["values"])[: len(column["values"])])
    (tmp_path / "result.json").write_text(json.dumps(saved))
    with pytest.raises(hb.InputError, match="damaged"):
        hb.load(tmp_path)


def test_a_folder_with_no_result_is_refused(tmp_path):
    with pytest.raises(hb.InputError, match=r"Cannot read .*result\.json"):
        hb.load(tmp_path)
