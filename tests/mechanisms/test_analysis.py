from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from historybias.cli import main
from historybias.fitting.fit import maximise
from historybias.history.source_tests import source_tests
from historybias.mechanisms.analysis import compare
from historybias.mechanisms.estimates import parameter_rows
from historybias.mechanisms.likelihood import study_likelihood
from tests.observers.history.test_mechanisms import WINDOW
from validation.mechanisms import colours

PEOPLE = {"noise_sd": 9, "noise_spread": 0.3, "oblique_effect": 1, "cardinal_bias": 4, "guess_rate": 0.03}
DURATIONS = {"period": "linear", "log": True, "stimulus_range": (0.5, 2)}


def study(mechanism, source="response", participants=16, trials=300, seed=0, **parameters):
    return hb.simulate(
        hb.MechanismObserver(mechanism, source, **PEOPLE | parameters), participants, trials, seed
    )


def assert_recovered(fit, model, truth):
    rows = fit.parameters[fit.parameters.model == model].set_index("parameter")
    for name, value in truth.items():
        estimate, low, high = rows.loc[name, ["value", "ci_low", "ci_high"]]
        assert abs(estimate - value) < 0.8 * (high - low) < 1.5 * abs(value), (name, estimate, low, high)


@pytest.fixture(scope="module")
def fit():
    return hb.fit_history(study("integration", amplitude=5, amplitude_spread=0.3), seed=0)


@pytest.mark.parametrize(
    ("mechanism", "source", "truth"),
    [
        ("shift", "stimulus", {"amplitude": -4, "width": 2}),
        ("bayesian", "response", {"p_stable": 0.6, "prior_sd": 14}),
        ("swap", "response", {"swap_rate": 0.5, "swap_width": 2}),
    ],
)
def test_the_generating_mechanism_is_named_and_measured(mechanism, source, truth):
    fit = hb.fit_history(study(mechanism, source, **truth), seed=0)
    assert (fit.mechanism, fit.best) == (mechanism, f"{mechanism}, {source}")
    assert fit.comparison.set_index("model").adequate[[fit.best, "none"]].tolist() == [True, False]
    assert_recovered(fit, fit.best, truth)
    assert ("away from" in fit.verdict) == (mechanism == "shift")


@pytest.mark.parametrize(
    ("extra", "truth"),
    [
        ("repulsion", {"repulsion": 3}),
        ("swaps", {"swap_rate": 0.3}),
        ("fade", {"fade": 0.5}),
        ("early_share", {"early_share": 0.5}),
    ],
)
def test_each_extra_is_found(extra, truth):
    fit = hb.fit_history(
        study("integration", amplitude=5, **truth), "integration", 0, toward="response", extras=extra
    )
    assert fit.best == f"integration, response + {extra}"
    assert_recovered(fit, fit.best, truth | {"amplitude": 5})


def test_the_papers_observer_is_the_bayesian_one():
    trials = hb.simulate(hb.HistoryObserver("response"), 12, 360, 0)
    assert hb.fit_history(trials, seed=0, extras="none").mechanism == "bayesian"
    peak = hb.fit_history(trials, "bayesian-peak", 0, toward="response", extras="none")
    values = peak.parameters.set_index(["model", "parameter"]).value[peak.best]
    assert values[["p_stable", "prior_sd"]].tolist() == pytest.approx([0.8, 90 / np.pi / 12**0.5], rel=0.15)


def test_kalman_on_a_log_scale():
    observer = hb.MechanismObserver(
        "kalman", noise_sd=0.2, drift_sd=0.3, noise_spread=0.3, central_tendency=0.2
    )
    fit = hb.fit_history(hb.simulate(observer, 16, 300, 0, **DURATIONS), seed=0, extras="none")
    assert fit.best == "kalman, response"
    assert_recovered(fit, fit.best, {"drift_sd": 0.3})


def test_a_users_own_mechanism_is_fitted_and_simulated():
    truth = {"weight": 0.4, "reach": 20}
    fit = hb.fit_history(study(WINDOW, extra=truth), [WINDOW, "shift"], 0, extras="none")
    assert fit.mechanism == "window"
    assert_recovered(fit, fit.best, truth)
    assert fit.observer(mechanism=WINDOW).extra == pytest.approx(truth, rel=0.2)
    with pytest.raises(hb.InputError, match="Give it again"):
        fit.observer()


def test_a_users_own_mechanism_that_repels_is_not_said_to_attract():
    either_way = hb.Mechanism("window", WINDOW.report, {"weight": (-0.5, 0.5), "reach": (5, 60)})
    trials = study(either_way, "stimulus", participants=8, extra={"weight": -0.3, "reach": 20})
    fit = hb.fit_history(trials, either_way, 0, toward="stimulus")
    assert "window, away from the previous stimulus" in fit.verdict


