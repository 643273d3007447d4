"""Telling the two sources apart: the joint fit, its power, and sequences that are not independent."""

import numpy as np
import pandas as pd

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.sheehan2023.studies import (
    HARMONICS,
    NEGLIGIBLE,
    PRIORS,
    SOURCES,
    Studies,
    draw_amplitudes,
    pooled,
    true_sources_lead,
)

_REPULSIONS = {0: "no repulsion", 6: "repulsion"}
_SEQUENCES = {"uniform": "Independent", "positive": "Positive", "negative": "Negative"}
_KAPPAS = [2 ** (halves / 2) for halves in range(2, 12)]
_TRIALS = [90, 180, 270, 360]
_TESTS = {
    "stimulus": "stimulus amplitude",
    "response": "response amplitude",
    "difference": "their difference",
}
_ALPHA, _ENOUGH_POWER, _RARELY, _SELDOM = 0.001, 0.8, 0.05, 0.15


def joint_fits(draft: Draft, studies: Studies) -> None:
    draft.section(
        "Independent and joint fits",
        "A response is close to its stimulus, so each curve fitted alone takes credit for the other. The "
        "paper fits their sum. These observers have the biased encoder, and some are also repelled 6 deg "
        "from the previous stimulus. This package's default method stands beside the paper's two.",
    )
    absent = []
    for repulsion, words in _REPULSIONS.items():
        for prior, title in PRIORS.items():
            observer = hb.HistoryObserver(prior, repulsion=repulsion)
            published = studies.published(observer)
            default = hb.analyze(studies.trials(observer), seed=draft.seed)
            amplitudes = {"Independent": pooled(published), "Joint": pooled(published, "joint")}
            amplitudes["Default"] = default.effects.set_index("source")["amplitude"]
            draw_amplitudes(draft, f"fits-{prior}-{repulsion}", f"{title}, {words}", "Fit", amplitudes)
            if prior in SOURCES and not repulsion:
                absent += _absent_source(prior, {"joint fit": published, "default method": default})
    draft.estimates("The source that is not there: the mean amplitude should be 0 deg", pd.DataFrame(absent))
    _claim_true_source_leads(
        draft, studies, "Fig. 6A", "The joint fit gives more to the true source", ["uniform"]
    )
    both = pooled(studies.published(hb.HistoryObserver("response", repulsion=6)), "joint")
    draft.claim(
        "Fig. 6D",
        "The joint fit finds stimulus repulsion beneath response attraction",
        f"The stimulus amplitude, in deg. Holds below -{NEGLIGIBLE:g} if the response's is above "
        f"{NEGLIGIBLE:g}.",
        both["stimulus"],
        both["stimulus"] < -NEGLIGIBLE and both["response"] > NEGLIGIBLE,
    )


def power(draft: Draft) -> None:
    draft.section(
        "Power",
        f"The chance that a t-test on 30 participants' joint fits gives p < {_ALPHA}, by precision and "
        "number of trials. As in the paper it is calculated from an effect size, here that of 60 simulated "
        "participants a point, which leaves the lines a little ragged. A test counts in either direction, "
        "so power for a source that the observer lacks is the chance of naming it wrongly.",
    )
    grid = hb.power(
        hb.HistoryObserver(),
        participants=30,
        trials=_TRIALS,
        seed=draft.seed,
        vary={"repulsion": list(_REPULSIONS), "prior": list(PRIORS), "kappa": _KAPPAS},
        calculation="effect-size",
        sample=60,
        alpha=_ALPHA,
        analysis={"harmonics": HARMONICS},
        workers=draft.workers,
    ).power
    for repulsion, words in _REPULSIONS.items():
        for prior, title in PRIORS.items():
            cells = grid[(grid["repulsion"] == repulsion) & (grid["prior"] == prior)]
            for test, tested in _TESTS.items():
                name = f"power-{prior}-{repulsion}-{test}"
                _draw_power(draft, name, f"{title}, {words}: {tested}", cells[cells["test"] == test])
    _claim_trends(draft, grid)
    _test_power(draft, grid.query("kappa == 8 and trials == 360 and repulsion == 0"))


