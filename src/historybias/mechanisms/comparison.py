"""The models ranked by held-out likelihood, and which mechanisms that leaves standing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from historybias.common.stats import ALPHA, mean_interval
from historybias.fitting.comparison import rank
from historybias.mechanisms.fits import ModelFit


@dataclass(frozen=True)
class Conclusion:
    """What may be said.

    Attributes
    ----------
    sources
        Those that the tests which trust no mechanism have found.
    contenders
        The best form of each mechanism and source that is not reliably beaten, best first. It is empty unless
        the best pulls toward one of the `sources`, and reliably beats no history.
    best
        The simplest form of the leading mechanism that is not reliably beaten by another form of it.
    """

    sources: tuple[str, ...]
    contenders: tuple[ModelFit, ...]
    best: ModelFit

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(fit.model.mechanism.name for fit in self.contenders))

    @property
    def mechanism(self) -> str | None:
        """The one that is named."""
        return self.mechanisms[0] if len(self.mechanisms) == 1 else None


def beats(winner: ModelFit, loser: ModelFit) -> bool:
    """Whether the 95% interval of its held-out advantage, across units, lies above zero."""
    return bool(mean_interval(loser.held_out - winner.held_out).ci_low > 0)


def conclude(fits: Sequence[ModelFit], tests: pd.DataFrame) -> Conclusion:
    """`fits` starts with no history. Likelihoods would take drift for history, so `tests` have a veto."""
    sources = tuple(tests["source"][tests["p_value"] < ALPHA / len(tests)])
    none, ranked = fits[0], sorted(fits[1:], key=lambda fit: fit.held_out.sum())
    # With no sign of its own source, such a model is only a second copy of a shift away from the stimulus.
    ranked = [fit for fit in ranked if fit.model.source in sources or "repulsion" not in fit.model.extras]
    forms: dict[tuple[str, str], list[ModelFit]] = {}
    for fit in ranked:
        forms.setdefault((fit.model.mechanism.name, fit.model.source), []).append(fit)
    own = next((own for (_, source), own in forms.items() if source in sources), next(iter(forms.values())))
    leader, rivals = own[0], [other[0] for other in forms.values() if other is not own]
    best = min((fit for fit in own if not beats(leader, fit)), key=lambda fit: len(fit.model.extras))
    if leader.model.source not in sources or not beats(leader, none) or any(beats(r, leader) for r in rivals):
        return Conclusion(sources, (), best)
    return Conclusion(sources, (leader, *(rival for rival in rivals if not beats(leader, rival))), best)


def comparison_table(fits: Sequence[ModelFit], conclusion: Conclusion) -> pd.DataFrame:
    """The `comparison` table, without its columns on adequacy. Its index is each model's place in `fits`."""
    names, losses = [fit.model.name for fit in fits], np.column_stack([fit.held_out for fit in fits])
    ranked, over_none = rank(names, losses), rank(names, losses, against=names[0])
    table = pd.DataFrame(
        {
            "model": names,
            "mechanism": [fit.model.mechanism.name for fit in fits],
            "source": [fit.model.source for fit in fits],
            "extras": [" + ".join(fit.model.extras) for fit in fits],
            "n_params": [fit.fit.layout.n_params - fits[0].fit.layout.n_params for fit in fits],
            "gain": [fits[0].fit.nll - fit.fit.nll for fit in fits],
            "held_out_gain": 0 - over_none["delta"],
            "gain_ci_low": -over_none["ci_high"],
            "gain_ci_high": -over_none["ci_low"],
            "behind": ranked["delta"],
            "behind_ci_low": ranked["ci_low"],
            "behind_ci_high": ranked["ci_high"],
            "p_value": ranked["p_value"],
            "n_best": ranked["n_best"],
            "contender": [any(fit is other for other in conclusion.contenders) for fit in fits],
            "converged": [fit.fit.converged for fit in fits],
        },
        index=range(len(fits)),
    )
    return table.loc[ranked.index]