@pytest.mark.parametrize(
    ("mechanism", "widths", "within"), [("integration", (1, 8), 0.15), ("bayesian", (0.5, 12), 0.35)]
)
def test_intervals_are_as_wide_as_refitting_without_each_participant_makes_them(mechanism, widths, within):
    # Under a wrong model, the scores' outer product gives margins of 0.6 and 0.16 times these.
    observers = {str(width): hb.MechanismObserver(amplitude=4, width=width, **PEOPLE) for width in widths}
    trials = replace(hb.simulate(observers, 5, 600, 0, between=True), factors={})
    compared = compare(trials, mechanism, "response", "none")
    fitted, fit = compared.fits[1], compared.fits[1].fit
    refits = [
        maximise(fit.likelihood.only(np.delete(np.arange(10), out)), fit.point[None]).point[0, -1]
        for out in range(10)
    ]
    row = parameter_rows(fitted, compared.study, standing=False)[1]
    margin = np.ptp(fit.layout.encode(np.array([[row["ci_low"]], [row["ci_high"]]]))[:, -1]) / 2
    assert margin == pytest.approx(stats.t.ppf(0.975, 9) * 3 * np.std(refits), rel=within)


def test_the_interval_of_a_width_allows_for_strengths_that_differ():
    trials = study("integration", participants=150, trials=360, amplitude=3, width=3, amplitude_spread=0.6)
    compared = compare(trials, "integration", "response", "none")
    plain, careful = (parameter_rows(compared.fits[1], compared.study, one)[1] for one in (False, True))
    assert careful["ci_low"] < 3 < plain["ci_low"]


def test_a_small_groups_interval_has_its_own_degrees_of_freedom():
    trials = study("shift", participants=12, amplitude=5)
    groups = np.array(["alone", "pair", "pair", *["rest"] * 9])[trials.codes("participant")]
    table = trials.table.assign(condition=pd.Categorical(groups))
    grouped = replace(trials, table=table, factors={"group": "condition"})
    levels = hb.fit_history(grouped, "shift", 0, toward="response", extras="none").conditions
    alone, pair, rest = levels.ci_high - levels.ci_low
    assert np.isnan(alone) and pair > 5 * rest


def test_the_fitted_observer_is_like_the_true_one(fit):
    observer = fit.observer()
    assert (observer.mechanism, observer.source) == ("integration", "response")
    assert [observer.amplitude, observer.noise_sd] == pytest.approx([5, 9], rel=0.2)
    assert [observer.amplitude_spread, observer.noise_spread] == pytest.approx([0.3, 0.3], abs=0.13)
    assert len(hb.simulate(fit.observer("none"), 2, 10, 0)) == 20


def test_the_best_model_follows_the_scatter_that_a_shift_misses(fit):
    scatter = fit.curves[fit.curves.against == "response"].pivot(
        index="distance", columns="model", values="scatter"
    )
    squeeze = scatter.iloc[0] / scatter.iloc[4]
    assert squeeze["data"] < 0.7
    assert squeeze[fit.best] == pytest.approx(squeeze["data"], abs=0.1)
    assert squeeze.filter(like="shift").iloc[0] > 0.85


def test_held_out_likelihood_is_that_of_refitting_without_each_participant():
    compared = compare(
        study("integration", participants=8, amplitude_spread=0.7), "integration", "response", "none"
    )
    fitted, described = compared.fits[1], compared.study
    likelihood = study_likelihood(fitted.model, described, fitted.fit.layout.parameters, described.unit)
    exact = [
        likelihood.losses(
            maximise(likelihood.only(np.delete(np.arange(8), out)), fitted.fit.point[None]).point[None]
        )[0, out]
        for out in range(8)
    ]
    optimism = sum(exact) - fitted.fit.nll
    assert optimism > 4
    assert fitted.held_out.sum() - fitted.fit.nll == pytest.approx(optimism, rel=0.15)


def test_each_participant_has_a_strength():
    observers = {
        label: hb.MechanismObserver(amplitude=size, **PEOPLE) for label, size in (("a", 1.5), ("b", 4.5))
    }
    trials = hb.simulate(observers, 10, 400, 0, between=True)
    fit = hb.fit_history(trials, "integration", 0, toward="response", extras="none")
    amplitude = fit.observer().amplitude
    truth = np.repeat([1.5, 4.5], 10) / amplitude
    assert ((fit.participants.ci_low < truth) & (truth < fit.participants.ci_high)).sum() >= 17
    assert np.corrcoef(fit.participants.strength, truth)[0, 1] > 0.8
    assert fit.conditions.value.tolist() == pytest.approx([1.5, 4.5], abs=0.7)
    assert "amplitude differs by condition (b - a" in fit.verdict


