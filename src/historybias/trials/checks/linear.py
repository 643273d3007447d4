"""Do each participant's responses follow the stimuli along the line, on the same scale?"""

import numpy as np

from historybias.common.arrays import Bools, Floats
from historybias.trials.checks.pairs import Pairs
from historybias.trials.space import Space

# Central tendency and over- or underestimation stay well inside this. Other units are 10 or more times off.
_LARGEST_RATIO = 7


def refuse_mismatch(pairs: Pairs, space: Space) -> None:
    """Refuse responses that are mirrored, rescaled or offset."""
    stimulus, response = pairs.stimulus, pairs.response
    spreads = pairs.spread(stimulus), pairs.spread(response)
    correlation = pairs.mean(pairs.centred(stimulus) * pairs.centred(response)) / (
        np.prod(spreads, 0) + 1e-300
    )
    related = np.abs(pairs.evidence(correlation)) > pairs.convincing
    if (mirrored := related & (correlation < -0.4)).any():
        mend = f"To turn them round, use {pairs.mend('-{}')}, plus the sum of the scale's two ends."
        raise pairs.refusal(mirrored, "look mirrored: they fall as the stimulus rises", mend)
    follows = related & (correlation > 0.5)
    low, span = pairs.extent(stimulus)
    positive = low > 0
    # A magnitude shows its units by its size, and a signed quantity by its spread.
    ratio = np.where(follows, spreads[1] / (spreads[0] + 1e-300), 1)
    if positive.any():
        size = _typical_ratio(pairs)
        # An offset changes the size but leaves the spread.
        ratio = np.where(positive & ~(follows & _alike(ratio, 2)), size, ratio)
    if (scaled := ~_alike(ratio, _LARGEST_RATIO)).any():
        factor = ratio[scaled.argmax()]
        power = 10.0 ** abs(round(np.log10(factor)))
        mend = pairs.mend(f"{{}} {'/' if factor > 1 else '*'} {power:g}")
        fault = f"are on another scale, about {float(f'{factor:.2g}'):g} times the stimuli"
        raise pairs.refusal(scaled, fault, f"Convert them to the stimuli's units, for example with {mend}.")
    error = response - stimulus
    bias = pairs.mean(error)
    largest = np.where(positive, np.maximum(span, pairs.mean(stimulus)), 0.4 * span)
    if (offset := follows & (np.abs(bias) > np.maximum(largest, 4 * pairs.spread(error)))).any():
        fault = f"are offset from the stimuli by about {bias[offset.argmax()]:.3g} {space.unit}"
        mend = f"If the two have different zeros, use {pairs.mend('{} - offset')}."
        raise pairs.refusal(offset, f"{fault}, too much for a bias", mend)


def _typical_ratio(pairs: Pairs) -> Floats:
    """Each participant's geometric mean of response over stimulus, which one wild response cannot move."""
    both = (pairs.stimulus > 0) & (pairs.response > 0)
    logs = np.log(np.divide(pairs.response, pairs.stimulus, out=np.ones(len(both)), where=both))
    return np.asarray(np.exp(pairs.mean(logs) / np.maximum(pairs.mean(both.astype(float)), 0.5)))


def _alike(ratio: Floats, factor: float) -> Bools:
    return np.asarray((ratio < factor) & (ratio > 1 / factor))
