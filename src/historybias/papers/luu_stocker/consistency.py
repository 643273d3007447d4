"""Do estimates stay on the chosen side? Their distributions, and the trials on which they do not."""

import numpy as np
import pandas as pd

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.luu_stocker.figures import DISTANCE, STIMULUS, noise_levels
from historybias.papers.luu_stocker.study import DATA, GIVEN, OWN_CHOICE, SELF_CONSISTENT, FittedExperiments

_RARE_PERCENT, _MOST, _SAME_MAGNITUDE = 10, 80, 3
_FEWEST_DRAWN = 60
_EDGES = np.arange(-45.0, 52, 3)
_INCONGRUENT = "Incongruent trials (%)"


def distributions(draft: Draft, study: FittedExperiments) -> None:
    draft.section(
        "Correct and incorrect trials",
        "Everyone's estimates, counted toward the chosen side. Points are the data and lines are the "
        "self-consistent observer's. Each area is a share of all trials at that noise level. After a wrong "
        "choice the stimulus is below 0, so estimates above 0 follow the choice and not the stimulus. A "
        "given answer is never wrong.",
    )
    for number in OWN_CHOICE:
        _draw_distribution(draft, number, study.fits[number], correct=True)
        _draw_distribution(draft, number, study.fits[number], correct=False)
        errors = _sides(study.trials[number]).query("wrong")
        following = 100 * (1 - errors["incongruent"])
        people = following.groupby(errors["participant"], observed=True).mean()
        draft.claim(
            OURS,
            f"After a wrong choice, estimates follow the choice (Experiment {number})",
            f"The percentage of {len(errors):,} wrong choices. By participant it is {people.min():.0f} to "
            f"{people.max():.0f}. Holds above 50.",
            following.mean(),
            following.mean() > 50,
        )
    _draw_distribution(draft, GIVEN, study.fits[GIVEN], correct=True)


def each_stimulus(draft: Draft, study: FittedExperiments) -> None:
    draft.section(
        "Experiment 1, each stimulus",
        "Everyone's estimates of each stimulus, mirrored so that it is clockwise. Points are the data and "
        "lines are the mean of the participants' self-consistent observers. Each area is a share of that "
        f"stimulus's trials at that noise level. Errors are drawn where there are at least {_FEWEST_DRAWN}.",
    )
    fit, trials = study.fits[1], _sides(study.trials[1])
    turn = np.where(trials["stimulus"] < 0, -1, 1)
    trials = trials.assign(stimulus=turn * trials["stimulus"], estimate=turn * trials["response"])
    stimuli, centres = np.unique(trials["stimulus"]), (_EDGES[1:] + _EDGES[:-1]) / 2
    each = [
        fit.observer(who, SELF_CONSISTENT).density(stimuli, centres)
        for who in fit.participant_summary["participant"]
    ]
    predicted = pd.concat(each).groupby(["correct", "stimulus", "condition", "estimate"])[
        "density"
    ].sum() / len(each)
    for correct, kind in {True: "correct", False: "incorrect"}.items():
        pairs = []
        for stimulus, shown in trials.groupby("stimulus"):
            if (shown["wrong"] != correct).sum() >= _FEWEST_DRAWN:
                title = f"{stimulus:g} deg, {kind}"
                panel = draft.panel(
                    f"stimulus-{stimulus:g}-{kind}", title, "Estimate (deg)", "Density (per deg)"
                )
                for colour, level in enumerate(study.trials[1].labels("condition")):
                    mine = shown[shown["condition"] == level]
                    counts, _ = np.histogram(mine["estimate"][mine["wrong"] != correct], _EDGES)
                    pairs.append([counts / len(mine) / np.diff(_EDGES), predicted[correct, stimulus, level]])
                    panel.add("dots", "", centres, pairs[-1][0], colour=colour)
                    panel.add("line", f"Noise {level}", centres, pairs[-1][1], colour=colour)
        seen, expected = np.concatenate(pairs, axis=1)
        share = 100 - 100 * np.mean((seen - expected) ** 2) / seen.var()
        draft.claim(
            "Ext. Fig. 2",
            f"The self-consistent observer fits each stimulus's {kind} trials",
            f"The percentage of variance explained in the histograms drawn. Holds above {_MOST}.",
            share,
            share > _MOST,
        )