def test_on_a_line_a_strong_pull_is_not_mistaken_for_little_noise():
    observers = {
        str(size): hb.MechanismObserver(amplitude=size, width=1, noise_sd=0.15) for size in (0.05, 0.25)
    }
    trials = hb.simulate(observers, 8, 400, 0, between=True, **DURATIONS)
    fit = hb.fit_history(trials, "integration", 0, toward="response", extras="none", fixed={"width": 1})
    amplitudes = fit.participants.strength.to_numpy().reshape(2, 8).mean(axis=1) * fit.observer().amplitude
    assert [*amplitudes, *fit.conditions.value] == pytest.approx([0.05, 0.25] * 2, abs=0.02)


def test_conditions_that_differ_in_noise_and_width_do_not_differ_in_height():
    observers = {
        "dim": hb.MechanismObserver("shift", amplitude=4, width=1, noise_sd=12),
        "bright": hb.MechanismObserver("shift", amplitude=4, width=8, noise_sd=6),
    }
    trials = hb.simulate(observers, 16, 500, 0)
    fit = hb.fit_history(trials, "shift", 0, toward="response", extras="none", vary=["amplitude", "width"])
    p_values = fit.contrasts.set_index("parameter").p_value
    assert p_values["amplitude"] > 0.05 > 0.001 > p_values["width"]


def test_drift_improves_the_likelihood_but_names_nothing():
    fit = hb.fit_history(
        hb.simulate(hb.CurveObserver(noise_sd=6, own_bias=6, sittings=3), 16, 450, 0), seed=0
    )
    assert fit.comparison.gain_ci_low.max() > 0
    assert (fit.mechanism, fit.contenders, fit.comparison.contender.any()) == (None, (), False)
    assert fit.verdict.startswith("No mechanism is named")


def test_responses_that_cluster_on_categories_do_not_seem_to_pull():
    tests = [source_tests(colours(seed)).set_index("source") for seed in range(4)]
    assert (
        min(one.p_value["response"] for one in tests) > 0.025 > max(one.p_value["stimulus"] for one in tests)
    )


def test_mechanisms_that_predict_alike_are_not_told_apart():
    twin = hb.Mechanism("twin", WINDOW.report, {"weight": (0, 0.9), "reach": (4, 70)})
    fit = hb.fit_history(
        study(WINDOW, extra={"weight": 0.4, "reach": 20}), [WINDOW, twin, "swap"], 0, extras="none"
    )
    assert (fit.mechanism, set(fit.contenders)) == (None, {"window", "twin"})
    assert "cannot tell" in fit.verdict


def test_participants_who_cannot_be_fitted_are_listed_and_change_nothing():
    trials = study("shift", participants=9, amplitude=5)
    table, options = trials.table.copy(), {"toward": "response", "extras": "none"}
    table.loc[table.participant == "8", "response"] = np.random.default_rng(0).uniform(0, 180, 300)
    table.loc[(table.participant == "9") & (table.trial > 10), "response"] = np.nan
    fit = hb.fit_history(replace(trials, table=table), "shift", 0, **options)
    rest = table.head(7 * 300).assign(participant=lambda t: t.participant.cat.remove_unused_categories())
    pd.testing.assert_frame_equal(
        fit.parameters, hb.fit_history(replace(trials, table=rest), "shift", 0, **options).parameters
    )
    assert fit.quality.participant[fit.quality.note != ""].tolist() == ["8", "9"]
    assert len(fit.notes) == 2
    assert fit.left_out.rows.sum() == 600


def test_a_wild_response_on_a_line_changes_little():
    trials = hb.simulate(hb.MechanismObserver("kalman"), 6, 200, 0, period="linear", stimulus_range=(1, 2))
    wild = replace(
        trials, table=trials.table.assign(response=lambda t: t.response.mask(t.index == 50, 900.0))
    )
    clean, spoilt = (compare(one, "kalman", "response", "none").fits[1].values for one in (trials, wild))
    assert spoilt["drift_sd"] == pytest.approx(clean["drift_sd"], rel=0.05)


def test_a_design_in_which_no_response_follows_another():
    trials = study("shift", "stimulus", participants=8, amplitude=6)
    table = trials.table.assign(response=lambda t: t.response.mask(t.index % 2 == 0))
    fit = hb.fit_history(replace(trials, table=table), "shift", 0, extras="none")
    assert fit.best == "shift, stimulus"
    assert "mean-response" not in fit.figures()


