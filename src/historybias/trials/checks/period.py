"""Is the period the one that the data wrap at?"""

import math
from collections.abc import Iterator

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.checks.pairs import CONVINCING, Pairs, cos_and_sin, excess, operand
from historybias.trials.space import Space

_USUAL = {360.0: "360", 180.0: "180", math.tau: "2pi", math.pi: "pi", 24.0: "24", 1.0: "1"}


def refuse_too_short(everyone: Pairs, period: float) -> None:
    """Refuse stimuli that fill a longer circle, on which the responses follow them.

    Whole periods added to stimuli or responses, such as the turns of a dial, do not have that effect.
    """
    for pairs, span, whose in _by_span(everyone):
        for longer in (2 * period, *_USUAL):
            if span < 1.2 * period or not 0.7 * longer < span < 1.001 * longer:
                continue
            error = pairs.response - pairs.stimulus
            following = _resultant(error, longer).real
            evenly = abs(_resultant(pairs.stimulus, longer)) < 0.3
            convincing = following > math.sqrt(CONVINCING / len(error))
            if evenly and convincing and following > 0.7 * abs(_resultant(error, period)):
                same = f'stimulus="{operand(pairs.stimulus_text)} % {period:.12g}"'
                other = f" If stimuli {_name(period)} apart look alike, use {same}." * (longer == 2 * period)
                mend = _mend(longer, whose)
                raise InputError(
                    f"The period is {_name(period)}, but the stimuli{whose} span {span:.4g}, and the "
                    f"responses follow them round a circle of {_name(longer)}. {mend}{other}"
                )


def refuse_unrelated(pairs: Pairs, period: float) -> None:
    """Refuse stimuli that overflow the circle, unless the responses show that they belong on it."""
    span = pairs.extent(pairs.stimulus)[1].max()
    if span > 1.5 * period and _resultant(pairs.response - pairs.stimulus, period).real < 0.2:
        raise InputError(
            f"The period is {_name(period)}, but the stimuli span {span:.4g}, and the responses do not "
            "follow them round that circle. Give stimulus, response and period in the same units."
        )


def refuse_doubled(everyone: Pairs, period: float) -> None:
    """Refuse a period that is twice the true one, where the values fill more than the true one."""
    for pairs, _, whose in _by_span(everyone):
        if _half_turns(pairs, period):
            sign = "as many responses lie opposite the stimulus as beside it"
            raise _wraps_sooner(period, period / 2, whose, sign)


def refuse_too_long(everyone: Pairs, period: float | None) -> None:
    """Refuse data that wrap sooner than `period`, or that wrap at all on a linear feature."""
    for pairs, span, whose in _by_span(everyone):
        if span < 0.6 * (period or math.inf) and _wraps(pairs):
            sign = "responses to the lowest stimuli spill round to the highest, and the reverse"
            shorter = next((usual for usual in _USUAL if 0.8 * usual < span < 1.001 * usual), span)
            raise _wraps_sooner(period, shorter, whose, sign)
        if period in (180, 360) and (shorter := _radians(pairs.stimulus, span)):
            raise _wraps_sooner(period, shorter, whose, "the stimuli look like radians")


def _wraps_sooner(period: float | None, shorter: float, whose: str, sign: str) -> InputError:
    return InputError(
        f"The period is {_name(period) if period else 'linear'}, but the data{whose} wrap at about "
        f"{_name(shorter)}: {sign}. {_mend(shorter, whose)}"
    )


def _by_span(pairs: Pairs) -> Iterator[tuple[Pairs, float, str]]:
    """Participants pooled by the span of their stimuli, so that some in other units stand apart."""
    spans = pairs.extent(pairs.stimulus)[1]
    typical = np.sort(spans)[len(spans) // 2]
    groups = (spans > 1.6 * typical).astype(int) - (spans < typical / 1.6)
    for group in (0, -1, 1):
        if (chosen := groups == group).any() and spans[chosen].max() > 0:
            some = pairs.only(chosen)
            yield some, float(spans[chosen].max()), f" of {listed(some.names)}" if group else ""


def _half_turns(pairs: Pairs, period: float) -> bool:
    """Whether errors gather on the half circle and not on the whole. Noise alone does the reverse."""
    cos, sin = cos_and_sin(Space(period).phase(pairs.response - pairs.stimulus))
    # Each participant's errors may gather round an offset of their own, which is another fault.
    whole = np.average(np.hypot(pairs.mean(cos), pairs.mean(sin)), weights=pairs.counts)
    half = 2 * (cos**2).mean() - 1
    if whole + 2 / math.sqrt(len(cos)) > 0.4 * half:
        return False
    # Errors also gather if the stimuli and the responses each do, though unrelated.
    unrelated = abs(_resultant(pairs.stimulus, period / 2) * _resultant(pairs.response, period / 2))
    return bool(half - unrelated > math.sqrt(CONVINCING / len(cos)) + 0.05)


def _wraps(pairs: Pairs) -> bool:
    """Whether stimuli at one end of the range draw responses at the other.

    Guesses reach that end as often from the middle, and a confusion of sides moves other stimuli as often.
    """
    low, span = (pairs.each(values) for values in pairs.extent(pairs.stimulus))
    shown, given = ((values - low) / (span + 1e-300) - 0.5 for values in (pairs.stimulus, pairs.response))
    if np.mean(np.abs(given) > 0.85) > 0.01:  # responses range more widely than the stimuli
        return False
    distance, across = np.abs(shown), np.where(shown < 0, given, -given)
    end, side, middle = distance > 0.35, (distance > 0.15) & (distance < 0.3), distance <= 0.15
    controls = [
        ((np.abs(given[middle]) > 0.35).sum(), 2 * middle.sum()),
        (((across[side] > 0.15) & (across[side] < 0.3)).sum(), side.sum()),
    ]
    hits, tries = (across[end] > 0.35).sum(), end.sum()
    return all(
        others and tries and excess(hits, hits + lapses, tries / (tries + others)) > CONVINCING
        for lapses, others in controls
    ) and bool(hits > 0.02 * tries)


def _radians(stimulus: Floats, span: float) -> float:
    """Pi or 2 pi if unrounded stimuli fill just that much, else 0."""
    if span > math.tau or np.allclose(stimulus, stimulus.round(2), rtol=0, atol=1e-6):
        return 0
    levels = len(np.unique(stimulus))
    filled = [span, span * levels / (levels - 1)]
    return next((turn for turn in (math.pi, math.tau) if np.isclose(filled, turn, rtol=0.03).any()), 0)


def _resultant(values: Floats, period: float) -> complex:
    cos, sin = cos_and_sin(Space(period).phase(values))
    return complex(cos.mean(), sin.mean())


def _mend(period: float, whose: str) -> str:
    return "Convert their data to the others' units." if whose else f"Use period={_name(period)}."


def _name(period: float) -> str:
    return _USUAL.get(period, f"{period:.4g}")
