"""The sentences of a methods paragraph on which trials were left out, and why."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from historybias.common.wording import counted

_BY_WHERE = "not selected by where"


def sentences(settings: Mapping[str, Any], left_out: pd.DataFrame) -> list[str]:
    """Each of the user's criteria with its count, then the other rows of a result's `left_out`."""
    criteria = settings.get("data", {}).get("criteria", [])
    said = []
    if criteria:
        kept = [f"{part['text']} ({counted(part['removed'], 'trial')} removed)" for part in criteria]
        said.append(f"We kept the trials that met {', and then '.join(kept)}.")
    if on_outcome := [part["text"] for part in criteria if part["on_outcome"] and part["removed"]]:
        said.append(
            f"Selecting by {' and '.join(on_outcome)} selects on the outcome, which can shrink a bias."
        )
    reasons = [
        f"{reason}, {counted(rows, 'trial')}"
        for reason, rows in left_out[["reason", "rows"]].to_numpy()
        if not (criteria and reason == _BY_WHERE)
    ]
    subject = "Others" if criteria else "Trials"
    return [*said, f"{subject} were left out as follows: {'; '.join(reasons)}."] if reasons else said
