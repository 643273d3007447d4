import numpy as np
import pandas as pd
import pytest

from historybias.results import display


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2.9412, "2.94"),
        (-0.012345, "-0.0123"),
        (12345.6, "12,346"),
        (0, "0"),
        (np.nan, "n/a"),
        (np.inf, "inf"),
    ],
)
def test_a_number_has_three_digits(value, text):
    assert display.number(value) == text


def test_a_table_is_rounded_for_reading():
    table = pd.DataFrame(
        {
            "who": ["a\x1b[0m", None, "007"],
            "amplitude": [2.9412, -0.13, np.nan],
            "ci_low": [1.9, -1.0, np.nan],
            "ci_high": [4.0, np.inf, np.nan],
            "p_value": [1e-9, 0.0496, np.nan],
            "n": [6840, 1, 0],
        }
    )
    assert display.readable(table).to_dict("list") == {
        "who": ["a [0m", "", "007"],
        "amplitude": ["2.94", "-0.13", "n/a"],
        "95% CI": ["[1.90, 4.00]", "[-1.00, inf]", "n/a"],
        "p_value": ["<0.001", "0.050", "n/a"],
        "n": ["6,840", "1", "0"],
    }


def test_small_units_keep_their_digits():
    table = pd.DataFrame({"amplitude": [0.00123, -0.00456]})
    assert display.readable(table)["amplitude"].tolist() == ["0.00123", "-0.00456"]
