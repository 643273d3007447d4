"""What every reproduction shares, tried on a small made-up paper."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

import historybias as hb
from historybias.cli import main
from historybias.papers import sheehan2023
from historybias.papers.draft import OURS


@pytest.fixture
def small_paper(monkeypatch):
    def write(draft):
        draft.section("First", "Some text.")
        curve = draft.panel("curve", "A curve", "x (deg)", "y (deg)", log_x=True, y_limits=(-1, 9))
        curve.add("line", "Data", [1, 2, 4], [3, 4, 5], [2, 3, 4], [4, 5, 6], colour=0)
        curve.add("dashed", "", [1, 4], [3, 5], colour=-1)
        curve.add("dots", "People", [2], [draft.seed], colour=1)
        groups = draft.panel("groups", "Groups", "Group", "y (deg)")
        groups.add("points", "One", ["b", "a"], [1, 2], colour=0)
        groups.add("points", "Two", pd.Series(["a", "b"]), [3, 4], colour=1)
        draft.estimates("Sizes", pd.DataFrame({"name": ["a"], "estimate": [1.5]}))
        draft.claim("Fig. 1", "It rises", "The slope.", 0.7, True)
        draft.claim("Fig. 2", "It rises steeply", "The slope.", 0.7, False)
        draft.claim(OURS, "It rises for ever", "The slope.", 0.7, False)

    monkeypatch.setattr(sheehan2023, "write", write)


def test_the_command_saves_a_result_that_loads_whole(small_paper, tmp_path, capsys):
    assert main(["reproduce", "sheehan2023", "--seed", "3", "--out", str(tmp_path)]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert (
        'Of 2 claims of the paper, 1 hold in this run. These do not: "It rises steeply" (Fig. 2).' in printed
    )
    assert "for ever" not in printed
    loaded, fresh = hb.load(tmp_path), hb.reproduce("sheehan2023", seed=3)
    assert (loaded.title, loaded.references, loaded.seed) == (fresh.title, fresh.references, 3)
    for name, table in fresh.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table, check_dtype=False)
    assert {path.name for path in tmp_path.glob("*.svg")} == {"curve.svg", "groups.svg"}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        words in page
        for words in (
            "It rises steeply",
            "Our own further tests",
            "for ever",
            "Some text.",
            "Sizes",
            "bioRxiv",
        )
    )


def test_figures_draw_the_series_table(small_paper):
    curve, groups = hb.reproduce("sheehan2023", seed=3).plot(Figure()).axes
    assert (curve.get_xscale(), curve.get_ylim()) == ("log", (-1, 9))
    assert curve.lines[0].get_xydata().tolist() == [[1, 3], [2, 4], [4, 5]]
    assert [label.get_text() for label in groups.get_xticklabels()] == ["b", "a"]
    second = next(line for line in groups.lines if line.get_label() == "Two")
    assert second.get_xydata().round().tolist() == [[1, 3], [0, 4]]


def test_a_named_folder_without_the_data_is_refused(tmp_path):
    with pytest.raises(hb.InputError, match="is not in"):
        hb.reproduce("sheehan2023", folder=tmp_path)


def test_an_unknown_paper_is_refused():
    with pytest.raises(hb.InputError, match="Choose from 'sheehan2023'"):
        hb.reproduce("sheehan")
