"""Sheehan and Serences (2023): is serial dependence toward the previous stimulus or the previous response?"""

import historybias as hb
from historybias.common.citations import SHEEHAN_2023
from historybias.papers.draft import Draft
from historybias.papers.sheehan2023 import artefacts, experiment, likelihoods, observers, separation
from historybias.papers.sheehan2023.studies import Studies

TITLE = "Sheehan and Serences (2023), reproduced"
METHODS = (
    "The analyses follow the paper, and the authors' published code only for constants that the paper "
    "omits. That code wraps residuals in degrees as if they were radians, runs history across "
    "participants, pads first trials with zeros, shuffles with replacement, and stops at the first optimum "
    "that it finds. Here residuals are plain differences, history stays within a participant, a trial with "
    "no neighbour is left out, a shuffle is a permutation within participant, and each fit is the global "
    "optimum within the bounds. So amplitudes differ from those that the code gives."
)
REFERENCES = (SHEEHAN_2023,)


def write(draft: Draft) -> None:
    trials = draft.data(hb.datasets.sheehan2023)
    studies = Studies(draft.seed)
    observers.encoders_and_prior(draft, studies)
    observers.bias_curves(draft, studies)
    artefacts.next_trial(draft, studies)
    artefacts.cardinal(draft, studies)
    separation.joint_fits(draft, studies)
    separation.power(draft)
    separation.autocorrelation(draft, studies)
    if trials is not None:
        experiment.write(draft, trials)
        likelihoods.write(draft, trials)
