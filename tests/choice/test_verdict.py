import pandas as pd
import pytest

from historybias.choice import verdict
from historybias.choice.tables import compare


def ranking(aics, held_out=None):
    """The sentences on the rivals, given each model's AIC for each participant."""
    fits = [
        {
            "participant": who,
            "model": model,
            "aic": aic,
            "cv_nll": (held_out or {}).get(model, aic),
            "adequate": True,
        }
        for who, row in enumerate(zip(*aics.values(), strict=True))
        for model, aic in zip(aics, row, strict=True)
    ]
    tables = compare(fits, []) | {"parameters": pd.DataFrame(fits)}
    return verdict.ranking(tables, pushed=True)[2:]


@pytest.mark.parametrize(("gap", "words"), [(3.0, "cannot tell it from"), (30.0, "held-out trials better")])
def test_a_rival_that_wins_on_held_out_trials(gap, words):
    assert words in ranking({"a": [100.0], "b": [100 + gap]}, held_out={"b": 99})[0]


def test_an_observer_that_a_runner_up_always_beats_is_clearly_worse():
    second, third = ranking({"a": [100.0, 100, 300], "b": [400.0, 110, 100], "c": [900.0, 150, 200]})
    assert "not reliably across people" in second
    assert "clearly worse" in third
    assert "the b one beats it for every participant" in third
