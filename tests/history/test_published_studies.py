"""Three published analyses, redone from their own data through the public names alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from validation.worlds import curve


@pytest.fixture(scope="module")
def compilation(public_data):
    """The five studies that Ozkirli, Chetverikov and Pascucci (2025) compiled."""
    columns = {"stimulus": "theta", "response": "resp", "participant": "obs", "block": "block"}
    files = {file.stem.split("_")[1]: file for file in sorted((public_data / "compilation").glob("*.csv"))}
    return {
        name: hb.read_trials(file, period=360 if name == "Moon" else 180, **columns)
        for name, file in files.items()
    }


def test_barbosas_tms_effect(public_data):
    table = pd.concat(map(pd.read_csv, sorted((public_data / "barbosa2020").glob("*.csv"))))
    table["code"] = table.tms_intensity.map({0: 0, 0.7: 1, 1.3: -1})
    table[["target", "report"]] = np.degrees(table[["target_angle", "report_angle"]])
    columns = {"stimulus": "target", "response": "report", "participant": "subject", "trial": "trial"}
    where = "location == 1 and trial < 225 and abs(error) < 45"
    trials = hb.read_trials(
        table, period=360, block=["session", "location"], moderator="code", where=where, **columns
    )
    result = hb.analyze(trials, shape="sine", assigned="code", compare="overall: code", keep_trials=True)

    # Least squares on the errors as they are gives 0.38 deg, with p = 0.011.
    slopes = []
    for _, own in result.trials.dropna(subset="distance_stimulus").groupby("participant", observed=True):
        sine = np.sin(np.radians(own.distance_stimulus))
        slopes.append(np.linalg.lstsq(np.column_stack([own.code * sine, sine, sine**0]), own.error)[0][0])
    assert np.mean(slopes) == pytest.approx(0.38, abs=0.02)
    assert stats.ttest_1samp(slopes, 0).pvalue == pytest.approx(0.011, abs=0.006)
    planned = result.planned.iloc[0]
    assert 0 < planned.ci_low < 0.38 < planned.ci_high


def test_moon_and_kwons_opposed_sources_and_second_lobe(compilation):
    result = hb.analyze(compilation["Moon"], bias_range=(140, 170), compare="response")
    for analysis in (result, hb.analyze(compilation["Moon"], method="sheehan2023")):
        effects = analysis.effects.set_index("source").amplitude
        assert effects["stimulus"] < -0.5 < 3 < effects["response"]
    assert result.planned.p_value[0] < 0.05
    near, far = result.free_curves.query("source == 'overall' and lobe").itertuples()
    assert near.height > 2
    assert far.height < 0
    assert far.distance == pytest.approx(156, abs=10)
    lobe = result.model_free.query("against == 'stimulus'").iloc[0]
    assert lobe.bias == pytest.approx(-2, abs=0.3)
    assert lobe.p_value < 0.01
    drawn, overall = (
        result.curves.query("order == 'previous' and against == 'stimulus'"),
        result.effects.iloc[0],
    )
    np.testing.assert_allclose(
        drawn.fit, overall.amplitude * curve(drawn.distance, 360, overall.width), atol=1e-9
    )


def test_the_compilation_pooled_with_its_scatter(compilation):
    results = {name: hb.analyze(trials) for name, trials in compilation.items()}
    pooled = hb.pool(results)
    assert pooled.studies.query("source == 'overall'").n_participants.sum() == 60
    assert pooled.effects.set_index("source").ci_low["response"] > 0
    assert pooled.effects.set_index("source").p_heterogeneity["overall"] < 0.001
    # Scatter is highest at middle distances, and no lower near than far.
    scatter = pooled.scatter_tests.set_index("contrast")
    assert scatter.percent["middle - near"] > 0
    assert scatter.ci_high["far - middle"] < 0
    assert scatter.percent["far - near"] < 0
    orientation = [result for name, result in results.items() if name != "Moon"]
    assert [result.scatter.set_index("range").sd.idxmax() for result in orientation] == ["middle"] * 4
