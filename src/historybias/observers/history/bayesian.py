"""The Bayesian observer of Sheehan and Serences (2023)."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.observers.history.session import Session
from historybias.observers.history.traits import ANY_SIZE, Observer
from historybias.observers.shapes import dovm

_CONCENTRATION = 1.5


@dataclass(frozen=True)
class HistoryObserver(Observer):
    """The Bayesian observer of Sheehan and Serences (2023), for a circular feature.

    It has the paper's biased encoder. For the uniform one, set `cardinal_bias` and `oblique_effect` to 0.
    See `Observer` for those, guesses, and differences between participants.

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
    def sources(self) -> set[str]:
        drawn = {self.prior} - {"none"} if self.p_stable else set()
        return drawn | ({"stimulus"} if self.repulsion else set())

    @classmethod
    def _positions(cls, session: Session) -> Floats:
        from historybias.observers.history.senses import Senses

        if not session.circular:
            raise InputError("HistoryObserver needs a circular feature. For a linear one use CurveObserver.")
        personal = np.exp(-2 * session.deviation("noise_spread"))
        senses = Senses(
            session.full(_CONCENTRATION * session.trait("kappa") * personal * session.precision())
        )
        gain = 1 + session.deviation("amplitude_spread")
        responses: Floats = session.stimuli + session.bias() + senses.noise(session.rng)
        if np.any(repulsion := session.size("repulsion")):
            responses -= gain * repulsion * dovm(session.stimulus_distance(), 1.0)
        attends = session.lapse(responses, session.trait("guess_rate"), session.trait("missing_rate"))
        attends &= session.trait("prior") != "none"
        if attends.any():
            priors = [
                (_CONCENTRATION * item.kappa, item.p_stable, item.prior == "response")
                for item in session.observers
            ]
            senses.decode(responses, session.stimuli, session.full(gain), attends, session.turns, priors)
        return responses
