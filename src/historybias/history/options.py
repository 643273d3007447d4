"""The options of `analyze` that can change a test, and the checks on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.wording import listed
from historybias.history.robust.preparation.model import Model
from historybias.trials.table import Trials

PUBLISHED = ("harmonics", "correct", "trim", "bootstrap")


@dataclass(frozen=True)
class Options:
    """See `analyze`."""

    method: str = "robust"
    shape: str | None = None
    width: float | None = None
    compare: Sequence[str] = ()
    by: str = "current"
    assigned: Sequence[str] = ()
    harmonics: int = 6
    correct: str = "errors"
    trim: str | None = None
    bootstrap: int = 0

    def __post_init__(self) -> None:
        names = [self.assigned] if isinstance(self.assigned, str) else list(self.assigned or ())
        object.__setattr__(self, "assigned", names)

    @property
    def model(self) -> Model:
        return Model(self.shape or "", self.width)

    @property
    def published(self) -> dict[str, Any]:
        """The arguments of the published method."""
        return {name: getattr(self, name) for name in PUBLISHED} | {"shape": self.shape or "dovm"}

    def check(self, trials: Trials) -> None:
        if not isinstance(trials, Trials):
            raise InputError(
                f"analyze takes Trials, not a {type(trials).__name__}. Make them with read_trials."
            )
        one_of("method", self.method, ("robust", "sheehan2023"))
        one_of("by", self.by, ("current", "previous", "transition"))
        if unknown := [name for name in self.assigned if name not in trials.moderators]:
            raise InputError(
                f"assigned has {listed(unknown)}, but the moderators are: "
                f"{listed(list(trials.moderators)) or 'none'}."
            )
        if self.method == "robust":
            if changed := [name for name in PUBLISHED if getattr(self, name) != getattr(Options, name)]:
                raise InputError(f'{changed[0]} is an option of method="sheehan2023" only.')
        elif self.compare:
            raise InputError(
                'The method "sheehan2023" has its own tests. For planned ones, use method="robust".'
            )
        elif self.width is not None:
            raise InputError(
                'The method "sheehan2023" fits each participant\'s width. To fix it, use method="robust".'
            )
        elif trials.factors or trials.moderators or trials.inducers or self.by != "current":
            raise InputError(
                'The method "sheehan2023" has no conditions, moderators or inducers. Use method="robust", or '
                "read the trials without them and select one condition with where."
            )
