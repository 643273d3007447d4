"""Is the response column a report at all? It may hold the error, or where an untouched dial stood."""

import numpy as np

from historybias.common.errors import InputError
from historybias.trials.checks.pairs import Pairs, cos_and_sin, excess, operand
from historybias.trials.space import Space


def refuse_errors(pairs: Pairs, space: Space) -> None:
    """Refuse responses that gather round 0, wherever the stimulus is."""
    stimulus, response = pairs.stimulus, pairs.response
    if space.circular:
        at_zero, at_stimulus = (cos_and_sin(space.phase(x))[0] for x in (response, response - stimulus))
        found = (pairs.mean(at_zero) > 0.4) & (pairs.mean(at_stimulus) < 0.4 * pairs.mean(at_zero))
        found &= pairs.gain(at_zero - at_stimulus) > pairs.convincing
        signed = space.wrap(response)
    else:
        size = np.abs(pairs.mean(stimulus))
        found = (size > 1.5 * pairs.spread(stimulus)) & (np.abs(pairs.mean(response)) < 0.25 * size)
        found &= pairs.gain(np.abs(response - stimulus) - np.abs(response)) > pairs.convincing
        signed = response
    below, above = (pairs.mean(x.astype(float)) for x in (signed < 0, signed > 0))
    if (errors := found & (np.minimum(below, above) > 0.05)).any():
        ori, err = operand(pairs.stimulus_text), operand(pairs.response_text)
        raise pairs.refusal(
            errors,
            "look like the error: they gather round 0, wherever the stimulus is",
            f'If the column is response minus stimulus, use response="{ori} + {err}". If it is stimulus '
            f'minus response, use response="{ori} - {err}". Check which, as that decides every sign.',
        )


def refuse_piles(pairs: Pairs, space: Space, declare: str) -> None:
    """Refuse one value that makes up many of the wild responses, as a dial's starting place does.

    `declare` is the option that would declare a code, with {} for it.
    """
    errors = np.abs(space.wrap(pairs.response - pairs.stimulus))
    reach = space.period / 6 if space.period else max(3 * np.median(errors), np.std(pairs.stimulus))
    wild = errors > reach
    if wild.sum() < 8 or wild.all():
        return
    values, counts = np.unique(pairs.response[wild], return_counts=True)
    value, count = values[counts.argmax()], counts.max()
    # On a coarse scale every value is a pile, so the rival is the commonest other one.
    rival = max(np.sort(counts)[-2] if len(counts) > 1 else 0, 1)
    usual = max(np.mean(pairs.response[~wild] == value), rival / wild.sum())
    if (
        count >= 4 * rival
        and count > 0.05 * wild.sum()
        and excess(count, wild.sum(), min(2 * usual, 0.9)) > pairs.convincing
    ):
        raise InputError(
            f"{count:,} of the {wild.sum():,} responses that are far from their stimulus are exactly "
            f"{value:.10g}, a pile such as a dial leaves when it is never moved. If so, declare it with "
            f"{declare.format(f'{value:.10g}')}, or select the trials on which it was moved with where."
        )