def _claim_trends(draft: Draft, grid: pd.DataFrame) -> None:
    def mean_power(cells: str) -> float:
        return float(grid.query(cells)["power"].mean())

    apart = "repulsion == 0 and prior != 'none' and test == 'difference'"
    for figure, words, more, less in (
        ("Fig. 6B", "when precision is low", "kappa < 8 and trials == 360", "kappa > 8 and trials == 360"),
        ("Fig. S4", "with more trials", "trials == 360", "trials == 90"),
    ):
        gain = mean_power(f"{apart} and {more}") - mean_power(f"{apart} and {less}")
        measure = f"Mean power for the difference with {more}, minus that with {less}. Holds above 0."
        draft.claim(
            figure, f"The sources are better told apart {words}", measure.replace("==", "="), gain, gain > 0
        )
    absent = "repulsion == 0 and trials == 360 and prior == 'stimulus' and test == "
    joint, alone = mean_power(f"{absent}'response'"), mean_power(f"{absent}'independent response'")
    draft.claim(
        "Fig. 6B",
        "The joint fit finds an absent source less often than the independent fit",
        f"Its mean power for the response under a stimulus prior. The other's is {alone:.2f}. Holds if "
        "lower.",
        joint,
        joint < alone,
    )
    absent = "repulsion == 0 and trials == 360 and prior == 'response' and test == 'stimulus'"
    wrong, noisy = mean_power(absent), mean_power(f"{absent} and kappa <= 8")
    draft.claim(
        "Fig. 6B",
        "Under a response prior, the joint fit almost never finds the stimulus",
        f"Its mean power over all precisions. Up to kappa 8 it is {noisy:.2f}. Holds below {_SELDOM}.",
        wrong,
        wrong < _SELDOM,
    )
    opposed = grid.query("repulsion > 0 and trials == 360 and prior == 'response'")
    by_kappa = opposed.pivot(index="kappa", columns="test", values="power")
    worst = by_kappa.iloc[by_kappa["independent response"].argmin()]
    draft.claim(
        "Fig. 6E",
        "Repulsion can hide response attraction from the independent fit, but not from the joint fit",
        f"The joint fit's power where the other's is least ({worst['independent response']:.2f}, at kappa "
        f"{worst.name:.2g}). Holds above {_ENOUGH_POWER} if the other's is below {_SELDOM}.",
        worst["response"],
        worst["response"] > _ENOUGH_POWER and worst["independent response"] < _SELDOM,
    )


def _test_power(draft: Draft, cells: pd.DataFrame) -> None:
    indexed = cells.set_index(["prior", "test"])
    chance, amplitude = indexed["power"].to_dict(), indexed["amplitude"].to_dict()
    least = min(chance[prior, "difference"] for prior in SOURCES)
    draft.claim(
        OURS,
        "30 participants with 360 trials can tell which source is stronger",
        f"Power for the difference at kappa 8, for the prior where it is less. Holds above {_ENOUGH_POWER}.",
        least,
        least > _ENOUGH_POWER
        and amplitude["stimulus", "difference"] < 0 < amplitude["response", "difference"],
    )
    wrong = max(chance["stimulus", "response"], chance["response", "stimulus"])
    draft.claim(
        OURS,
        "The sources are reliably told apart: an absent one is not found",
        "The chance of finding the absent source in that design, for the prior where "
        f"it is more. Holds below {_RARELY}.",
        wrong,
        wrong < _RARELY,
    )


def autocorrelation(draft: Draft, studies: Studies) -> None:
    draft.section(
        "Autocorrelated sequences",
        "Successive stimuli tend to be alike (positive) or orthogonal (negative). The observers have the "
        "biased encoder, and their errors are corrected.",
    )
    steps = draft.panel(
        "sequences", "The sequences", "Step between stimuli (deg)", "Density (per deg)", y_limits=(0, 0.011)
    )
    for (sequence, name), colour in zip(_SEQUENCES.items(), (-1, 2, 3), strict=True):
        trials = studies.trials(hb.HistoryObserver(), sequence)
        step = trials.space.wrap(trials.table.groupby("run")["stimulus"].diff().dropna())
        density, edges = np.histogram(step, 36, (-90, 90), density=True)
        steps.add("line", name, (edges[1:] + edges[:-1]) / 2, density, colour=colour)
    for prior, title in PRIORS.items():
        amplitudes = {name: _joint(studies, prior, sequence) for sequence, name in _SEQUENCES.items()}
        draw_amplitudes(draft, f"sequences-{prior}", f"{title}, joint fit", "Sequence", amplitudes)
    claim = "With autocorrelated stimuli, the true source still gets more"
    _claim_true_source_leads(draft, studies, "Fig. S2", claim, ["positive", "negative"])


def _joint(studies: Studies, prior: str, sequence: str) -> "pd.Series[float]":
    return pooled(studies.published(hb.HistoryObserver(prior), sequence=sequence), "joint")


def _claim_true_source_leads(
    draft: Draft, studies: Studies, figure: str, claim: str, sequences: list[str]
) -> None:
    fits = [(prior, _joint(studies, prior, sequence)) for prior in SOURCES for sequence in sequences]
    lead = min(true_sources_lead(amplitudes, prior) for prior, amplitudes in fits)
    measure = "The true source's amplitude minus the other's, in deg, where that is least. Holds above 0."
    draft.claim(figure, claim, measure, lead, lead > 0)


def _absent_source(prior: str, results: dict[str, hb.HistoryResult]) -> list[dict[str, object]]:
    (source,) = SOURCES.keys() - {prior}
    rows = []
    for method, result in results.items():
        effect = result.effects.set_index("source").loc[source]
        name = f"{PRIORS[prior]}, {method}: {source}"
        rows.append(
            {"name": name, "estimate": effect["amplitude"], **effect[["ci_low", "ci_high", "p_value"]]}
        )
    return rows


def _draw_power(draft: Draft, name: str, title: str, cells: pd.DataFrame) -> None:
    panel = draft.panel(name, title, "Precision (kappa)", "Power", log_x=True, y_limits=(0, 1.03))
    for trials, colour in zip(_TRIALS, (-1, 4, 2, 0), strict=True):
        line = cells[cells["trials"] == trials]
        panel.add("line", f"{trials} trials", line["kappa"], line["power"], colour=colour)
