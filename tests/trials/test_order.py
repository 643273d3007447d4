import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import historybias as hb

N = np.nan


def histories(**columns):
    """Each unbroken run, as the rows that it came from."""
    rows = np.arange(len(next(iter(columns.values()))))
    table = pd.DataFrame({"stimulus": rows * 37.0 % 11, "response": rows * 37.0 % 11, "row": rows} | columns)
    options = {name: name for name in table if name != "row"}
    trials = hb.read_trials(table, period=180, moderator="row", **options)
    trials.neighbours(1)
    return [list(run) for _, run in trials.table.groupby("run").moderator_1]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"trial": [3, 1, 2, 5, 6]}, [[1, 2, 0], [3, 4]]),
        ({"block": list("aabbaa")}, [[0, 1], [2, 3], [4, 5]]),
        ({"block": list("aabbaa"), "trial": [1, 2, 3, 4, 5, 6]}, [[0, 1], [2, 3], [4, 5]]),
        ({"block": list("aabbaa"), "trial": [1, 2, 1, 2, 1, 2]}, [[0, 1], [2, 3], [4, 5]]),
        ({"block": [2, 1, 2, 1], "trial": [1, 1, 0, 0]}, [[3, 1], [2, 0]]),
        ({"participant": list("ababab")}, [[0, 2, 4], [1, 3, 5]]),
        ({"participant": list("aaabbaaa")}, [[0, 1, 2], [5, 6, 7], [3, 4]]),
        ({"response": [0, N, 8, 1]}, [[0, 1, 2, 3]]),
        ({"stimulus": [0, N, 8, 1], "response": [0, N, 8, 1]}, [[0, 2, 3]]),
        ({"stimulus": [0, N, 8, 1], "response": [0, "space", 8, 1]}, [[0, 2, 3]]),
        ({"stimulus": [0, N, 8, 1]}, [[0], [2, 3]]),
        ({"stimulus": [0, N, 8, 1], "response": [0, N, 8, 1], "trial": [1, 2, 3, 4]}, [[0], [2, 3]]),
        ({"stimulus": [0, N, 8, 1], "response": [0, N, 8, 1], "trial": [1, 1, 2, 3]}, [[0, 2, 3]]),
        ({"trial": [1, N, 3, 4]}, [[0], [2, 3]]),
    ],
)
def test_runs(columns, expected):
    assert histories(**columns) == expected


@pytest.mark.parametrize(
    ("trial", "message"),
    [([1, 2, 3, 1, 2, 3], "trial number 1 more than once"), ([2, 4, 6], "never rise by 1")],
)
def test_unusable_trial_numbers(trial, message):
    with pytest.raises(hb.InputError, match=message):
        histories(trial=trial)


def test_several_columns_make_a_block(read, clean):
    table = clean.assign(
        day=(clean.trial - 1) // 60, run=(clean.trial - 1) // 20 % 3, trial=(clean.trial - 1) % 20
    )
    trials = read(table.sample(frac=1, random_state=0), block=["day", "run"])
    np.testing.assert_array_equal(trials.values("response"), clean.resp)
    np.testing.assert_array_equal(trials.neighbours(1) < 0, table.trial == 0)


@given(seed=st.integers(0, 2**32 - 1), restart=st.booleans())
def test_row_order_is_irrelevant_given_trial_numbers(read, inputs, seed, restart):
    table = pd.read_csv(inputs / "rows_removed.csv").eval("block = 3 - trial // 40")
    table = table.eval("trial = trial % 40") if restart else table
    shuffled = table.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(read(shuffled, block="block").table, read(table, block="block").table)
