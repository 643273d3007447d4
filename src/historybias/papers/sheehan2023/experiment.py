"""The paper's experiment, by its own method and by this package's default."""

import pandas as pd
from scipy import stats

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.sheehan2023.studies import AMPLITUDE, ERROR, NEGLIGIBLE, SOURCES, draw_curves, pooled

_LAGS, _SURROGATES, _ALPHA = 7, 1024, 0.05
# What the paper reports for each source: the words, the sign, and the lags.
_REPORTED = {
    "response": ("Response attraction back to lag 6", 1, [1, 2, 3, 4, 5, 6]),
    "stimulus": ("Stimulus repulsion at lags 2, 3, 5 and 6", -1, [2, 3, 5, 6]),
}


def write(draft: Draft, trials: hb.Trials) -> None:
    by_terms = {
        2 * harmonics: hb.analyze(
            trials, _LAGS, "sheehan2023", draft.seed, harmonics=harmonics, bootstrap=_SURROGATES
        )
        for harmonics in (3, 6)
    }
    methods = {"published method": by_terms[12], "default method": hb.analyze(trials, _LAGS, seed=draft.seed)}
    _corrections(draft, trials, by_terms)
    _previous_trial(draft, methods)
    _lags(draft, methods)


def _corrections(draft: Draft, trials: hb.Trials, by_terms: dict[int, hb.HistoryResult]) -> None:
    draft.section(
        "The experiment",
        f"{len(trials.labels('participant'))} participants reported one of two remembered orientations on "
        f"{len(trials):,} trials in all. Each one's stimulus-specific bias is corrected with 6 or with 12 "
        f"terms. The bootstrap fits {_SURROGATES:,} surrogate participants, each 360 trials drawn from "
        "everyone's.",
    )
    bias = draft.panel("data-bias", "Stimulus-specific bias", "Stimulus (deg)", ERROR)
    raw = by_terms[12].stimulus_bias
    bias.add(
        "line", "Raw", raw["stimulus"], raw["before"], raw["before_ci_low"], raw["before_ci_high"], colour=-1
    )
    for colour, (terms, result) in enumerate(by_terms.items(), start=2):
        bias.add("line", f"{terms} terms", raw["stimulus"], result.stimulus_bias["after"], colour=colour)
    uncorrected = hb.analyze(trials, method="sheehan2023", seed=draft.seed, correct="none")
    for order in ("previous", "shuffled"):
        draw_curves(
            draft, f"data-{order}-0", f"{order.capitalize()} trial, uncorrected", uncorrected, order, 9
        )
        for terms, result in by_terms.items():
            draw_curves(
                draft, f"data-{order}-{terms}", f"{order.capitalize()} trial, {terms} terms", result, order, 9
            )
    for terms, result in by_terms.items():
        surrogates = result.bootstrap.query("lag == 1 and order != 'next'")
        labels = surrogates["order"].str.capitalize() + "\n" + surrogates["fit"]
        _draw_spread(
            draft, f"data-bootstrap-{terms}", f"Surrogates, {terms} terms", "", surrogates.assign(x=labels)
        )
    left = {terms: result.stimulus_bias["after"].std() for terms, result in by_terms.items()}
    measure = (
        f"The SD of the bias that they leave, in deg; 6 leave {left[6]:.2f}. Holds if it is the smaller."
    )
    draft.claim("Fig. 7B", "12 terms correct the bias better than 6", measure, left[12], left[12] < left[6])
    spurious = pooled(uncorrected, order="shuffled")["response"]
    measure = f"The independent fit to all trials, for one shuffle, in deg. Holds above {NEGLIGIBLE:g}."
    draft.claim(
        "Fig. 7C", "Before correction, shuffled responses attract", measure, spurious, spurious > NEGLIGIBLE
    )
    _claim_surrogates(draft, by_terms[12].bootstrap)
    shuffled = by_terms[12].controls.query("control == 'shuffled' and source == 'response'").iloc[0]
    draft.claim(
        "Fig. 7C",
        "After correction, shuffled responses do not attract",
        "The joint fit's mean amplitude for one shuffle with 12 terms, in deg. Holds unless its interval "
        "is above 0.",
        shuffled["amplitude"],
        not shuffled["ci_low"] > 0,
    )


def _previous_trial(draft: Draft, methods: dict[str, hb.HistoryResult]) -> None:
    draft.section(
        "The previous trial",
        "Surrogates describe spread, but they are not more people, so every test here takes the real "
        "participants as its sample. The published method uses 12 terms and the joint fit. The default "
        f"method finds: {methods['default method'].verdict}",
    )
    for method, result in methods.items():
        effects = result.effects.query("lag == 1").rename(columns={"source": "name", "amplitude": "estimate"})
        contrast = result.tests.query("lag == 1 and test == 'response - stimulus'")
        table = pd.concat([effects, contrast.rename(columns={"test": "name", "difference": "estimate"})])
        draft.estimates(f"Amplitudes by the {method} (deg)", table)
        claims = {
            "response": "The previous response attracts",
            "response - stimulus": "The previous response attracts more than the stimulus",
        }
        for name, claim in claims.items():
            row = table.set_index("name").loc[name].to_dict()
            measure = f"In deg, with p = {row['p_value']:.2g}. Holds above 0 with p < {_ALPHA}."
            holds = row["estimate"] > 0 and row["p_value"] < _ALPHA
            draft.claim(OURS, f"{claim}, across people ({method})", measure, row["estimate"], holds)


