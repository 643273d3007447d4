"""The self-consistent observer against its rivals, in every experiment and participant."""

import pandas as pd

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.luu_stocker.figures import COLOURS, NAMES
from historybias.papers.luu_stocker.study import (
    CLEAR_AIC,
    GIVEN,
    OWN_CHOICE,
    READOUT,
    SELF_CONSISTENT,
    UNCONDITIONED,
    FittedExperiments,
    GroupMean,
    Values,
    lead_over,
)


def write(draft: Draft, study: FittedExperiments) -> None:
    own = pd.concat([lead_over(study.fits[number], READOUT) for number in OWN_CHOICE])
    congruent = FittedExperiments.of(draft, study.trials, congruent_only=True, folds=0)
    without = _summed(lead_over(congruent.fits[GIVEN], READOUT))
    draft.section(
        "Model comparison",
        "Each rival's AIC minus the self-consistent observer's: below 0 the rival wins. The read-out fits "
        f"{(own < 0).sum()} of the {len(own)} data sets with an own choice better. The tables repeat the "
        "comparison on held-out trials, and without the incongruent trials, as the 2018 paper treats them. "
        f"Without them the lead over the read-out in Experiment {GIVEN} is {without.value:,.0f} "
        f"({without.interval}). An interval that spans 0 leaves the order open for other people.",
    )
    for rival in (READOUT, UNCONDITIONED):
        for number, fit in study.fits.items():
            _compare(draft, number, fit, rival)
    adequate = study.fits[1].comparison.set_index("model")["adequate"][[SELF_CONSISTENT, READOUT]]
    measure = "How many of the two describe the data, by the checks of `historybias choice`. Holds at 2."
    draft.claim(
        "Fig. 1c-d", "Both explanations can account for Experiment 1", measure, adequate.sum(), adequate.all()
    )
    draft.estimates("Summed AIC above the self-consistent observer's", _leads(study, "aic"))
    draft.estimates("The same for the negative log-likelihood of held-out trials", _leads(study, "cv_nll"))
    draft.estimates("The same for the AIC of congruent trials only", _leads(congruent, "aic"))


def _compare(draft: Draft, number: int, fit: hb.ChoiceResult, rival: str) -> None:
    lead, name = lead_over(fit, rival), NAMES[rival]
    title = f"{name}, Experiment {number}"
    panel = draft.panel(f"aic-{rival}-{number}", title, "Participant", "AIC above self-consistent")
    panel.add("dashed", "A tie", lead.index, 0 * lead, colour=-1)
    panel.add("points", "", lead.index, lead, colour=COLOURS[rival])
    draft.claim(
        "Fig. 2d" if (number, rival) == (GIVEN, READOUT) else OURS,
        f"The self-consistent observer beats the {name.lower()} in Experiment {number}",
        f"Its lead in summed AIC ({_summed(lead).interval}). It leads for {(lead > 0).sum()} of {len(lead)} "
        f"participants. Holds above {CLEAR_AIC} if it leads for most.",
        lead.sum(),
        lead.sum() > CLEAR_AIC and lead.median() > 0,
    )


def _leads(study: FittedExperiments, criterion: str) -> pd.DataFrame:
    rows = []
    for rival in (READOUT, UNCONDITIONED):
        for number, fit in study.fits.items():
            lead = lead_over(fit, rival, criterion)
            rows.append((f"{NAMES[rival]}, Experiment {number}", *_summed(lead)))
    return pd.DataFrame(rows, columns=["name", "estimate", "ci_low", "ci_high"])


def _summed(lead: Values) -> GroupMean:
    return GroupMean.of(lead * len(lead))
