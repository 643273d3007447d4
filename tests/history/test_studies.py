import dataclasses

import numpy as np
import pytest
from scipy import stats

import historybias as hb
from historybias.cli import main
from historybias.history.studies import random_effects


def study(seed, period=180, **design):
    observer = hb.CurveObserver(stimulus_amplitude=period / 45 if period != "linear" else 0.3)
    return hb.analyze(hb.simulate(observer, 8, 600, seed, period=period, **design), seed=0)


@pytest.fixture(scope="module")
def studies():
    return {"tilt": study(0), "motion": study(1, 360), "hue": study(2, 2 * np.pi), "gabor": study(3)}


def test_equally_precise_studies_that_differ_get_the_t_interval():
    values = np.array([1.0, 2.5, 4.0, 0.5, 3.0])
    summary, weights = random_effects(values, np.full(5, 0.3), "mean")
    expected = stats.ttest_1samp(values, 0)
    assert (summary["ci_low"], summary["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert summary["p_value"] == pytest.approx(expected.pvalue)
    assert summary["study_sd"] ** 2 == pytest.approx(values.var(ddof=1) - 0.09)
    np.testing.assert_allclose(weights, 0.2)


def test_studies_that_agree_are_weighted_by_precision_and_keep_their_noise():
    summary, weights = random_effects(np.array([2.0, 2.0]), np.array([1.0, 2.0]), "mean")
    np.testing.assert_allclose(weights, [0.8, 0.2])
    assert summary["ci_high"] == pytest.approx(2 + 1.959964 / np.sqrt(1.25))
    assert summary["study_sd"] == summary["i_squared"] == 0


def test_the_interval_covers_when_studies_differ():
    rng, errors = np.random.default_rng(0), np.array([0.2, 0.3, 0.3, 0.5, 0.8])
    found = [random_effects(rng.normal(0, np.hypot(errors, 0.6)), errors, "mean")[0] for _ in range(500)]
    assert 0.92 < np.mean([row["ci_low"] < 0 < row["ci_high"] for row in found]) < 0.98


def test_each_study_keeps_its_period_and_its_participants(studies):
    pooled = hb.pool(studies)
    each = pooled.studies.query("source == 'overall'")
    np.testing.assert_allclose(each.amplitude, 4, atol=1)
    assert each.n_participants.sum() == 32
    assert pooled.settings["unit"] == "deg of 180"
    assert "drawn toward the previous trial" in pooled.verdict
    assert "No mean pull of the previous response" in pooled.verdict


def test_linear_features_pool_their_slopes_and_mix_only_by_noise(studies):
    lines = [study(seed, "linear", stimulus_range=(1, 9)) for seed in (0, 1)]
    assert hb.pool(lines).studies.amplitude[0] == lines[0].effects.slope[0]
    with pytest.raises(hb.InputError, match='scale="noise"'):
        hb.pool([*lines, studies["tilt"]])
    assert hb.pool([*lines, studies["tilt"]], "noise").studies.amplitude[6] == pytest.approx(0.4, abs=0.1)


def test_saved_folders_pool_like_results_from_the_shell(studies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two = {name: studies[name] for name in ("tilt", "motion")}
    for name, result in two.items():
        result.save(name)
    assert main(["pool", "tilt", "motion", "--out", "both"]) == 0
    assert hb.load("both").studies.equals(hb.pool(two).studies)
    assert "motion" in (tmp_path / "both" / "forest-overall.svg").read_text()
    assert main(["pool", "tilt", "motion", "--out", "tilt"]) == 1


def test_a_study_with_no_interval_is_left_out_and_named(studies):
    blank = dataclasses.replace(studies["hue"], effects=studies["hue"].effects.assign(ci_low=np.nan))
    pooled = hb.pool(studies | {"hue": blank})
    assert set(pooled.effects.n_studies) == {3}
    assert "hue" in pooled.notes[0]


def test_refusals_say_why(studies):
    one = studies["tilt"]
    cases = {"two or more": [one], "same trials": [one, one], "Study 2 is a int": [one, 3], "a list": "out"}
    for words, given in cases.items():
        with pytest.raises(hb.InputError, match=words):
            hb.pool(given)


def test_a_study_of_two_people_counts_as_two_people_however_many_trials_they_did():
    observer = hb.CurveObserver(stimulus_amplitude=4, amplitude_spread=0.5, noise_sd=6)
    sizes = {"small": (2, 20_000), "large": (40, 1000)}
    results = {name: hb.analyze(hb.simulate(observer, *size, seed=0)) for name, size in sizes.items()}
    errors = hb.pool(results).studies.query("source == 'overall'").set_index("study").standard_error
    assert errors.to_dict() == pytest.approx({"small": 2 / 2**0.5, "large": 2 / 40**0.5}, rel=0.25)