def test_one_participant_and_the_unit_of_measurement():
    trials = study("integration", participants=1, trials=2000, amplitude=5)
    columns = {name: np.radians(trials.table[name]) for name in ("stimulus", "response")}
    radians = hb.read_trials(pd.DataFrame(columns), stimulus="stimulus", response="response", period="pi")
    fits = [hb.fit_history(one, ["shift", "integration"], 0, extras="none") for one in (trials, radians)]
    assert fits[0].best == "integration, response"
    assert "these people only" in fits[0].notes[0]
    assert fits[1].comparison.gain.tolist() == pytest.approx(fits[0].comparison.gain.tolist(), abs=0.05)
    assert np.degrees(fits[1].observer().amplitude) == pytest.approx(fits[0].observer().amplitude, rel=0.01)


def test_saved_and_drawn(fit, tmp_path):
    loaded = hb.load(fit.save(tmp_path))
    assert (loaded.verdict, loaded.contenders, loaded.observer()) == (
        fit.verdict,
        fit.contenders,
        fit.observer(),
    )
    assert {"mean-response", "scatter-response", "errors-near-response", "comparison"} <= set(fit.figures())
    assert "maximum likelihood" in (tmp_path / "report.html").read_text()
    assert len(fit.plot().axes) == 2


def test_command(tmp_path, capsys):
    file, out = str(tmp_path / "trials.csv"), tmp_path / "out"
    assert (
        main(
            [
                "simulate",
                "--mechanism",
                "shift",
                "--amplitude",
                "6",
                "--participants",
                "8",
                "--seed",
                "0",
                "--out",
                file,
            ]
        )
        == 0
    )
    columns = "--stimulus stimulus --response response --participant participant --period 180"
    models = "--mechanisms shift,swap --toward response --extras none --fixed width=3"
    assert main(["history", file, *columns.split(), *models.split(), "--out", str(out)]) == 0
    assert "The best mechanism is shift" in capsys.readouterr().out
    assert hb.load(out).parameters.query("parameter == 'width'")[["value", "status"]].to_numpy().tolist() == [
        [3, "fixed"]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mechanisms": "bayes"}, "mechanism is 'bayes'"),
        ({"mechanisms": "none"}, "nothing to compare"),
        ({"mechanisms": "kalman"}, "needs a linear feature"),
        (
            {
                "mechanisms": hb.Mechanism(
                    "hard", lambda m, c, reach: m + 0.3 * (c - m) * (abs(c - m) < reach), {"reach": (5, 60)}
                )
            },
            "only in steps",
        ),
        (
            {"mechanisms": hb.Mechanism("beyond", lambda m, c: c + 0.5 * (c - m), {})},
            "falls as the sample rises",
        ),
        ({"mechanisms": WINDOW.report}, "hb.Mechanism"),
        ({"toward": "choice"}, "is 'choice'"),
        ({"extras": "fading"}, "extra is 'fading'"),
        ({"mechanisms": "swap", "extras": "fade"}, "can take 'fade'"),
        ({"vary": "amplitude"}, "needs conditions"),
        ({"fixed": {"kappa": 3}}, "parameter is 'kappa'"),
        ({"fixed": {"p_stable": 3}}, "p_stable is 3"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.fit_history(study("none", participants=2, trials=60), **options)


def test_bad_trials_are_refused():
    trials = study("none", participants=2, trials=60)
    buttons = [(trials.table[name] / 30).round() * 30 for name in ("stimulus", "response")]
    for bad, message in (
        (replace(trials, table=trials.table.assign(stimulus=buttons[0], response=buttons[1])), "continuous"),
        (trials.table, "takes Trials"),
        (replace(trials, order_fault="Sorted by stimulus."), "Sorted by stimulus"),
        (replace(trials, inducers={"other": "stimulus"}), "no moderators or inducers"),
        (study("none", participants=2, trials=8), "participant"),
    ):
        with pytest.raises(hb.InputError, match=message):
            hb.fit_history(bad)


@pytest.mark.parametrize(
    ("files", "columns", "gains"),
    [
        ("sheehan2023/*.csv", ("correctAngle", "respAngle", "subject", None), (55, 84, 65, 118, 72, 140, 37)),
        ("compilation/07_*.csv", ("theta", "resp", "obs", "block"), (140, 166, 145, 220, 138, 197, 31)),
    ],
)
def test_gains_on_real_data_match_an_independent_fit(public_data, files, columns, gains):
    names = dict(zip(("stimulus", "response", "participant", "block"), columns, strict=True))
    fit = hb.fit_history(hb.read_trials(public_data / files, period=180, **names), seed=0, extras="none")
    models = [
        f"{name}, {source}"
        for name in ("shift", "integration", "bayesian")
        for source in ("stimulus", "response")
    ]
    assert fit.comparison.set_index("model").gain[[*models, "swap, response"]].tolist() == pytest.approx(
        gains, rel=0.07
    )
