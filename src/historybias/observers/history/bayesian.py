"""The Bayesian observer of Sheehan and Serences (2023)."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from scipy.special import i0e

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.stats import or_zero
from historybias.observers.history.mechanisms import BUILT_IN, Axis
from historybias.observers.history.model import SOURCES, HistoryModel, Situation, distances_to, errors_of
from historybias.observers.history.recurrence import in_time_order
from historybias.observers.history.session import Session
from historybias.observers.history.tables import PeakTable, von_mises_noise
from historybias.observers.history.traits import ANY_SIZE, Observer
from historybias.observers.shapes import dovm
from historybias.trials.table import Trials

_CONCENTRATION = 1.5


@dataclass(frozen=True)
class HistoryObserver(Observer):
    """The Bayesian observer of Sheehan and Serences (2023), for a circular feature.

    It reports the peak of its posterior: `fit_history` fits it as "bayesian-peak", and its near twin
    as "bayesian". It has the paper's biased encoder. For the uniform one, set `cardinal_bias` and
    `oblique_effect` to 0. See `Observer` for those, guesses, and differences between participants.

    Attributes
    ----------
    prior
        What the prior is centred on: "none", the previous "stimulus", or the previous "response".
    kappa
        Precision. The encoder's mean concentration and the prior's are both `1.5 * kappa`.
        `noise_spread` moves only the encoder's, so noisier participants lean more on the prior.
    p_stable
        The prior's weight on the previous trial. The rest is uniform.
    repulsion
        The peak repulsion of the encoded value from the previous stimulus. The paper uses 6 degrees.
    """

    prior: str = "none"
    _: KW_ONLY
    kappa: float = 8.0
    p_stable: float = 0.8
    repulsion: float = 0.0
    cardinal_bias: float | None = None
    oblique_effect: float = 1.0

    _RANGES: ClassVar = {
        **Observer._RANGES,
        "kappa": (0.01, 10_000),
        "p_stable": (0, 1),
        "repulsion": ANY_SIZE,
    }

    def __post_init__(self) -> None:
        one_of("prior", self.prior, ("none", "stimulus", "response"))
        super().__post_init__()

    @property
    def mechanism_name(self) -> str:
        return "bayesian" if self.prior != "none" and self.p_stable else "shift" if self.repulsion else "none"

    @property
    def sources(self) -> set[str]:
        drawn = {self.prior} - {"none"} if self.p_stable else set()
        return drawn | ({"stimulus"} if self.repulsion else set())

    @property
    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("kappa", "p_stable", "repulsion", "guess_rate")}

    def log_likelihood(self, trials: Trials) -> Floats:
        """Each trial's log density, given those before it, for a participant of average traits."""
        session, axis, unit = self._average_session(trials), Axis.of(trials), trials.space.per_radian
        errors = np.where(trials.usable(), errors_of(trials), np.nan)
        prior = _CONCENTRATION * self.kappa
        sensory = session.full(prior * session.precision())
        pasts = [distances_to(source, trials, 1) for source in SOURCES]
        stimuli, bias, guesses = session.stimuli * unit, session.bias() * unit, session.full(self.guess_rate)
        trial = Situation(axis, stimuli, bias, unit / np.sqrt(sensory), guesses, *pasts)
        model = HistoryModel(
            BUILT_IN["none" if self.prior == "none" else "bayesian-peak"], self.prior, ("repulsion",)
        )
        values = self.parameters | {"prior_sd": unit / np.sqrt(prior), "repulsion_width": 1.0}
        [noise], [slope], *_ = model.undo(values, trial, np.nan_to_num(errors))
        von_mises = np.exp(sensory * (np.cos(noise / unit) - 1)) / i0e(sensory)
        density = ((1 - guesses) * slope * von_mises + guesses) / axis.span
        return np.where(np.isnan(errors), np.nan, np.log(density + 1e-300))

    @classmethod
    def _positions(cls, session: Session) -> Floats:
        if not session.circular:
            raise InputError(
                "HistoryObserver needs a circular feature. For a linear one use CurveObserver or "
                "MechanismObserver."
            )
        prior = _CONCENTRATION * session.trait("kappa")
        sensory = session.full(prior * np.exp(-2 * session.deviation("noise_spread")) * session.precision())
        strength = session.strength()
        samples: Floats = session.stimuli + session.bias() + von_mises_noise(sensory, session.rng)
        if np.count_nonzero(repulsion := session.size("repulsion")):
            samples -= strength * repulsion * dovm(session.stimulus_distance(), 1.0)
        lapsed = session.lapse(samples, session.trait("guess_rate"), session.trait("missing_rate"))
        attends = session.follows & ~lapsed
        to_stimulus, to_response = (attends & (session.trait("prior") == source) for source in SOURCES)
        if not (to_stimulus.any() or to_response.any()):
            return samples
        peaks = PeakTable(sensory, prior, session.trait("p_stable"))

        def pull(centre: Floats, rows: slice) -> Floats:
            return peaks.shift(or_zero(centre - samples[rows]), rows)

        reports = samples
        if to_stimulus.any():
            reports = samples + strength * to_stimulus * pull(np.roll(session.stimuli, 1), slice(None))
        if not to_response.any():
            return reports
        gain = strength * to_response
        return in_time_order(
            lambda rows, earlier: reports[rows] + gain[rows] * pull(earlier[0], rows), reports
        )
