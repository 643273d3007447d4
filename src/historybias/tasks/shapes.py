"""What the player can draw. Each shape has a function of its name in `player/shapes.js`.

Lengths are degrees of visual angle. Angles are degrees clockwise from straight up. Colours are CSS colours.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Column:
    """A value that changes from trial to trial: this column's, looked up in `values`, and then `plus`."""

    name: str
    values: Mapping[Any, float | str] | None = None
    plus: float = 0


Number = float | Column
Words = str | Column


@dataclass(frozen=True)
class Shape:
    """Something `size` across, centred `eccentricity` from the screen's centre in the direction `angle`.

    `jitter` moves it at random by up to that much, in x and in y. It is not drawn if a value is empty.
    """

    _: KW_ONLY
    size: Number
    angle: Number = 0
    eccentricity: Number = 0
    jitter: Number = 0


@dataclass(frozen=True, kw_only=True)
class Dot(Shape):
    """A filled disc."""

    colour: Words = "black"


@dataclass(frozen=True, kw_only=True)
class Line(Shape):
    """A line of length `size`."""

    orientation: Number
    width: Number = 0.1
    colour: Words = "black"


@dataclass(frozen=True, kw_only=True)
class Arc(Shape):
    """Part of a circle of diameter `size`, from `start` through `span`. A negative span runs backward."""

    start: Number = 0
    span: Number = 360
    width: Number = 0.1
    colour: Words = "black"


@dataclass(frozen=True, kw_only=True)
class Text(Shape):
    """One line of text, `size` high. A column's name in braces stands for its value."""

    text: Words
    colour: Words = "black"


@dataclass(frozen=True, kw_only=True)
class Patch(Shape):
    """A pattern around mid-grey, seen through a disc with a central `hole`.

    The edges are blurred by a Gaussian whose SD is `blur`. `contrast` is Michelson contrast.
    """

    contrast: Number
    hole: Number = 0
    blur: Number = 0.5
    change_ms: Number = 0


@dataclass(frozen=True, kw_only=True)
class Grating(Patch):
    """Stripes of `frequency` cycles per degree at a random phase, which reverses every `change_ms`."""

    orientation: Number
    frequency: Number


@dataclass(frozen=True, kw_only=True)
class Noise(Patch):
    """Noise of every orientation, from `low` to `high` cycles per degree, renewed every `change_ms`."""

    low: Number
    high: Number
