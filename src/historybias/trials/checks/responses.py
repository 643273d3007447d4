"""Is the response column a report at all? It may hold the error, or where an untouched dial stood."""

import numpy as np

from historybias.common.arrays import Bools
from historybias.trials.checks.pairs import Pairs, cos_and_sin, excess, operand
from historybias.trials.space import Space


def refuse_errors(pairs: Pairs, space: Space, at_zero: Bools) -> None:
    """Refuse responses that gather on both sides of 0, wherever the stimulus is."""
    found = at_zero | _ignore_a_narrow_range(pairs, space)
    if not found.any():
        return
    sides = [pairs.mean(np.asarray(sign * space.wrap(pairs.response) > 0, dtype=float)) for sign in (-1, 1)]
    if (errors := found & (np.minimum(*sides) > 0.05)).any():
        ori, err = operand(pairs.stimulus_text), operand(pairs.response_text)
        raise pairs.refusal(
            errors,
            "look like the error: they gather round 0, wherever the stimulus is",
            f'If the column is response minus stimulus, use response="{ori} + {err}". If it is stimulus '
            f'minus response, use response="{ori} - {err}". Check which, as that decides every sign.',
        )


def refuse_sizes_of_errors(pairs: Pairs, at_zero: Bools) -> None:
    """Refuse what else gathers at 0. Call it last, since responses in radians or seconds do so too."""
    if at_zero.any():
        fault = "look like the size of the error: they lie near 0, wherever the stimulus is"
        raise pairs.refusal(at_zero, fault, "Name the column that holds the response itself.")


def gather_at_zero(pairs: Pairs, space: Space) -> Bools:
    """The participants whose responses lie near 0, and not near their stimuli."""
    stimulus, response = pairs.stimulus, pairs.response
    if space.circular:
        at_zero = cos_and_sin(space.phase(response))[0]
        if not (found := np.asarray(pairs.mean(at_zero) > 0.4)).any():
            return found
        at_stimulus = cos_and_sin(space.phase(response - stimulus))[0]
        found &= pairs.mean(at_stimulus) < 0.4 * pairs.mean(at_zero)
        closer = at_zero - at_stimulus
    else:
        size = np.abs(pairs.mean(stimulus))
        found = (size > 1.5 * pairs.spread(stimulus)) & (np.abs(pairs.mean(response)) < 0.25 * size)
        found &= ~(
            pairs.mean(pairs.centred(stimulus) * pairs.centred(response)) > 0.1 * pairs.spread(stimulus) ** 2
        )
        closer = np.abs(response - stimulus) - np.abs(response)
    return np.asarray(found & (pairs.gain(closer) > pairs.convincing) if found.any() else found)


def _ignore_a_narrow_range(pairs: Pairs, space: Space) -> bool:
    """Whether, over everyone, responses to stimuli round 0 stay nearer 0 and surely do not rise with them."""
    stimulus, response = space.wrap(pairs.stimulus), space.wrap(pairs.response)
    spread, size = np.std(stimulus), np.sqrt(np.mean(response**2))
    if not abs(stimulus.mean()) < spread or not 0.15 * spread < size < 0.9 * spread:
        return False
    slope = np.mean((stimulus - stimulus.mean()) * response) / spread**2
    return bool(slope > -0.3 and slope + 3 * size / spread / np.sqrt(len(stimulus)) < 0.1)


def pile(pairs: Pairs, space: Space) -> tuple[float, str] | None:
    """A value that makes up many of the wild responses, as a dial's starting place does, and the evidence."""
    errors = np.abs(space.wrap(pairs.response - pairs.stimulus))
    wild = errors > (space.period / 6 if space.period else max(3 * np.median(errors), np.std(pairs.stimulus)))
    if wild.sum() < 8 or wild.all():
        return None
    values, counts = np.unique(pairs.response[wild], return_counts=True)
    value, count, total = values[counts.argmax()], counts.max(), wild.sum()
    # On a coarse scale every value is a pile, so the rival is the commonest other one.
    rival = np.sort(np.append(counts, 1))[-2]
    usual = min(2 * max(np.mean(pairs.response[~wild] == value), rival / total), 0.9)
    if count < max(4 * rival, 0.05 * total) or excess(count, total, usual) <= pairs.convincing:
        return None
    # The end of a scale draws the stimuli near it. An unmoved dial has nothing to do with them.
    distances = np.abs(space.wrap(pairs.stimulus - value))
    # A scale of a few points sends even fairly distant stimuli to its end.
    nearer = 0.9 if len(np.unique(pairs.response)) <= 12 else 0.75
    if distances[pairs.response == value].mean() < nearer * distances.mean():
        return None
    return (
        value,
        f"{count:,} of the {total:,} responses that are far from their stimulus are exactly {value:.10g}",
    )
