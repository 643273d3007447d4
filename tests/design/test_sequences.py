import numpy as np
import pytest
from scipy import special, stats

from historybias import InputError
from historybias.design.sequences import draw_stimuli
from historybias.trials.space import Space

CIRCLE, LINE = Space(180), Space(None)
STEP_COSINE = 0.7 * special.i1(1) / special.i0(1)


def draw(space, shape, *options, **named):
    return draw_stimuli(space, shape, np.random.default_rng(0), *options, **named)


@pytest.mark.parametrize(
    ("sequence", "cosine"),
    [("uniform", 0), ("balanced", 0), ("positive", STEP_COSINE), ("negative", -STEP_COSINE)],
)
def test_steps_around_a_circle(sequence, cosine):
    stimuli = draw(CIRCLE, (2000, 50), sequence)
    assert np.cos(np.radians(2 * np.diff(stimuli))).mean() == pytest.approx(cosine, abs=0.01)
    for trial in (0, 30):
        assert stats.kstest(stimuli[:, trial] / 180, "uniform").pvalue > 0.005


@pytest.mark.parametrize(("sequence", "sign"), [("positive", 1), ("negative", -1)])
def test_autocorrelation_on_a_line(sequence, sign):
    stimuli = draw(LINE, (1, 20_000), sequence, stimulus_range=(2, 6))[0]
    assert np.corrcoef(stimuli[1:], stimuli[:-1])[0, 1] == pytest.approx(sign * STEP_COSINE, abs=0.03)
    assert np.quantile(stimuli, [0, 0.25, 1]) == pytest.approx([2, 3, 6], abs=0.05)


@pytest.mark.parametrize("levels", [12, None])
def test_balanced_distances_are_equally_frequent(levels):
    for stimuli in draw(CIRCLE, (3, 121), "balanced", levels):
        assert np.bincount((np.diff(stimuli) % 180 // 15).astype(int)).tolist() == [10] * 12


def test_levels():
    assert np.unique(draw(CIRCLE, (1, 99), "uniform", 3, (-20, 20))).tolist() == [-20, 0, 20]
    assert np.unique(draw(CIRCLE, (1, 500), levels=4)).tolist() == [0, 45, 90, 135]
    assert np.unique(draw(CIRCLE, (1, 500), "positive", [-10, 30])).tolist() == [-10, 30]
    assert np.unique(draw(Space(None, log=True), (1, 99), "uniform", 3, (1, 9))) == pytest.approx([1, 3, 9])


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (CIRCLE, {"sequence": "walk"}, "sequence is 'walk'"),
        (CIRCLE, {"sequence": "balanced", "levels": [0, 10, 20]}, "evenly spaced"),
        (CIRCLE, {"levels": [5, 5]}, "two or more"),
        (LINE, {}, "lowest and highest"),
        (LINE, {"stimulus_range": (3, 1)}, "lowest and highest"),
        (LINE, {"sequence": "balanced", "levels": [1, 2]}, "whole circle"),
        (Space(None, log=True), {"stimulus_range": (0, 1)}, "above 0"),
    ],
)
def test_refusals(space, options, message):
    with pytest.raises(InputError, match=message):
        draw(space, (1, 10), **options)
