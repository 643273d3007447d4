"""Does showing the stimulus range narrow the prior? Experiment 1 against Experiment 2."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.luu_stocker.figures import BIAS, DISTANCE, STIMULUS
from historybias.papers.luu_stocker.study import (
    ALPHA,
    DATA,
    OWN_CHOICE,
    SELF_CONSISTENT,
    FittedExperiments,
    Values,
    crossovers,
    fitted_widths,
)


def write(draft: Draft, study: FittedExperiments) -> None:
    draft.section(
        "Priors and crossover",
        "Showing the range should narrow the prior, and so make the bias reverse nearer the boundary. "
        "Experiments 1 and 2 mostly had different participants, so each difference is given for the groups, "
        "then tested with the people who did only one as the sample. Whoever did both is tested alone.",
    )
    fits = {number: study.fits[number] for number in OWN_CHOICE}
    _crossovers(draft, fits)
    for colour, (number, fit) in enumerate(fits.items()):
        _draw_priors(draft, number, fit, colour)
    _widths(draft, fits)
    _within_participants(draft, study)


def _crossovers(draft: Draft, fits: Mapping[int, hb.ChoiceResult]) -> None:
    caption = "Averaged over noise levels. Points are the data, and lines the self-consistent observer's."
    curves = draft.panel("crossover", "The groups' bias", DISTANCE, BIAS, caption)
    people = {number: crossovers(fit) for number, fit in fits.items()}
    caption = "Where each curve falls through zero, which is noisy if it is flat there. No point means never."
    each = draft.panel("crossovers", "Where the bias reverses", "Participant", "Crossover (deg)", caption)
    for colour, (number, fit) in enumerate(fits.items()):
        mean = fit.bias_curves.pivot_table("bias", "distance", "source")
        curves.add("line", "", mean.index, mean[SELF_CONSISTENT], colour=colour)
        curves.add("points", f"Experiment {number}", mean.index, mean[DATA], colour=colour)
        each.add("points", f"Experiment {number}", people[number].index, people[number], colour=colour)
    groups = (fit.crossovers.query("source == 'data' and condition == 'all'") for fit in fits.values())
    first, second = (group["crossover"].fillna(np.inf).item() for group in groups)
    draft.claim(
        "Fig. 2b",
        "With the range shown, the bias reverses sooner (group curves)",
        f"Experiment 1's crossover ({first:.1f} deg) minus Experiment 2's ({second:.1f}). Holds above 0.",
        first - second,
        first > second,
    )
    # A bias that never reverses ranks beyond every one that does.
    _claim_ranks(draft, "the bias reverses sooner", people[1].fillna(np.inf), people[2].fillna(np.inf))


def _widths(draft: Draft, fits: Mapping[int, hb.ChoiceResult]) -> None:
    caption = (
        "With 95% intervals. A width that was not measured has only its interval, and counts by its rank."
    )
    each = draft.panel("widths", "The prior's width", "Participant", "Width (deg)", caption)
    widths, tables = {}, []
    for colour, (number, fit) in enumerate(fits.items()):
        rows = fitted_widths(fit)
        widths[number], measured = rows["estimate"], rows["status"] == "measured"
        shown = rows["estimate"].where(measured)
        each.add(
            "points",
            f"Experiment {number}",
            rows.index,
            shown,
            rows["ci_low"],
            rows["ci_high"],
            colour=colour,
        )
        marks = (" (" + rows["status"] + ")").mask(measured, "")
        tables.append(
            rows.assign(name=f"Experiment {number}, participant " + rows.index + marks, estimate=shown)
        )
    draft.estimates("The prior's width (deg)", pd.concat(tables))
    first, second = widths[1].median(), widths[2].median()
    draft.claim(
        "Ext. Fig. 3",
        "With the range shown, the prior is narrower (group medians)",
        f"Experiment 1's width ({first:.1f} deg) minus Experiment 2's ({second:.1f}). Holds above 0.",
        first - second,
        first > second,
    )
    _claim_ranks(draft, "the prior is narrower", widths[1], widths[2])


def _draw_priors(draft: Draft, number: int, fit: hb.ChoiceResult, colour: int) -> None:
    caption = "A line for each participant whose width is measured. The taper trades against the width."
    panel = draft.panel(
        f"priors-{number}",
        f"Priors, Experiment {number}",
        STIMULUS,
        "Density (per deg)",
        caption,
        y_limits=(0, 0.036),
    )
    # The same baseline puts both experiments on one scale.
    panel.add("line", "", [-80, 80], [0, 0], colour=-1)
    for who in fitted_widths(fit).query("status == 'measured'").index:
        prior = fit.priors[(fit.priors["model"] == SELF_CONSISTENT) & (fit.priors["participant"] == who)]
        panel.add("line", "", prior["stimulus"], prior["density"], colour=colour)


def _claim_ranks(draft: Draft, words: str, first: Values, second: Values) -> None:
    both = first.index.intersection(second.index)
    first, second = first.drop(both), second.drop(both)
    test = stats.mannwhitneyu(first, second)
    share = 100 * test.statistic / (len(first) * len(second))
    draft.claim(
        OURS,
        f"With the range shown, {words} (between people)",
        f"The percentage of pairs, one person from each experiment, that differ that way. Mann-Whitney p = "
        f"{test.pvalue:.2g} for {len(first)} against {len(second)}. Holds above 50 with p < {ALPHA}.",
        share,
        share > 50 and test.pvalue < ALPHA,
    )


def _within_participants(draft: Draft, study: FittedExperiments) -> None:
    experiments = {str(number): study.trials[number] for number in OWN_CHOICE}
    joint = hb.fit_choice(experiments, seed=draft.seed, differs="prior_width", workers=draft.workers)
    width = fitted_widths(joint).set_index("experiment", append=True)["estimate"].to_dict()
    for test in joint.participant_differences.to_dict("records"):
        who, p_value = test["participant"], test["p_value"]
        change = width[who, "1"] - width[who, "2"]
        draft.claim(
            OURS,
            f"With the range shown, the prior is narrower (within participant {who})",
            f"By how much, in deg. Likelihood-ratio p = {p_value:.2g}. Holds above 0 with p < {ALPHA}.",
            change,
            change > 0 and p_value < ALPHA,
        )
