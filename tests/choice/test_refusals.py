import numpy as np
import pandas as pd
import pytest

import historybias as hb
from tests.choice.studies import read, simulated


@pytest.fixture(scope="module")
def table():
    return simulated(participants=2, trials=900)


def random_sides(table):
    return np.random.default_rng(7).choice([-1, 1], len(table))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"choice": lambda t: -t["choice"]}, "run against the stimulus"),
        ({"choice": lambda t: 1 * (t["choice"] * t["stimulus"] >= 0)}, "whether the choice was correct"),
        ({"choice": lambda t: np.where(t["stimulus"] < 0, -1, 1)}, "given=True"),
        ({"choice": lambda t: np.arange(len(t)) % 3}, "two"),
        ({"response": lambda t: -t["response"]}, "mirror"),
        ({"response": lambda t: t["stimulus"]}, "copy of the stimulus"),
        ({"response": lambda t: t["stimulus"] + 0.3}, "copy of the stimulus"),
        ({"response": lambda t: t["response"] / 20}, "scale"),
        ({"response": lambda t: t["response"] * 3}, "scale"),
        ({"response": lambda t: t["response"] * random_sides(t)}, "follow neither"),
        ({"stimulus": lambda t: t["stimulus"] + 45, "response": lambda t: t["response"] + 45}, "one side"),
    ],
)
def test_faulty_data_are_refused_with_the_cause(table, change, cause):
    with pytest.raises(hb.InputError, match=cause):
        hb.fit_choice(read(table.assign(trial=np.arange(len(table)), **change), trial="trial"))


def test_estimates_that_contradict_the_choices_are_refused():
    def contrary(recalled, sd):
        return recalled - 18

    with pytest.raises(hb.InputError, match="mostly contradict the choices"):
        hb.fit_choice(hb.simulate(hb.ChoiceObserver(contrary), 1, 900, seed=0))


def test_absolute_angles_without_their_boundary_are_refused(table):
    boundary = np.random.default_rng(7).uniform(0, 180, len(table))
    absolute = table.assign(**{name: (table[name] + boundary) % 180 for name in ("stimulus", "response")})
    for given in (False, True):
        with pytest.raises(hb.InputError, match="Without a boundary column"):
            hb.fit_choice(read(absolute), given=given)


def test_relative_angles_with_a_boundary_are_refused(table):
    boundary = np.resize([0, 0, 0, 20, 40, 60, 80, 100, 120, 140, 160], len(table))
    with pytest.raises(hb.InputError, match="with one, both must be absolute"):
        hb.fit_choice(read(table.assign(boundary=boundary), boundary="boundary"))


def test_a_participant_who_cannot_be_fitted_is_listed_and_the_others_stand(table):
    others = simulated(seed=1)
    reversed_, short = others.head(450).assign(participant="r"), others.tail(20).assign(participant="s")
    reversed_["choice"] *= -1
    study = pd.concat([table, reversed_, short], ignore_index=True)
    study.loc[0, "choice"] = np.nan
    fit = hb.fit_choice(read(study))
    assert list(fit.participants["participant"]) == ["1", "2"]
    assert list(fit.failures["participant"]) == ["r", "s"]
    assert "has 20 usable trials" in fit.failures["reason"][1]
    assert dict(fit.left_out[["reason", "rows"]].to_numpy()) == {
        "no choice": 1,
        "participant not fitted": 470,
    }
    assert fit.notes[0].startswith("Left out: 2 participants")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "bayes"}, "Choose from 'self-consistent'"),
        ({"model": ["readout", "readout"]}, "different names"),
        ({"model": lambda recalled, sd, gain: recalled}, "default of gain is missing"),
        ({"model": lambda recalled, sd: recalled * np.nan}, "finite estimate"),
        ({"given": "yes"}, "True or False"),
        ({"parameters": {"width": 3}}, "'prior_width'"),
        ({"parameters": {"prior_taper": 2}}, "from 0.0 to 1.0"),
        ({"parameters": {"motor_sd": 0}}, "0.04 or more"),
        ({"parameters": {"lapse": (0.3, 0.1)}}, "upper bound of lapse"),
        ({"parameters": {"lapse": "free"}}, "or a pair"),
        ({"starts": 0}, "starts is 0"),
        ({"folds": 1}, "folds is 1"),
        ({"model": "resampling"}, "needs feedback"),
        ({"biases": "cardinal"}, "'previous-choice'"),
        ({"parameters": {"ignored": 0.1}}, "Choose from"),
    ],
)
def test_faulty_options_are_refused(table, options, cause):
    with pytest.raises(hb.InputError, match=cause):
        hb.fit_choice(read(table), **options)


@pytest.mark.parametrize(
    ("reading", "options", "cause"),
    [
        ({"inducer": "other"}, {}, "cannot use inducer"),
        ({"moderator": "other"}, {}, "cannot use moderator"),
        ({"choice": None}, {"given": True}, "given needs choices"),
        ({"choice": None}, {"congruent_only": True}, "congruent_only needs choices"),
        ({"choice": None}, {"biases": "previous-choice"}, "needs choices"),
        ({"feedback": "told"}, {"congruent_only": True}, "does not apply"),
        ({"feedback": "-told"}, {}, "wrong side"),
        ({"where": "choice * response > 0"}, {}, "congruent_only"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(table, reading, options, cause):
    more = table.assign(
        other=random_sides(table) * table["stimulus"], told=np.where(table["stimulus"] < 0, -1, 1)
    )
    with pytest.raises(hb.InputError, match=cause):
        hb.fit_choice(read(more, **reading), **options)


def test_trials_that_are_not_a_choice_study_are_refused(table):
    with pytest.raises(hb.InputError, match="several experiments or conditions"):
        hb.fit_choice(read(table, condition=None), differs="prior_width")
    with pytest.raises(hb.InputError, match="come from read_trials"):
        hb.fit_choice(table)
    with pytest.raises(hb.InputError, match="at most 50 noise levels"):
        hb.fit_choice(read(table.assign(condition=np.arange(len(table)) % 60)))
    with pytest.raises(hb.InputError, match="same period"):
        hb.fit_choice({"a": read(table), "b": read(table, 360)})
    apart = {who: read(table, where=f"participant == {who}") for who in "12"}
    with pytest.raises(hb.InputError, match="not free in two"):
        hb.fit_choice(apart, differs="motor_sd")


@pytest.mark.parametrize(
    "values",
    [
        {"sigma": 0},
        {"sigma": [1, 2]},
        {"motor_sd": -1},
        {"lapse": 2},
        {"gamma_shape": 0.5, "model": "readout"},
    ],
)
def test_impossible_observers_are_refused(values):
    with pytest.raises(hb.InputError, match=next(iter(values))):
        hb.ChoiceObserver(**values)
