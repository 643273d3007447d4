import numpy as np
import pandas as pd
import pytest

from historybias.history.verdict import found, verdict


def effects(*p_values):
    columns = {"source": ["overall", "stimulus", "response"], "lag": 1, "amplitude": [1.0, -2.0, 3.0]}
    return pd.DataFrame(columns | {"ci_low": -4.0, "ci_high": 4.0, "p_value": p_values})


@pytest.mark.parametrize(
    ("p_values", "named", "words"),
    [
        ((0.5, 0.5, 0.5), set(), "does not show that there is none"),
        ((0.03, 0.5, 0.02), set(), "allowing for three tests"),
        ((0.001, 0.5, 0.03), {"overall"}, "There is a history bias, but these data cannot tell its source"),
        ((0.001, 0.5, 0.02), {"overall", "response"}, "one within that interval remains possible"),
        ((0.5, 0.04, 0.001), {"stimulus", "response"}, "and pushed away from the previous stimulus"),
        ((0.5, np.nan, 0.001), {"response"}, "cannot measure an effect of the previous stimulus"),
        ((np.nan,) * 3, set(), "no effect could be tested"),
    ],
)
def test_what_is_named_and_how(p_values, named, words):
    assert found(effects(*p_values)) == named
    assert words in verdict({"effects": effects(*p_values)}, "deg", False)


def test_a_comparison_is_given_with_the_figures_of_its_clearest_row():
    shared = {"source": "response", "lag": 1, "ci_low": -3.0, "ci_high": -1.0, "p_value": [0.02, 0.004]}
    tables = {
        "effects": effects(0.5, 0.5, 0.5),
        "contrasts": pd.DataFrame(
            shared | {"factor": "cue", "contrast": ["b - a", "c - a"], "difference": -2.0}
        ),
        "moderators": pd.DataFrame(shared | {"moderator": "delay", "change": -2.5}),
    }
    text = verdict(tables, "deg", False)
    assert "differs by cue (c - a: -2.00 deg, 95% CI -3.00 to -1.00, p = 0.004)." in text
    assert "changes with delay (-2.50 deg per unit, 95% CI" in text


def test_a_hint_needs_a_lobe_to_describe():
    curve = pd.DataFrame({"source": ["overall"], "lobe": False})
    tables = {"effects": effects(0.5, 0.5, 0.5).assign(p_free=0.04999, misfit=False), "free_curves": curve}
    assert "hint" not in verdict(tables, "deg", False)


def test_a_slow_fade_is_given_in_plain_figures():
    bins = effects(0.001, 0.5, 0.5).assign(first_lag=2, last_lag=3)
    times = {"time_constant": 150.0, "time_constant_ci_low": 120.0, "time_constant_ci_high": np.inf}
    fades = pd.DataFrame([{"source": "overall", "direction": "attraction"} | times])
    tables = {"effects": effects(0.5, 0.5, 0.5), "lag_bins": bins, "fades": fades}
    assert "time constant of 150 trials, 95% CI 120 or more" in verdict(tables, "deg", False)
