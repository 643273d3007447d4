from dataclasses import dataclass

import pandas as pd

import historybias as hb
from historybias.results.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Example(Result):
    kind, headline, headline_columns = "example", "rows", ("name", "value")

    rows: pd.DataFrame


def example(length):
    rows = pd.DataFrame({"name": "<b>", "value": 1.23456, "hidden": range(length)})
    return Example(verdict="A < B.", notes=("Mind <i>.",), settings={}, seed=0, rows=rows)


def test_a_terminal_shows_the_verdict_the_headline_and_the_notes():
    assert str(example(1)) == "A < B.\n\nname value\n <b>  1.23\n\nNote: Mind <i>."


def test_a_notebook_shows_the_same_as_text():
    shown = example(1)._repr_html_()
    assert all(text in shown for text in ("A &lt; B.", "<td>&lt;b&gt;</td>", "1.23<", "Mind &lt;i&gt;."))
    assert "hidden" not in shown


def test_a_long_table_is_cut_short_and_says_so():
    lines = str(example(1000)).splitlines()
    assert len(lines) < 50
    assert "The table `rows` has all 1,000 rows." in lines


def test_each_condition_is_shown_with_its_slope_on_a_linear_feature():
    observers = {"short": hb.CurveObserver(0, 0.3), "long": hb.CurveObserver(0, 0.1)}
    result = hb.analyze(hb.simulate(observers, 6, 200, seed=0, period="linear", stimulus_range=(1, 9)))
    for shown in (str(result), result._repr_html_()):
        assert all(word in shown for word in ("level", "short", "long", "slope"))
