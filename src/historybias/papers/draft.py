"""A reproduction while it is being computed: a paper adds its sections, figures and claims in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from historybias.common.errors import InputError
from historybias.papers.result import Reproduction

Data = TypeVar("Data")
Mark = Literal["line", "dashed", "points", "dots"]

OURS = ""  # in place of a figure, for a test of our own that the paper does not claim

_ESTIMATE = ["section", "table", "name", "estimate", "ci_low", "ci_high", "p_value"]


@dataclass
class Panel:
    """One figure."""

    name: str
    series: list[pd.DataFrame] = field(default_factory=list)

    def add(
        self,
        mark: Mark,
        name: str,
        x: ArrayLike,
        y: ArrayLike,
        low: ArrayLike = np.nan,
        high: ArrayLike = np.nan,
        *,
        colour: int,
    ) -> None:
        """Add a series, with an interval if given. An empty `name` keeps it out of the legend.

        "points" are estimates, set a little apart from other series', and "dots" are small and many. An `x`
        of text is categories. `colour` counts through the palette, and -1 is grey.
        """
        along = np.asarray(x)
        textual = along.dtype.kind in "OUT"
        place = {"x": np.nan, "category": along} if textual else {"x": along.astype(float), "category": ""}
        values = {key: np.asarray(v, dtype=float) for key, v in {"y": y, "low": low, "high": high}.items()}
        keys = {"panel": self.name, "series": len(self.series), "name": name, "mark": mark, "colour": colour}
        self.series.append(pd.DataFrame(keys | place | values))


class Draft:
    """What a paper's `write(draft)` is given. It reads `seed` and `workers`, and adds the rest."""

    def __init__(self, seed: int, folder: str | Path | None, workers: int | None) -> None:
        self.seed, self.workers = seed, workers
        self._folder = folder
        self._notes: list[str] = []
        self._sections: dict[str, str] = {}
        self._claims: list[dict[str, Any]] = []
        self._panels: list[tuple[dict[str, Any], Panel]] = []
        self._estimates: list[pd.DataFrame] = []

    def data(self, load: Callable[[str | Path | None], Data]) -> Data | None:
        """`load(folder)`, or None with a note if no folder was named and the data cannot be had."""
        try:
            return load(self._folder)
        except InputError as error:
            if self._folder is not None:
                raise
            self._notes.append(f"Only the simulated parts were run: {error}")
            return None

    def section(self, title: str, text: str) -> None:
        """Start a section. What follows belongs to it."""
        self._sections[title] = text

    def panel(
        self,
        name: str,
        title: str,
        x_label: str,
        y_label: str,
        caption: str = "",
        *,
        log_x: bool = False,
        y_limits: tuple[float, float] = (np.nan, np.nan),
    ) -> Panel:
        """Start a figure, saved as `<name>.svg`."""
        row = {"panel": name, "section": self._section, "title": title, "caption": caption}
        row |= {"x_label": x_label, "y_label": y_label}
        limits = {"log_x": log_x, "y_low": float(y_limits[0]), "y_high": float(y_limits[1])}
        self._panels.append((row | limits, Panel(name)))
        return self._panels[-1][1]

    def claim(self, figure: str, claim: str, measure: str, value: float, holds: bool | np.bool_) -> None:
        """Record a claim of the paper with its `figure`, what our `value` measures, and whether it holds."""
        row = {"section": self._section, "figure": figure, "claim": claim, "measure": measure}
        self._claims.append(row | {"value": float(value), "holds": bool(holds)})

    def estimates(self, caption: str, table: pd.DataFrame) -> None:
        """Add a table of `name` and `estimate`, and `ci_low`, `ci_high` and `p_value` if it has them."""
        self._estimates.append(table.assign(section=self._section, table=caption).reindex(columns=_ESTIMATE))

    def finish(self, name: str, title: str, methods: str, references: Sequence[str]) -> Reproduction:
        checks = pd.DataFrame(self._claims)
        claims, own = (
            checks[(checks["figure"] == OURS) == ours].reset_index(drop=True) for ours in (False, True)
        )
        return Reproduction(
            verdict=_verdict(claims, own),
            notes=tuple(self._notes),
            settings={"paper": name, "real_data": not self._notes},
            seed=self.seed,
            title=title,
            methods=methods,
            references=tuple(references),
            claims=claims,
            own_tests=own.drop(columns="figure"),
            sections=pd.DataFrame(self._sections.items(), columns=["section", "text"]),
            panels=pd.DataFrame([row for row, _ in self._panels]),
            series=pd.concat([part for _, panel in self._panels for part in panel.series], ignore_index=True),
            estimates=pd.concat(self._estimates or [pd.DataFrame(columns=_ESTIMATE)], ignore_index=True),
        )

    @property
    def _section(self) -> str:
        return next(reversed(self._sections))


def _verdict(claims: pd.DataFrame, own: pd.DataFrame) -> str:
    failed = claims[~claims["holds"]]
    sentences = [f"Of {len(claims)} claims of the paper, {len(claims) - len(failed)} hold in this run."]
    if len(failed):
        named = (
            f'"{claim}" ({figure})' for claim, figure in zip(failed["claim"], failed["figure"], strict=True)
        )
        sentences.append(f"These do not: {'; '.join(named)}.")
    if len(own):
        sentences.append(
            f"Of {len(own)} further tests of our own, which the paper does not claim, {own['holds'].sum()} "
            "pass."
        )
    return " ".join(sentences)
