"""The arguments of `fit_choice`, checked and made uniform."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from historybias.choice.curves import DATA
from historybias.choice.estimation import CONDITION, EXPERIMENT, in_condition
from historybias.choice.study import CheckedStudy
from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.fitting.parameters import Parameter, Range, Setting, as_range
from historybias.observers.choice import biases
from historybias.observers.choice.models import BUILT_IN, MODELS, Estimator, Model, find_model
from historybias.observers.choice.observations import relative
from historybias.trials.table import Trials

Models = str | Estimator | Sequence[str | Estimator]
Names = str | Collection[str]

_LOPSIDED = 1.3  # the ratio of the two sides' ranges
_FINEST = 1 / 500  # of the largest stimulus


def as_models(model: Models, feedback: bool) -> list[Model]:
    every = list(BUILT_IN if feedback else MODELS)
    listed = (
        every if model in ("all", ["all"]) else list(model) if isinstance(model, list | tuple) else [model]
    )
    models = [find_model(item) for item in listed]  # type: ignore[arg-type]
    names = [item.name for item in models]
    if not names or len({*names, DATA}) <= len(names):
        raise InputError(f"model is {names!r}. Give one or more models with different names, none {DATA!r}.")
    if any(item.resamples for item in models) and not feedback:
        raise InputError(
            "The resampling observer needs feedback. Name its column with feedback= (--feedback)."
        )
    return models


def for_design(model: Model, bias_names: Sequence[str], lopsided: bool, reach: float) -> Model:
    """The model with these biases, and with a prior width for each side if the range is `lopsided`."""
    model = replace(model, biases={name: biases.weight(name, reach) for name in bias_names})
    return model.lopsided() if lopsided else model


def as_experiments(trials: Trials | Mapping[str, Trials]) -> dict[str, Trials]:
    """Trials by experiment. A lone experiment has the empty name."""
    named = (
        {str(name): item for name, item in trials.items()} if isinstance(trials, Mapping) else {"": trials}
    )
    if not named or not all(isinstance(item, Trials) for item in named.values()):
        raise InputError("trials must come from read_trials or simulate, or be a dict of such by experiment.")
    if "" in named and len(named) > 1:
        raise InputError("An experiment has an empty name. Give each a name.")
    return named


def as_given(given: bool | Names | None, experiments: Mapping[str, Trials]) -> list[str]:
    """The experiments in which the answer was given."""
    if given is None:
        return [
            name
            for name, one in experiments.items()
            if one.settings.get("given") or "given_answer" in one.table
        ]
    if isinstance(given, bool | np.bool_):
        return list(experiments) if given else []
    if "" in experiments or not isinstance(given, Collection):
        raise InputError(f"given is {given!r}. Give True or False, or in a joint fit the experiments' names.")
    return as_names("given", given, experiments)


def is_lopsided(trials: Trials) -> bool:
    """Whether the stimuli reach much farther on one side of the boundary."""
    stimuli = relative(trials)[0][trials.usable()]
    ends = np.abs(np.nanquantile(stimuli, [0.01, 0.99])) if np.isfinite(stimuli).any() else np.zeros(2)
    return bool(ends.max() > _LOPSIDED * ends.min())


def as_biases(kinds: Names, experiments: Mapping[str, Trials], lopsided: bool) -> list[str]:
    """The parameters of these kinds of bias. A lopsided prior moves the criterion: a side bias."""
    terms = [name for trials in experiments.values() for name in biases.stimulus_terms(trials)]
    known = {
        "side": [biases.SIDE],
        "stimulus": terms,
        "previous-choice": [biases.PREVIOUS_CHOICE],
        "previous-estimate": [biases.PREVIOUS_ESTIMATE],
    }
    asked = as_names("biases", kinds, [*known, "all"]) + ["side"] * lopsided
    wanted = {name for kind, names in known.items() if kind in asked or "all" in asked for name in names}
    return [name for name in biases.NAMES if name in wanted]


def as_names(option: str, names: Names, allowed: Collection[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in listed:
        one_of(option, name, allowed)
    return listed


def as_sharing(
    models: Sequence[Model], shared: Names, differs: Names, study: CheckedStudy
) -> tuple[dict[str, list[str]], list[str], str]:
    """What each parameter varies by; those to test; and whether between experiments or conditions."""
    names = list(dict.fromkeys(name for model in models for name in model.all_parameters))
    tested, joint = as_names("differs", differs, names), len(study.sources) > 1
    if (tested or shared) and not joint and len(study.everything[0].levels) == 1:
        raise InputError(
            "shared and differs need several experiments or conditions. Give a dict of Trials (--joint), or "
            "name a condition."
        )
    common = (
        set(names) - set(tested) if shared in ("all", ["all"]) else set(as_names("shared", shared, names))
    )
    if both := common.intersection(tested):
        raise InputError(f"{min(both)!r} is in both shared and differs. Leave it out of one.")
    if not joint:
        for name, level in product(tested, study.everything[0].levels):
            if level and in_condition(name, level) in names:
                raise InputError(
                    f"{name} in the condition {level!r} would have another parameter's name. Rename that "
                    "condition."
                )
        return {name: [CONDITION] for name in names if name in {"sigma", *tested} - common}, tested, CONDITION
    varies = {name: [EXPERIMENT] * (name not in common) for name in names}
    return varies | {"sigma": [CONDITION, *varies["sigma"]]}, tested, EXPERIMENT


def check_values(values: Mapping[str, float], models: Sequence[Model]) -> None:
    """Refuse a value that its parameter cannot take. A name may end in a condition."""
    known = {name: item for model in models for name, item in model.all_parameters.items()}
    for name, value in values.items():
        kind = max((kind for kind in known if name.startswith(kind)), key=len, default="")
        if not kind:  # a bias, which may be any number
            number(name, value)
        elif number(name, value, *known[kind].possible) == 0 and not _may_vanish(kind, known[kind], models):
            raise InputError(f"{name} is 0. Give a number above zero.")


def _may_vanish(name: str, parameter: Parameter, models: Sequence[Model]) -> bool:
    return not parameter.length or (name == "memory_sd" and not any(model.resamples for model in models))


def as_ranges(
    parameters: Mapping[str, Setting],
    models: Sequence[Model],
    varies: Mapping[str, list[str]],
    study: CheckedStudy,
) -> dict[str, Range]:
    """The lowest and highest value of each parameter that the user named."""
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters is {parameters!r}. Give a dict, such as {{'motor_sd': 2}}.")
    known = {name: (name, item) for model in models for name, item in model.all_parameters.items()}
    settings = study.settings()
    for name in (name for name, labels in varies.items() if CONDITION in labels):
        known |= {in_condition(name, level): known[name] for level in settings["levels"]}
    if not settings["feedback"]:
        del known["ignored"]
    finest = float(f"{_FINEST * max(trials.reach for trials in study.everything):.1g}")
    ranges = {}
    for name, setting in parameters.items():
        one_of("A name in parameters", name, known)
        kind, parameter = known[name]
        lowest = parameter.possible[0] if _may_vanish(kind, parameter, models) else finest
        ranges[name] = as_range(name, setting, lowest, parameter.possible[1])
    return ranges
