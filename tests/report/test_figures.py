import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import historybias as hb
from historybias.cli import main

SAVED = Path(__file__).parent.parent / "saved" / "format1"


@pytest.fixture(scope="module")
def result():
    return hb.load(SAVED / "history.json")


@pytest.mark.parametrize("kind", ["history", "choice", "power"])
def test_every_figure_of_a_report_can_be_drawn_alone(kind):
    result = hb.load(SAVED / f"{kind}.json")
    assert result.figures()
    for name in result.figures():
        figure = Figure()
        axes = figure.add_subplot()
        assert result.plot(axes, name) is axes
        assert axes.has_data()
        assert figure.axes == [axes]


def test_a_saved_figure_has_the_width_asked_for_and_text_that_stays_text(result, tmp_path):
    svg = ElementTree.parse(result.save_figure("effects", tmp_path / "a.svg", width_mm=89)).getroot()
    assert float(svg.get("width").removesuffix("pt")) == pytest.approx(89 / 25.4 * 72)
    assert "Amplitude (deg)" in [text.text for text in svg.findall(".//{*}text")]
    assert main(["figure", str(SAVED / "history.json"), "effects", "--out", str(tmp_path / "a.pdf")]) == 0
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(85 / 25.4 * 72)
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_a_figure_that_was_edited_is_kept(result, tmp_path):
    path = result.save_figure("effects", tmp_path / "a.svg")
    path.write_text("an afternoon's work")
    with pytest.raises(hb.InputError):
        result.save_figure("effects", path)
    assert path.read_text() == "an afternoon's work"


@pytest.mark.parametrize(
    ("name", "file", "width", "words"),
    [
        ("curve", "a.pdf", 85, "'curves'"),
        ("effects", "a.doc", 85, "'.pdf'"),
        ("effects", "a.pdf", 3.5, "40"),
    ],
)
def test_refusals_say_what_to_give(result, tmp_path, name, file, width, words):
    with pytest.raises(hb.InputError, match=words):
        result.save_figure(name, tmp_path / file, width_mm=width)
