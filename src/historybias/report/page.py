"""The parts of a report. All text in them is plain text, which the template escapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.axes import Axes


@dataclass(frozen=True)
class Picture:
    """One panel, saved as `<name>.svg`. Neighbouring pictures sit side by side, or stack on a phone.

    Attributes
    ----------
    name
        Unique in the report, and never made from users' text. Users give it to draw the panel alone.
    draw
        Draws the panel on the Axes that it is given.
    height, left
        The panel's height and its left margin, in inches. Every panel has the width of a phone.
    on_page
        Whether the report shows it. If not, it is only drawn when a user asks for it by name.
    """

    name: str
    title: str
    draw: Callable[[Axes], object]
    caption: str = ""
    height: float = 2.8
    left: float = 0.65
    on_page: bool = True


@dataclass(frozen=True)
class Table:
    """A table of unrounded numbers, shown as `display.readable` rounds them. An empty one is left out.

    Attributes
    ----------
    columns
        The columns to show and their headings; all of them if empty. "ci_low" stands for the whole interval.
    folded
        Whether the reader opens the table by its caption. A long table always is.
    """

    frame: pd.DataFrame
    caption: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    folded: bool = False


Block = str | Picture | Table


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, pictures and tables. One with no blocks is left out.

    The reader opens a `folded` one by its heading. Fold whatever the user did not ask for.
    """

    title: str
    blocks: Sequence[Block]
    folded: bool = False


@dataclass(frozen=True)
class Page:
    """A report. The template adds what was read, the verdict and notes above, and the settings below."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    methods: str = ""
    references: Sequence[str] = ()

    def pictures(self) -> dict[str, Picture]:
        """Each picture by its name, in the order of the page."""
        blocks = (block for section in self.sections for block in section.blocks)
        return {block.name: block for block in blocks if isinstance(block, Picture)}
