"""The result of fitting choice observers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import pandas as pd

from historybias.choice import verdict
from historybias.choice.curves import Bins
from historybias.choice.estimation import values_in
from historybias.choice.participant import Plan, analyse
from historybias.choice.request import Models, as_given, as_models, as_names, check_values, for_design
from historybias.choice.study import CheckedStudy, prepare
from historybias.choice.tables import gather
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.parallel import run_jobs
from historybias.common.tidy import Row, merged_names
from historybias.fitting.profiles import AT_BOUND, FIXED, NOT_IDENTIFIED
from historybias.observers.choice.models import BUILT_IN, RATES, Estimator, Model
from historybias.observers.choice.observer import ChoiceObserver
from historybias.results import display
from historybias.results.result import Result
from historybias.trials.space import Space
from historybias.trials.table import Trials

MARKS = "* at a bound. (?) not identified: only the interval says anything. = fixed."

_MARKED = {AT_BOUND: "{}*", NOT_IDENTIFIED: "({}?)", FIXED: "={}"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChoiceResult(Result):
    """The push, the observers that were fitted, and the data beside them, in the user's units.

    `experiment` is empty unless the fit is joint. `source` is "data" or a model's name. The push is how far
    estimates move toward the chosen side beyond selection. The raw bias is the error toward that side on
    correct trials. Intervals are 95%. Curves are means across participants; each table `participant_...`
    has the same for each `participant`.

    Attributes
    ----------
    summary, participant_summary
        The `push`, with `push_ci_low`, `push_ci_high`, `push_p_value` and whether the verdict counts it as
        found (`push_found`). The raw `near_bias` at the boundary, the `selection_bias` that no push would
        leave there, and the `crossover` if one is established. `error_rate`, `n_incongruent` and
        `incongruent_share`. With a `given` answer, the `expected_share` had observers judged for themselves,
        and its `expected_from`. A participant's `outlier_range` is the period, or on a linear feature twice
        the farthest estimate.
    pushes, participant_pushes
        The `push` in each `condition`, and over "all". Only those whose `status` is "measured" are averaged.
    contrasts
        For each `factor`, the `second` level's push minus the `first`'s: `difference`, and Holm's `p_value`.
    biases
        The group's `estimate` of each other `bias`, fitted together with the push.
    comparison
        Each `model`'s summed criteria and their `delta_` from the best, which is first; an interval of
        `delta_aic` across participants; for how many it is best (`n_best`) or beats the first (`n_better`);
        whether it is `adequate`, that is, describes the data, and for how many it does (`n_adequate`).
    adequacy
        For each `model` and `check`: the `miss`, its `tolerance` and `p_value`, and where it is `worst`.
    participants
        A row for each `participant` and `model`: `n_trials`, `n_params`, each parameter, `nll`, `aic`, `bic`,
        `cv_nll` and their `delta_` from the participant's best model; the parameters that are `at_bound` and
        `not_identified`; `starts_at_best`, whether the `starts_disagree`, whether it is `adequate`, and
        the checks that it `misses`.
    parameters
        Each `parameter`'s `estimate`, `ci_low`, `ci_high`, bounds and `status`: "measured", "at bound",
        "not identified" or "fixed".
    differences, participant_differences
        Whether a `parameter` differs between experiments or conditions: `chi_square`, `df`, `p_value`.
    psychometric, participant_psychometric
        `p_cw`, the share of clockwise choices, at each `stimulus`.
    bias_curves, participant_bias_curves
        The raw `bias` at each `distance` of the stimulus from the boundary, and what `selection` alone gives.
    crossovers
        Each curve's `near_bias`, at the smallest distance, and the `crossover` at which it falls through
        zero, established or not. The condition "all" is the curve averaged over conditions.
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
    pushes: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_pushes: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    biases: pd.DataFrame = field(default_factory=pd.DataFrame)
    adequacy: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def from_format_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values | {
            "settings": {"feedback": False, "biases": [], "lopsided": False} | values["settings"]
        }

    def observer(
        self,
        participant: object,
        model: str | Estimator | None = None,
        experiment: str | None = None,
        condition: str | None = None,
    ) -> ChoiceObserver:
        """A participant's fitted observer, to predict or simulate with.

        `model` is by default the best. Give your own estimator again, since a result holds no code.
        A joint fit needs the `experiment` whose values to use, and a fit in which more than sigma differs
        between conditions needs the `condition`.
        """
        (found,), known, experiment = self._fitted([self._best if model is None else model], experiment, {})
        one_of("participant", str(participant), known)
        rows, levels = known[str(participant)][found.name], self.settings["levels"]
        if condition is not None or (len(self.summary) == 1 and set(self.settings["differs"]) - {"sigma"}):
            one_of("condition", condition, levels)
        whole = for_design(found, self.settings["biases"], self.settings["lopsided"], 1.0)
        values: dict[str, Any] = values_in(whole, rows, experiment, condition or "")
        sigmas = {level: values_in(whole, rows, experiment, level)["sigma"] for level in levels}
        values["sigma"] = values["sigma"] or {level: sd for level, sd in sigmas.items() if sd}
        if not any(row["parameter"].startswith("guess") for row in rows):
            del values["guess"]
        people = self.participant_summary[self.participant_summary["participant"] == str(participant)]
        spans = dict(zip(people["experiment"], people["outlier_range"], strict=True))
        values["outlier_range"] = spans.get(experiment, max(spans.values()))
        if found.name not in BUILT_IN:
            values["extra"] = {name: values.pop(name) for name in found.parameters}
        terms = values.keys() - {item.name for item in fields(ChoiceObserver)}
        values["stimulus_bias"] = {name: values.pop(name) for name in sorted(terms)}
        kind = found.name if found.name in BUILT_IN else found.estimator
        return ChoiceObserver(kind, feedback=self.settings["feedback"], **values)

    def score(
        self,
        trials: Trials,
        given: bool | None = None,
        model: Models | None = None,
        experiment: str | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> Self:
        """Predict other trials with the fitted observers, matching participants by name and refitting none.

        The result compares the models on those trials and has their curves beside the predicted ones.
        `model` and `experiment` are as in `observer`, but every model is scored by default. `parameters`
        replaces fitted values, as {"lapse": 0} does for a task in which no key can slip.
        """
        settings, changes = self.settings, dict(parameters or {})
        models, known, _ = self._fitted(settings["model"] if model is None else model, experiment, changes)
        if not isinstance(trials, Trials):
            raise InputError("trials must come from read_trials or simulate. Score one experiment at a time.")
        if not trials.space.same_scale(Space.parse(**settings["space"])):
            raise InputError(
                "These trials have another period or scale than the fitted ones. Read them alike."
            )
        barred = {who: "has no fitted observer." for who in trials.labels("participant") if who not in known}
        named = {"": trials}
        study = prepare(named, as_given(given, named), settings["congruent_only"], settings["biases"], barred)
        curves = self.participant_psychometric
        own = curves[~curves["experiment"].isin(self.summary["experiment"][self.summary["given"]])]
        scored = run(study, Plan(models, settings["lopsided"], settings["congruent_only"]), None, known, own)
        scored["settings"] |= {"scored": True, "parameters": changes}
        return type(self)(seed=self.seed, **scored)

    def marked(self, model: str) -> pd.DataFrame:
        """A model's parameters as text, with marks on what was not measured.

        There is a row for each participant, and in a joint fit for each of their experiments.
        """
        cells = defaultdict[tuple[str, str], dict[str, str]](dict)
        rows = self.parameters[self.parameters["model"] == model]
        for row in rows.to_dict("records"):
            size = display.number(row["estimate"], 3 if row["parameter"] in RATES else None)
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
            return {
                "comparison": self.comparison.filter(
                    items=["model", "nll", "delta_aic", "n_best", "adequate"]
                )
            }
        return {"participants": self.marked(self._best)}

    @property
    def _best(self) -> str:
        return str(self.comparison["model"].iloc[0])

    def _fitted(
        self, model: Models, experiment: str | None, changes: Mapping[str, float]
    ) -> tuple[list[Model], dict[str, dict[str, list[Row]]], str]:
        """The models, each participant's rows of parameters for each in one experiment, and its name."""
        if self.parameters.empty:
            raise InputError("This result scores observers that were fitted elsewhere. Use that fit instead.")
        models, names = as_models(model, self.settings["feedback"]), list(self.summary["experiment"])
        as_names("model", [item.name for item in models], self.settings["model"])
        as_names("A name in parameters", changes, list(self.parameters["parameter"].unique()))
        check_values(changes, models)
        if experiment is not None or self.settings["separate"]:
            one_of("experiment", experiment, names)
            names = [str(experiment)]
        people = self.participant_summary["participant"][self.participant_summary["experiment"].isin(names)]
        rows = self.parameters[self.parameters["experiment"].isin(["", *names])]
        known: dict[str, dict[str, list[Row]]] = {who: defaultdict(list) for who in people}
        for row in rows[rows["participant"].isin(people)].to_dict("records"):
            estimate = changes.get(row["parameter"], row["estimate"])
            known[row["participant"]][row["model"]].append(
                {"parameter": row["parameter"], "estimate": estimate, "experiment": ""}
            )
        return models, known, names[0]


def run(
    study: CheckedStudy,
    plan: Plan,
    workers: int | None,
    known: Mapping[str, Mapping[str, list[Row]]] = {},
    own_choices: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """The fields of a result. Observers whose parameters are `known` are scored, and the others fitted."""
    bins = {name: Bins.covering(study.experiment(name).values()) for name in study.sources}
    work = partial(analyse, replace(plan, biases=study.biases, bins=bins))
    jobs = [(mine, known.get(who, {})) for who, mine in study.people.items()]
    outcomes = dict(zip(study.people, run_jobs(work, jobs, "Fitting participants", workers), strict=True))
    tables = gather(study, outcomes, bins, own_choices)
    settings = {"model": [model.name for model in plan.models], "congruent_only": bool(plan.congruent_only)}
    settings |= {"lopsided": plan.lopsided, **study.settings()}
    return tables | {
        "verdict": verdict.verdict(study, tables),
        "notes": verdict.notes(study, tables),
        "settings": settings,
    }
