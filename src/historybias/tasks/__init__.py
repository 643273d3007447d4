"""A schedule, shown to a person in a browser. These names describe a task for `historybias.task`."""

from historybias.tasks.description import Dial, Keys, Phase, Task
from historybias.tasks.presets import PRESETS
from historybias.tasks.shapes import Arc, Column, Dot, Grating, Line, Noise, Text

__all__ = [
    "PRESETS",
    "Arc",
    "Column",
    "Dial",
    "Dot",
    "Grating",
    "Keys",
    "Line",
    "Noise",
    "Phase",
    "Task",
    "Text",
]
