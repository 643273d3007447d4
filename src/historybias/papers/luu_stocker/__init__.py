"""Luu and Stocker: why does a choice push the estimate that follows it away from the boundary?"""

import historybias as hb
from historybias.common.citations import JAZAYERI_2007, LUU_2016, LUU_2018
from historybias.papers.draft import Draft
from historybias.papers.luu_stocker import comparison, consistency, experiments, explanations, people, priors
from historybias.papers.luu_stocker.study import EXPERIMENTS, FittedExperiments

TITLE = "Luu and Stocker (2016, 2018), reproduced"
METHODS = (
    "Each observer is fitted to each participant's choices and estimates in each experiment by maximum "
    "likelihood, and a group's curve is the mean of its participants'. Unless stated, the fits keep every "
    "trial and allow for motor noise, wrong keys and outliers, so parameters differ from the authors'. "
    "The read-out observer is our trial-level form of Jazayeri and Movshon's idea, not their exact model. "
    "Bias is the error toward the chosen side on correct trials, and either choice is correct for a "
    "stimulus on the boundary. Intervals are 95% t intervals across participants, except that a "
    "parameter's comes from its likelihood. The threshold at which a claim holds is ours, not the paper's. "
    "Figure numbers are those of the preprint, and Ext. Fig. is its Extended Data."
)
REFERENCES = (LUU_2016, LUU_2018, JAZAYERI_2007)


def write(draft: Draft) -> None:
    trials = draft.data(lambda folder: {n: hb.datasets.luu_stocker(n, folder) for n in EXPERIMENTS})
    explanations.mechanisms(draft)
    explanations.predictions(draft)
    explanations.recovery(draft)
    if trials is not None:
        write_experiments(draft, FittedExperiments.of(draft, trials))


def write_experiments(draft: Draft, study: FittedExperiments) -> None:
    experiments.own_choice(draft, study)
    people.noise(draft, study)
    consistency.each_stimulus(draft, study)
    experiments.range_shown(draft, study)
    priors.write(draft, study)
    experiments.answer_given(draft, study)
    people.consistency(draft, study)
    experiments.predicted(draft, study)
    consistency.distributions(draft, study)
    consistency.incongruent(draft, study)
    comparison.write(draft, study)
