"""The report of `fit_history`."""

from functools import partial

from historybias.common import citations
from historybias.common.wording import counted
from historybias.mechanisms.predictions import RANGES, REACH
from historybias.mechanisms.result import MechanismResult
from historybias.mechanisms.verdict import MEANINGS
from historybias.report import style
from historybias.report.lookup import rows, space_of
from historybias.report.mechanisms import figures
from historybias.report.mechanisms.methods import methods
from historybias.report.page import Block, Page, Picture, Section, Table

_ESTIMATE = {"parameter": "Parameter", "value": "Value", "ci_low": "95% CI", "status": "Status"}
_TESTS = {"source": "Source", "p_value": "p", "p_mean": "By the mean", "p_scatter": "With the scatter"}


def page(result: MechanismResult) -> Page:
    source = _main_source(result)
    other = "stimulus" if source == "response" else "response"
    fitted = result.quality[result.quality["n_analysed"] > 0]
    return Page(
        "How the past pulled",
        [
            Section("The mechanisms over the data", _over_the_data(result, source)),
            Section("Comparison", _comparison(result)),
            Section("Parameters", _parameters(result)),
            Section("Conditions", _conditions(result)),
            Section(f"Against the previous {other}", _over_the_data(result, other), folded=True),
            Section(
                "Participants and trials",
                [
                    Table(result.participants),
                    Table(result.quality),
                    Table(result.left_out, "Trials left out"),
                ],
                folded=True,
            ),
        ],
        f"{counted(len(fitted), 'participant')}, {counted(int(fitted['n_analysed'].sum()), 'trial')}",
        methods(result),
        [citations.SHEEHAN_2023],
    )


def plot(result: MechanismResult, target: style.Target) -> None:
    """The mean error and the scatter, against the best model's source."""
    source = _main_source(result)
    for axes, measure in zip(style.panels(target, 2), ("mean", "scatter"), strict=False):
        figures.curve(result, source, measure, axes)


def _main_source(result: MechanismResult) -> str:
    source: str = rows(result.comparison, model=result.best)["source"].iloc[0]
    return source if len(rows(result.curves, against=source)) else "stimulus"


def _over_the_data(result: MechanismResult, source: str) -> list[Block]:
    if rows(result.curves, against=source).empty:
        return []
    curve, distribution = (
        partial(figures.curve, result, source),
        partial(figures.distribution, result, source),
    )
    ranges = [name for name in RANGES if len(rows(result.distributions, against=source, range=name))]
    return [
        "Errors are shown without each participant's stimulus-specific bias. Positive is toward the "
        f"previous {source}. Each line is simulated from the best model of one mechanism, so it has a little "
        "noise of its own.",
        Picture(
            f"mean-{source}",
            "Mean error",
            partial(curve, "mean"),
            f"Points are the data, with 95% intervals. Errors of over {REACH} noise SDs are left out.",
        ),
        Picture(
            f"scatter-{source}",
            "Scatter",
            partial(curve, "scatter"),
            "Scaled to the median noise. A pull on the noisy sample squeezes the errors nearby and spreads "
            "them farther out. A shift does not.",
        ),
        f"The whole distribution of errors follows, by distance from the previous {source}. Beside each is "
        "the same less what no history predicts, which makes the differences easier to see.",
        *(
            Picture(
                f"{kind}-{name}-{source}",
                f"{name.capitalize()}: {title}",
                partial(distribution, name, kind == "excess"),
                left=0.8,
            )
            for name in ranges
            for kind, title in (("errors", "all errors"), ("excess", "the effect of history"))
        ),
    ]


def _comparison(result: MechanismResult) -> list[Block]:
    table = result.comparison
    names = [name for name in MEANINGS if name in set(table["mechanism"])]
    columns = {
        "model": "Model",
        "held_out_gain": "Held-out gain",
        "behind": "Behind the first",
        "behind_ci_low": "95% CI",
        "p_value": "p",
        "adequate": "Adequate",
    }
    checks = ("model", "n_params", "gain", "n_best", "mean_miss", "distribution_miss", "misses")
    return [
        " ".join(f"{name.capitalize()}: {MEANINGS[name]}." for name in names),
        Picture(
            "comparison",
            "How far behind the first",
            partial(figures.comparison, result),
            "A model is reliably worse if its 95% interval does not reach zero.",
            height=0.9 + 0.22 * len(table),
            left=2.1,
        ),
        Table(
            table, "Log-likelihood over that of no history, for data that were left out of the fit", columns
        ),
        "Adequate means only that a model has no large miss at any distance. Where history is weak, a wrong "
        "model passes too, so rank by the gain.",
        Table(table[list(checks)], "Gain on the fitted data, and how far each model misses", folded=True),
        Table(result.tests, "Tests of the source that trust no mechanism. Each needs p below 0.025", _TESTS),
    ]


def _parameters(result: MechanismResult) -> list[Block]:
    space = space_of(result)
    widths = "concentrations, so larger is narrower" if space.circular else "distances"
    doubt = (
        ""
        if result.contenders
        else "No mechanism was established, so these may describe only noise or drift. "
    )
    return [
        f"{doubt}Amplitudes, repulsion and SDs are in {space.difference_unit}. Widths are {widths}. "
        "The last three rows adjust the noise that was measured without history: guess_odds multiplies the "
        "odds of a guess, tail_weight is 0 for normal noise and larger for heavier tails, and noise_scale "
        "multiplies its size.",
        Table(rows(result.parameters, model=result.best), f"The group, under {result.best}", _ESTIMATE),
        Picture(
            "strengths",
            "Each participant's strength",
            partial(figures.strengths, result),
            "The factor on the group's pull, with 95% intervals: 1 is the group, and 0 is no pull.",
        ),
        Table(result.parameters, "Every model", {"model": "Model"} | _ESTIMATE, folded=True),
    ]


def _conditions(result: MechanismResult) -> list[Block]:
    if result.conditions.empty:
        return []
    return [
        Table(
            result.conditions,
            f"Under {result.conditions['model'].iloc[0]}",
            {"factor": "Factor", "level": "Level"} | _ESTIMATE,
        ),
        Table(
            result.contrasts.drop(columns="model", errors="ignore"), "Contrasts, corrected for their number"
        ),
    ]