def incongruent(draft: Draft, study: FittedExperiments) -> None:
    sides = {number: _sides(trials) for number, trials in study.trials.items()}
    counts = ", ".join(f"{rows['incongruent'].sum():,} in Experiment {n}" for n, rows in sides.items())
    # On the boundary, half of the answers would be contradicted.
    astray = (1 - np.sign(sides[2]["stimulus"] * sides[2]["response"])).mean() / 2
    draft.section(
        "Incongruent trials",
        f"An estimate is incongruent if it lies on the other side from the choice: {counts}. A wrong key "
        "would give one anywhere, with the estimate near the stimulus. Motor noise would give one only near "
        "the boundary. Had participants ignored the given answer and judged for themselves, they would "
        "contradict it as often as they chose wrongly in Experiment 2. That counts their wrong keys; going "
        f"by the side of their estimates there, it would be {astray:.1%} of trials.",
    )
    panel = draft.panel("incongruent", "By distance", DISTANCE, _INCONGRUENT)
    for colour, (number, rows) in enumerate(sides.items()):
        percent = 100 * rows["incongruent"].groupby(rows["stimulus"].abs()).mean()
        panel.add("line", f"Experiment {number}", percent.index, percent, colour=colour)
    most = max(100 * rows["incongruent"].mean() for rows in sides.values())
    draft.claim(
        OURS,
        "Estimates rarely contradict the choice",
        f"The percentage of trials, in the experiment with the most. Holds below {_RARE_PERCENT}.",
        most,
        most < _RARE_PERCENT,
    )
    _wrong_keys(draft, pd.concat([sides[number] for number in OWN_CHOICE]).query("incongruent"))
    _given_answer(draft, study.prediction)
    _colour_errors(draft, study)


def _sides(trials: hb.Trials) -> pd.DataFrame:
    """The trials, with whether the choice is `wrong` and whether the estimate is `incongruent` with it."""
    table = trials.table
    return table.assign(
        wrong=table["choice"] * table["stimulus"] < 0, incongruent=table["choice"] * table["response"] < 0
    )


def _draw_distribution(draft: Draft, number: int, fit: hb.ChoiceResult, correct: bool) -> None:
    kind = "correct" if correct else "incorrect"
    x_label = "Estimate toward the chosen side (deg)"
    panel = draft.panel(f"exp{number}-{kind}", f"Experiment {number}, {kind}", x_label, "Density (per deg)")
    for name, rows, colour in noise_levels(fit.distributions[fit.distributions["correct"] == correct]):
        density = rows.pivot(index="estimate", columns="source", values="density")
        panel.add("dots", "", density.index, density[DATA], colour=colour)
        panel.add("line", name, density.index, density[SELF_CONSISTENT], colour=colour)


def _wrong_keys(draft: Draft, trials: pd.DataFrame) -> None:
    caption = "Each incongruent trial of Experiments 1 and 2. On the dashed line the estimate is exact."
    panel = draft.panel("incongruent-estimates", "Their estimates", STIMULUS, "Estimate (deg)", caption)
    panel.add("dots", "", trials["stimulus"], trials["response"], colour=0)
    ends = [trials["stimulus"].min(), trials["stimulus"].max()]
    panel.add("dashed", "", ends, ends, colour=-1)
    wrong = trials.query("stimulus != 0")["wrong"]
    draft.claim(
        OURS,
        "Incongruent trials look like wrong keys",
        f"Of {len(wrong):,} off the boundary in Experiments 1 and 2, the percentage whose estimate is on the "
        "right side and whose choice is not. Holds above 50.",
        100 * wrong.mean(),
        wrong.mean() > 0.5,
    )


def _given_answer(draft: Draft, prediction: hb.ChoiceResult) -> None:
    people = prediction.participant_summary.set_index("participant")
    seen, expected = 100 * people["incongruent_share"], 100 * people["expected_share"]
    panel = draft.panel("incongruent-given", f"Experiment {GIVEN}", "Participant", _INCONGRUENT)
    panel.add("points", "Observed", people.index, seen, colour=2)
    panel.add("points", "Had they judged alone", people.index, expected, colour=-1)
    draft.claim(
        "Fig. 2e",
        "Participants act on the given answer, not on their own judgement",
        f"The percentage of estimates that contradict it. Their own judgement would give "
        f"{expected.mean():.1f}. Holds if it is the lower of the two for every participant.",
        seen.mean(),
        (seen < expected).all(),
    )


def _colour_errors(draft: Draft, study: FittedExperiments) -> None:
    told = study.trials[GIVEN]
    percent = {
        f"Incongruent,\nExp. {n}": 100 * study.fits[n].summary["incongruent_share"].item() for n in (2, GIVEN)
    }
    percent["Colour\nerrors"] = colour = 100 - 100 * told.values(told.moderators["colour_correct"]).mean()
    own, given, _ = rates = list(percent.values())
    percent["Judging\nalone"] = 100 * study.prediction.summary["expected_share"].item()
    panel = draft.panel(
        "colour-errors",
        "Beside errors of memory",
        "",
        "Trials (%)",
        y_limits=(0, 1.1 * max(percent.values())),
    )
    panel.add("points", "", list(percent), list(percent.values()), colour=0)
    spread = max(rates) / max(min(rates), 1e-9)
    draft.claim(
        "Fig. 2e",
        "Incongruent trials are about as common in Experiments 2 and 3 as colour errors",
        f"The largest of the three rates ({own:.1f}%, {given:.1f}% and {colour:.1f}%) over the smallest. "
        f"Holds below {_SAME_MAGNITUDE}, which is half an order of magnitude.",
        spread,
        spread < _SAME_MAGNITUDE,
    )
