"""Each experiment's psychometric and bias curves, and Experiment 3 predicted from Experiment 2."""

import pandas as pd

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.luu_stocker import figures
from historybias.papers.luu_stocker.study import (
    DATA,
    GIVEN,
    READOUT,
    SELF_CONSISTENT,
    FittedExperiments,
    GroupMean,
    Values,
    by_source,
    explained,
    lead_over,
)

_GOOD_FIT, _MUCH_THE_SAME, _NEGLIGIBLE = 80, (80, 125), 0.5
_GROUP = "Points are group means with 95% intervals. Lines are the self-consistent observer's."


def own_choice(draft: Draft, study: FittedExperiments) -> None:
    fit = study.fits[1]
    _section(draft, study, 1, "judged the side and then estimated the orientation")
    bias = _bias(fit)
    near, far = bias.columns[0], bias.columns[-1]
    _claim_above_zero(
        draft, "Fig. 1b", "Estimates are repelled from the boundary", "Bias on the boundary", _near_bias(fit)
    )
    _claim_above_zero(
        draft,
        "Fig. 1b",
        "The bias is larger near the boundary",
        f"Bias at {near:g} minus bias at {far:g} deg",
        (bias[near] - bias[far]).groupby("participant").mean(),
    )
    by_noise = bias[near].unstack("condition")
    least, *_, most = study.trials[1].labels("condition")
    _claim_above_zero(
        draft,
        "Fig. 1b",
        "The bias grows with stimulus noise",
        f"Bias on the boundary at noise {most} minus at noise {least}",
        by_noise[most] - by_noise[least],
    )
    _claim_fit(draft, study, 1)
    _each_participant(draft, fit, 1)


def range_shown(draft: Draft, study: FittedExperiments) -> None:
    _section(draft, study, 2, "did the same task with the range of the stimuli shown")
    _claim_fit(draft, study, 2)
    _each_participant(draft, study.fits[2], 2)


def answer_given(draft: Draft, study: FittedExperiments) -> None:
    fit, trials = study.fits[GIVEN], study.trials[GIVEN]
    wrong = 1 - trials.values(trials.moderators["colour_correct"]).mean()
    task = f"were told the side beforehand and recalled a colour instead ({wrong:.2%} wrongly)"
    _section(draft, study, GIVEN, task)
    given, own = _near_bias(fit), _near_bias(study.fits[2])
    _claim_above_zero(draft, "Fig. 2d", "A given answer repels estimates too", "Bias on the boundary", given)
    pushes = {n: study.fits[n].participant_summary.set_index("participant")["push"] for n in (2, GIVEN)}
    ratio, (low, high) = 100 * pushes[GIVEN].mean() / pushes[2].mean(), _MUCH_THE_SAME
    difference = GroupMean.of(pushes[GIVEN] - pushes[2])
    draft.claim(
        "Fig. 2d",
        "The bias is much the same as in Experiment 2",
        f"The push, which is free of selection, as a percentage of that one: {pushes[GIVEN].mean():.1f} "
        f"against {pushes[2].mean():.1f} deg (difference: {difference.interval}). "
        "For the raw bias, which only an own choice inflates by selection, it is "
        f"{100 * given.mean() / own.mean():.0f}. Holds from {low} to {high}.",
        ratio,
        low <= ratio <= high,
    )
    _claim_fit(draft, study, GIVEN)
    _each_participant(draft, fit, GIVEN)