def _lags(draft: Draft, methods: dict[str, hb.HistoryResult]) -> None:
    surviving = {method: _surviving(result) for method, result in methods.items()}
    findings = " ".join(
        f"The {method} finds attraction at {_listed(lags['response'])} and repulsion at "
        f"{_listed(lags['stimulus'])}."
        for method, lags in surviving.items()
    )
    draft.section(
        f"Lags 1 to {_LAGS}",
        "The paper reports attraction to responses back to lag 6, and repulsion from stimuli at lags 2, 3, "
        f"5 and 6. Its test takes the surrogates as the sample. Our own takes the real participants, "
        f"at p < {_ALPHA} with no correction for the number of lags. {findings} Not finding an effect does "
        "not show that it is absent: see the intervals.",
    )
    surrogates = methods["published method"].bootstrap.query("order == 'previous' and fit == 'joint'")
    for method, result in methods.items():
        _draw_lags(draft, method, result.effects)
    _draw_spread(
        draft, "lags-surrogates", "Surrogates", "Lag (trials)", surrogates.assign(x=surrogates["lag"])
    )

    for source, (words, sign, lags) in _REPORTED.items():
        leaning = [
            lag
            for lag in lags
            if _leans(sign * surrogates.query(f"against == '{source}' and lag == {lag}")["amplitude"])
        ]
        found = [("Fig. S5", words, leaning)]
        found += [(OURS, f"{words}, across people ({name})", by[source]) for name, by in surviving.items()]
        for figure, claim, held in found:
            measure = f"The number of those lags that show it ({_listed(held)}). Holds at {len(lags)}."
            draft.claim(figure, claim, measure, len(held), held == lags)


def _leans(amplitudes: "pd.Series[float]") -> bool:
    """The paper's test: whether the surrogates' mean is above 0, were they so many participants."""
    return bool(amplitudes.mean() > 0 and stats.ttest_1samp(amplitudes, 0).pvalue < _ALPHA)


def _claim_surrogates(draft: Draft, surrogates: pd.DataFrame) -> None:
    rows = surrogates.query("lag == 1 and order == 'previous'")
    by = {key: group["amplitude"].reset_index(drop=True) for key, group in rows.groupby(["fit", "against"])}
    stimulus, response = by["independent", "stimulus"], by["independent", "response"]
    test = f"in deg. Holds if a t-test over the surrogates, as in the paper, gives p < {_ALPHA}"
    draft.claim(
        "Fig. 7D",
        "Fitted alone, both sources attract, and the response more",
        f"The response's amplitude minus the stimulus's, {test} for both and for that.",
        (response - stimulus).mean(),
        all(map(_leans, (stimulus, response, response - stimulus))),
    )
    stimulus, response = by["joint", "stimulus"], by["joint", "response"]
    draft.claim(
        "Fig. 7D",
        "Fitted jointly, only the response attracts",
        f"Its amplitude (the stimulus's is {stimulus.mean():.2f}), {test} for it alone.",
        response.mean(),
        _leans(response) and not _leans(stimulus),
    )


def _surviving(result: hb.HistoryResult) -> dict[str, list[int]]:
    """For each source, the reported lags at which these participants show the reported effect."""
    effects = result.effects.set_index(["source", "lag"])
    amplitude, p_value = effects["amplitude"].to_dict(), effects["p_value"].to_dict()
    return {
        source: [lag for lag in lags if sign * amplitude[source, lag] > 0 and p_value[source, lag] < _ALPHA]
        for source, (_, sign, lags) in _REPORTED.items()
    }


def _listed(lags: list[int]) -> str:
    if len(lags) < 2:
        return f"lag {lags[0]}" if lags else "no lag"
    return f"lags {', '.join(map(str, lags[:-1]))} and {lags[-1]}"


def _draw_lags(draft: Draft, method: str, effects: pd.DataFrame) -> None:
    name, caption = f"lags-{method.split()[0]}", "Group amplitudes with 95% intervals."
    panel = draft.panel(name, method.capitalize(), "Lag (trials)", AMPLITUDE, caption, y_limits=(-7, 8))
    for source, colour in SOURCES.items():
        rows = effects[effects["source"] == source]
        interval = rows["ci_low"], rows["ci_high"]
        panel.add("points", source.capitalize(), rows["lag"], rows["amplitude"], *interval, colour=colour)


def _draw_spread(draft: Draft, name: str, title: str, x_label: str, surrogates: pd.DataFrame) -> None:
    caption = "The surrogates' mean and middle half. This is a spread, not a confidence interval."
    panel = draft.panel(name, title, x_label, AMPLITUDE, caption)
    for source, colour in SOURCES.items():
        groups = surrogates[surrogates["against"] == source].groupby("x", sort=False)["amplitude"]
        mean = groups.mean()
        panel.add(
            "points",
            source.capitalize(),
            mean.index,
            mean,
            groups.quantile(0.25),
            groups.quantile(0.75),
            colour=colour,
        )
