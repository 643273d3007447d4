"""Choices and feedback as -1 and +1, however they were coded."""

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.cells import BLANKS, as_number, fold
from historybias.trials.labels import take
from historybias.trials.request import Request


def code_sides(
    role: str, labels: pd.Categorical, sides: Floats, selected: Bools, request: Request
) -> tuple[Floats, dict[str, int]]:
    """Each trial's choice or feedback, NaN for none, and what each label was taken to mean.

    `sides` is the stimulus relative to the boundary. Labels other than -1/1 and 0/1 have no sign of their
    own, so the one that goes with stimuli above the boundary is +1.
    """
    words = {fold(code) for code in request.codes() if isinstance(code, str)}
    names = [name for name in take(labels, np.flatnonzero(selected)).categories if fold(name) not in words]
    if len(names) > 2:  # with two values, a code of 0 or -1 was meant for the responses
        names = [
            name for name in names if as_number(name) not in request.codes() and fold(name) not in BLANKS
        ]
    if not 0 < len(names) <= 2:
        raise InputError(
            f"The {role} {request.texts(role)[0]!r} has {len(names)} values ({listed(names)}), but must "
            f"have two. Declare any code for no {role} with missing, or name another column."
        )
    if (values := set(map(as_number, names))) <= {-1, 1} or values <= {0, 1}:
        meaning = {name: 1 if float(name) > 0 else -1 for name in names}
    else:
        lean = [np.mean(np.sign(np.nan_to_num(sides[labels == name]))) for name in names]
        first = 1 if lean[0] > (lean[1] if len(names) == 2 else 0) else -1
        meaning = dict(zip(names, (first, -first), strict=False))
    signs = np.array([*(meaning.get(name, np.nan) for name in labels.categories), np.nan])
    return signs[labels.codes], meaning


def refuse_right_or_wrong(choice: Floats, feedback: Floats, sides: Floats, request: Request) -> None:
    """Feedback must name a side. Many files record instead whether the choice was right."""
    true_side = np.sign(sides)
    known = np.abs(choice * feedback * true_side) > 0
    if known.sum() < 20 or np.mean((feedback == true_side)[known]) > 0.9:
        return
    if abs(np.mean((choice * feedback * true_side)[known])) > 0.9:
        raise InputError(
            f"The feedback {request.texts('feedback')[0]!r} says whether the choice was right, not which "
            "side was. Name a column or an expression that gives the side, such as 'stimulus > boundary'."
        )
