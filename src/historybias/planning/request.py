"""The options of a power analysis, checked and filled in before any work starts."""

from collections.abc import Sequence
from typing import Any

from historybias.common.errors import InputError
from historybias.common.options import number, one_of, whole_number
from historybias.common.stats import FEWEST_PARTICIPANTS
from historybias.planning import questions
from historybias.planning.experiment import Experiment
from historybias.planning.grid import Cell
from historybias.trials.sheet import MAX_ROWS

_USUAL_RUNS, _USUAL_CHOICE_RUNS, _MOST_RUNS = 400, 100, 1_000_000
_MOST_RUNS_IN_ALL = 4_000_000  # The largest grid, with the usual number in each cell.
USUAL_TARGET = 0.8
_MOST_PARTICIPANTS = 1000
_FEWEST_TRIALS, _MOST_TRIALS, _TRIALS_STEP = 40, 10_000, 10
_PUBLISHED_OPTIONS = ("harmonics", "shape", "correct", "trim")


class Request:
    """What to compute for the `cells`. `power` describes the other arguments."""

    def __init__(
        self,
        cells: Sequence[Cell],
        calculation: str,
        method: str | None,
        options: dict[str, Any],
        alpha: float,
        sample: int,
        experiments: int | None,
        solve: str | None,
        target: float | None,
        test: str | None,
    ) -> None:
        one_of("calculation", calculation, ("simulation", "effect-size"))
        self.cells, self.calculation, self.options = cells, calculation, options
        self.alpha = number("alpha", alpha, 1e-9, 0.5)
        self.solve = solve or (None if target is None else "participants")
        self.target = number("target", USUAL_TARGET if target is None else target, 0.01, 0.999)
        one_of("solve", self.solve, (None, "participants", "trials"))
        self.question: questions.Question
        self._allowed: Sequence[str]
        if cells[0].experiment.of_choice:
            self._about_choice(method)
        elif calculation == "effect-size":
            self._from_effect_size(method, sample, experiments)
        else:
            self._about_history(method)
        for name in options:
            one_of("An option of the analysis", name, self._allowed)
        if experiments is not None:
            self.runs = whole_number("experiments", experiments, 1, _MOST_RUNS)
        if (total := len(cells) * self.runs) > _MOST_RUNS_IN_ALL:
            raise InputError(
                f"{len(cells):,} designs of {self.runs:,} experiments make {total:,}, and the limit is "
                f"{_MOST_RUNS_IN_ALL:,}. Ask for fewer: 10,000 experiments give a power to within 1%."
            )
        self.test = self._main_test(test)

    def sizes(self, experiment: Experiment) -> range:
        """The numbers of participants or trials that a search may try."""
        groups = experiment.groups
        if self.solve == "participants":
            # With fewer, the default analysis speaks only of those tested, which is another question.
            fewest = {"robust": FEWEST_PARTICIPANTS, "sheehan2023": 2}.get(self.method, 1)
            return range(
                fewest, max(min(_MOST_PARTICIPANTS, MAX_ROWS // groups // experiment.trials), fewest) + 1
            )
        most = min(_MOST_TRIALS, MAX_ROWS // groups // experiment.participants)
        if experiment.design.template is not None:
            most = min(most, experiment.design.size(None, None)[1])
        return range(min(_FEWEST_TRIALS, most), most + 1, _TRIALS_STEP)

    def settings(self) -> dict[str, Any]:
        """The request as JSON values. The observer and design are those of the first cell."""
        first = self.cells[0]
        values = {
            name: list(dict.fromkeys(cell.varied[name] for cell in self.cells)) for name in first.varied
        }
        return {
            **{name: first.experiment.settings()[name] for name in ("observer", "design")},
            "vary": values,
            "calculation": self.calculation,
            "method": self.method,
            "analysis": self.options,
            "alpha": None if first.experiment.of_choice else self.alpha,
            "experiments": self.runs,
            "sample": getattr(self.question, "sample", None),
            "test": self.test,
            "solve": self.solve,
            "target": self.target if self.solve else None,
        }

    def _about_history(self, method: str | None) -> None:
        self.method, self.runs = method or "robust", _USUAL_RUNS
        self._allowed = ("by", *_PUBLISHED_OPTIONS)
        self.question = questions.HistoryQuestion(self.method, self.alpha, self.options)

    def _about_choice(self, method: str | None) -> None:
        if method is not None or self.calculation != "simulation":
            raise InputError("method and calculation are for history observers. Leave them out.")
        self.method, self.runs = "summed AIC", _USUAL_CHOICE_RUNS
        self._allowed = ("model", "starts")
        self.question = questions.ChoiceQuestion(self.options)

    def _from_effect_size(self, method: str | None, sample: int, experiments: int | None) -> None:
        if (
            method not in (None, "sheehan2023")
            or experiments is not None
            or self.cells[0].experiment.conditions
        ):
            raise InputError(
                "The effect-size calculation uses the published method on one sample, with no conditions. "
                "Leave out method, experiments and conditions, or simulate whole experiments."
            )
        for cell in self.cells:
            whole_number("participants", cell.experiment.participants, 2)
        self.method, self.runs, self._allowed = "sheehan2023", 1, _PUBLISHED_OPTIONS
        self.question = questions.EffectSizeQuestion(
            whole_number("sample", sample, 3), self.alpha, self.options
        )

    def _main_test(self, test: str | None) -> str:
        offered = [self.question.tests(cell.experiment) for cell in self.cells]
        test = test or self._usual_test()
        one_of("test", test, dict.fromkeys(name for tests in offered for name in tests))
        if self.solve and (test.startswith("wrong") or not all(test in tests for tests in offered)):
            raise InputError(
                f"No design can be solved for the test {test!r}, as an observer has nothing of that kind to "
                "find. Give every observer an effect, or name another test."
            )
        return test

    def _usual_test(self) -> str:
        first = self.cells[0].experiment
        if first.of_choice:
            return questions.TRUE_MODEL
        true = {source for cell in self.cells for source in questions.true_sources(cell.experiment)}
        source = min(true) if len(true) == 1 else "overall"
        if len(first.conditions) > 1:
            return f"{source} contrast"
        if self.calculation == "effect-size":
            return source
        return questions.TRUE_SOURCE if true else questions.WRONG_SOURCE