def predicted(draft: Draft, study: FittedExperiments) -> None:
    prediction = study.prediction
    with_lapses = study.fits[2].score(study.trials[GIVEN], given=True, model=SELF_CONSISTENT)
    draft.section(
        "Experiment 3 predicted from 2",
        "The same people did both, so each one's observer from Experiment 2 predicts Experiment 3 with "
        "nothing refitted. Its lapse rate is set to 0, because nobody keys a side here. If lapses are kept, "
        f"as acting on the opposite answer, it explains {explained(with_lapses.bias_curves, 'bias'):.0f}% "
        f"of the variance and overshoots by {_overshoot(with_lapses).value:.1f} deg.",
    )
    figures.bias(draft, "from-2-bias", "Predicted bias", prediction.bias_curves, _GROUP)
    figures.bias_by_observer(draft, "from-2-observers", prediction)
    for who, rows in prediction.participant_bias_curves.groupby("participant", sort=False):
        figures.bias(draft, f"from-2-bias-{who}", f"Participant {who}, predicted", rows)
    shape, overshoot = explained(prediction.bias_curves, "bias"), _overshoot(prediction)
    draft.claim(
        OURS,
        "Experiment 2 predicts the shape of Experiment 3's bias",
        f"The percentage of variance explained in the group's curves. Holds above {_GOOD_FIT}.",
        shape,
        shape > _GOOD_FIT,
    )
    draft.claim(
        OURS,
        "Experiment 2 predicts the size of Experiment 3's bias",
        f"The mean overshoot, in deg ({overshoot.interval}). Holds within {_NEGLIGIBLE} of 0.",
        overshoot.value,
        abs(overshoot.value) < _NEGLIGIBLE,
    )
    lead = lead_over(prediction, READOUT, "nll")
    draft.claim(
        OURS,
        "The self-consistent observer predicts it better than the read-out",
        f"Its lead in summed log-likelihood. It leads for {(lead > 0).sum()} of {len(lead)} participants. "
        "Holds above 0 if it leads for most.",
        lead.sum(),
        lead.sum() > 0 and lead.median() > 0,
    )


def _section(draft: Draft, study: FittedExperiments, number: int, task: str) -> None:
    fit, trials = study.fits[number], study.trials[number]
    draft.section(
        f"Experiment {number}",
        f"On {len(trials):,} trials in all, {len(trials.labels('participant'))} participants {task}. The "
        f"bias on the boundary is {_near_bias(fit).mean():.1f} deg. Selection alone would give "
        f"{fit.summary['selection_bias'].item():z.1f}, and the push beyond it is "
        f"{fit.summary['push'].item():.1f} deg.",
    )
    if number != GIVEN:
        figures.psychometric(draft, f"exp{number}-choices", "Choices", fit.psychometric, _GROUP)
    figures.bias(draft, f"exp{number}-bias", "Bias", fit.bias_curves, _GROUP)
    figures.bias_by_observer(draft, f"exp{number}-observers", fit)
    near = fit.bias_curves.query("source == @DATA and distance == 0")
    table = near.assign(name="Noise " + near["condition"], estimate=near["bias"])
    draft.estimates("Bias on the boundary (deg)", table)


def _each_participant(draft: Draft, fit: hb.ChoiceResult, number: int) -> None:
    draft.section(
        f"Experiment {number}, each participant",
        "Points are the data, and lines are the participant's self-consistent observer.",
    )
    for who, rows in fit.participant_bias_curves.groupby("participant", sort=False):
        if number != GIVEN:
            choices = fit.participant_psychometric[fit.participant_psychometric["participant"] == who]
            figures.psychometric(draft, f"exp{number}-choices-{who}", f"Participant {who}, choices", choices)
        figures.bias(draft, f"exp{number}-bias-{who}", f"Participant {who}, bias", rows)


def _claim_above_zero(draft: Draft, figure: str, claim: str, measure: str, values: Values) -> None:
    mean = GroupMean.of(values)
    draft.claim(
        figure,
        claim,
        f"{measure}, in deg ({mean.interval}). Holds if the interval is above 0.",
        mean.value,
        mean.low > 0,
    )


def _claim_fit(draft: Draft, study: FittedExperiments, number: int) -> None:
    fit = study.fits[number]
    bias, choices = explained(fit.bias_curves, "bias"), explained(fit.psychometric, "p_cw")
    also = "" if number == GIVEN else f" (in its psychometric curves, {choices:.1f})"
    draft.claim(
        "Ext. Fig. 1" if number == 1 else "Ext. Fig. 3",
        f"The self-consistent observer follows Experiment {number}'s curves",
        f"The percentage of variance explained in the group's bias curves{also}. Holds above {_GOOD_FIT}.",
        bias,
        min(bias, choices) > _GOOD_FIT,
    )


def _bias(fit: hb.ChoiceResult, source: str = DATA) -> pd.DataFrame:
    """A row for each participant and noise level, and a column for each distance."""
    return by_source(fit.participant_bias_curves, "bias")[source].unstack("distance")


def _near_bias(fit: hb.ChoiceResult, source: str = DATA) -> Values:
    """Each participant's bias on the boundary, averaged over noise levels."""
    return _bias(fit, source).iloc[:, 0].groupby("participant").mean()


def _overshoot(prediction: hb.ChoiceResult) -> GroupMean:
    excess = _bias(prediction, SELF_CONSISTENT) - _bias(prediction)
    return GroupMean.of(excess.mean(axis=1).groupby("participant").mean())
