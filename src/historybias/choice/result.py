"""The result of fitting choice observers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import pandas as pd

from historybias.choice import scoring
from historybias.choice.models import Estimator
from historybias.choice.observer import ChoiceObserver
from historybias.choice.participant import AT_BOUND, FIXED, NOT_IDENTIFIED, rebuild
from historybias.choice.request import Models, as_models, as_names
from historybias.choice.tables import choices_made
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.tidy import merged_names
from historybias.results import display
from historybias.results.result import Result
from historybias.trials.space import Space
from historybias.trials.table import Trials

MARKS = "* at a bound. (?) not identified: only the interval says anything. = fixed."

_MARKED = {AT_BOUND: "{}*", NOT_IDENTIFIED: "({}?)", FIXED: "={}"}
_RATES = ("lapse", "guess", "outlier")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChoiceResult(Result):
    """Observers fitted to choices and estimates, and the data beside them, in the user's units.

    `experiment` is empty unless the fit is joint. `source` is "data" or a model's name, and `condition` is
    the noise level. Bias is the error toward the chosen side on correct trials. Intervals are 95%. Curves
    are means across participants; each table `participant_...` has the same for each `participant`.

    Attributes
    ----------
    participants
        A row for each `participant` and `model`: `n_trials`, `n_params`, each parameter, `nll`, `aic`, `bic`,
        `cv_nll` and their `delta_` from the participant's best model; the parameters that are `at_bound` and
        `not_identified`; `starts_at_best`, and whether the `starts_disagree`.
    parameters
        Each `parameter`'s `estimate`, `ci_low`, `ci_high`, bounds and `status`: "measured", "at bound",
        "not identified" or "fixed".
    comparison
        Each `model`'s summed criteria and their `delta_` from the best, which is first; an interval of
        `delta_aic` across participants; for how many it is best (`n_best`) or beats the first (`n_better`).
    differences, participant_differences
        Whether a `parameter` differs between experiments: `chi_square`, `df`, `p_value`.
    psychometric, participant_psychometric
        `p_cw`, the share of clockwise choices, at each `stimulus`.
    bias_curves, participant_bias_curves
        The `bias` at each `distance` of the stimulus from the boundary.
    crossovers
        Each curve's `near_bias`, at the smallest distance, and the `crossover` at which it reverses.
        The condition "all" is the curve averaged over noise levels.
    summary, participant_summary
        The data's `near_bias`, `crossover`, `error_rate`, `n_incongruent` and `incongruent_share`. With a
        `given` answer, the `expected_share` had observers judged for themselves, and its `expected_from`.
        A participant's `outlier_range` is the period, or on a linear feature twice the farthest estimate.
    distributions
        The `density` of each `estimate` toward the chosen side, among all trials, if `correct` and if not.
    priors
        Each fitted prior's `density` at each `stimulus`.
    failures, left_out
        The participants who could not be fitted, and the `rows` that were not analysed, with the `reason`.
    """

    kind: ClassVar[str] = "choice"
    headline: ClassVar[str] = "comparison"

    participants: pd.DataFrame
    comparison: pd.DataFrame
    summary: pd.DataFrame
    participant_summary: pd.DataFrame
    psychometric: pd.DataFrame
    participant_psychometric: pd.DataFrame
    bias_curves: pd.DataFrame
    participant_bias_curves: pd.DataFrame
    crossovers: pd.DataFrame
    distributions: pd.DataFrame
    priors: pd.DataFrame
    failures: pd.DataFrame
    left_out: pd.DataFrame
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_differences: pd.DataFrame = field(default_factory=pd.DataFrame)

    def observer(
        self, participant: object, model: str | Estimator | None = None, experiment: str | None = None
    ) -> ChoiceObserver:
        """A participant's fitted observer, to predict or simulate with.

        `model` is by default the best. Give your own estimator again, since a result holds no code.
        A joint fit needs the `experiment` whose values to use.
        """
        observers = self._observers([self._best if model is None else model], experiment)
        one_of("participant", str(participant), observers)
        return next(iter(observers[str(participant)].values()))

    def score(
        self,
        trials: Trials,
        given: bool = False,
        model: Models | None = None,
        experiment: str | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> Self:
        """Predict other trials with the fitted observers, matching participants by name and fitting nothing.

        The result compares the models on those trials and has their curves beside the predicted ones.
        `model` and `experiment` are as in `observer`, but every model is scored by default. `parameters`
        replaces fitted values, as {"lapse": 0} does for a task in which no key can slip.
        """
        observers = self._observers(
            self.settings["model"] if model is None else model, experiment, parameters
        )
        if not isinstance(trials, Trials):
            raise InputError("trials must come from read_trials or simulate. Score one experiment at a time.")
        if not trials.space.same_scale(Space.parse(**self.settings["space"])):
            raise InputError(
                "These trials have another period or scale than the fitted ones. Read them alike."
            )
        curves = choices_made(self.participant_psychometric)
        own = curves[~curves["experiment"].isin(self.summary["experiment"][self.summary["given"]])]
        fields = scoring.score(observers, trials, given, self.settings["congruent_only"], own)
        fields["settings"]["parameters"] = dict(parameters or {})
        return type(self)(seed=self.seed, **fields)

    def marked(self, model: str) -> pd.DataFrame:
        """A model's parameters as text, with marks on what was not measured.

        There is a row for each participant, and in a joint fit for each of their experiments.
        """
        cells = defaultdict[tuple[str, str], dict[str, str]](dict)
        rows = self.parameters[self.parameters["model"] == model]
        for row in rows.to_dict("records"):
            size = display.number(row["estimate"], 3 if row["parameter"] in _RATES else None)
            mark = _MARKED.get(row["status"], "{}")
            cells[row["participant"], row["experiment"]][row["parameter"]] = mark.format(size)
        joint = len(self.summary) > 1
        lines = [
            {"participant": who, "experiment": name} | cells[who, ""] | cells[who, name]
            for who, name in self.participant_summary[["participant", "experiment"]].to_numpy()
        ]
        names = merged_names(
            mine.unique() for _, mine in rows.groupby("participant", sort=False)["parameter"]
        )
        columns = ["participant", *(["experiment"] if joint else []), *names]
        return pd.DataFrame(lines, columns=columns).fillna("")

    def _summary(self) -> tuple[list[pd.DataFrame], list[str]]:
        tables, remarks = super()._summary()
        if self.parameters.empty:
            return tables, remarks
        return tables, [f"The {self._best} observer. {MARKS}", *remarks]

    def _shown(self) -> dict[str, pd.DataFrame]:
        if self.parameters.empty:
            return {"comparison": self.comparison.filter(items=["model", "nll", "delta_aic", "n_best"])}
        return {"participants": self.marked(self._best)}

    @property
    def _best(self) -> str:
        return str(self.comparison["model"].iloc[0])

    def _observers(
        self, model: Models, experiment: str | None, changes: Mapping[str, float] | None = None
    ) -> dict[str, dict[str, ChoiceObserver]]:
        """Each participant's observers by model."""
        if self.parameters.empty:
            raise InputError("This result scores observers that were fitted elsewhere. Use that fit instead.")
        models, changes = as_models(model), changes or {}
        as_names("model", [item.name for item in models], self.settings["model"])
        as_names("A name in parameters", changes, list(self.parameters["parameter"].unique()))
        names = list(self.summary["experiment"])
        if experiment is not None or self.settings["separate"]:
            one_of("experiment", experiment, names)
            names = [str(experiment)]
        people = self.participant_summary[self.participant_summary["experiment"].isin(names)]
        rows = defaultdict[tuple[str, str], list[Any]](list)
        for row in self.parameters.to_dict("records"):
            changed = row | {"estimate": changes.get(row["parameter"], row["estimate"])}
            rows[row["participant"], row["model"]].append(changed)
        levels = self.settings["levels"]
        return {
            who: {one.name: rebuild(one, rows[who, one.name], names[0], levels, span) for one in models}
            for who, span in people[["participant", "outlier_range"]].to_numpy()
        }
