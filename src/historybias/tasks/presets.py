"""The papers' tasks, and two plain ones. docs/running.md lists what the papers leave open."""

from dataclasses import replace

from historybias.tasks.description import Dial, Keys, Phase, Task
from historybias.tasks.shapes import Arc, Column, Dot, Grating, Line, Noise, Shape, Text

_GREEN, _RED = "#00c000", "#e00000"
_ERROR = Column("touched", {0: "No answer", 1: "{abs_error}°"})
_TURNING = (
    "drag it with the mouse, or turn it with the keys A, S, D and F (A and F are fast). "
    "Press the space bar to confirm. An answer counts only if you have moved it."
)


def _orientation() -> Task:
    fixation = Dot(size=0.3)
    grating = Grating(size=6, orientation=Column("stimulus"), frequency=1, contrast=0.25, blur=0.75)
    mask = Noise(size=6, low=0.5, high=2, contrast=0.8, blur=0.75)
    dial = Line(size=6, orientation=Column("dial"))
    answer = Line(size=6, orientation=Column("stimulus"), colour="white")
    error = Text(size=0.6, text=_ERROR, eccentricity=4)
    return Task(
        "orientation",
        [
            Phase("interval", 1000, [fixation]),
            Phase("stimulus", 500, [grating, fixation]),
            Phase("mask", 500, [mask, fixation]),
            Phase("delay", 1500, [fixation]),
            Phase("report", None, [dial, fixation], Dial()),
            Phase("feedback", 1500, [answer, dial, fixation, error], when=["practice"]),
        ],
        random={"dial_start": (0, 180)},
        instructions="Keep your eyes on the central dot. You will see stripes, and then a blotchy pattern. "
        f"Remember the tilt of the stripes.\n\nWhen a line appears, give it the same tilt: {_TURNING}\n\n"
        "In practice, a white line then shows the right answer.\n",
    )


def _location() -> Task:
    fixation, ring = Dot(size=0.3), Arc(size=10, width=0.05, colour="#606060")
    target = Dot(size=0.6, angle=Column("stimulus"), eccentricity=5, colour="white")
    dial = Dot(size=0.6, angle=Column("dial"), eccentricity=5)
    error = Text(size=0.6, text=_ERROR, eccentricity=1)
    return Task(
        "location",
        [
            Phase("interval", 1000, [fixation]),
            Phase("stimulus", 500, [target, fixation]),
            Phase("delay", 2000, [fixation]),
            Phase("report", None, [ring, dial, fixation], Dial()),
            Phase("feedback", 1500, [ring, target, dial, fixation, error], when=["practice"]),
        ],
        period=360,
        random={"dial_start": (0, 360)},
        instructions="Keep your eyes on the central dot. A white dot will appear briefly. Remember where.\n\n"
        f"When a black dot appears on a ring, move it to that place: {_TURNING}\n\n"
        "In practice, the white dot then shows the right answer.\n",
    )


def _sheehan() -> Task:
    fixation = Dot(size=0.5)
    mask = Noise(size=23, hole=1.5, low=0.25, high=1, contrast=0.8, change_ms=125)
    first = Grating(
        size=23, hole=1.5, orientation=Column("orientation_1"), frequency=2, contrast=0.8, change_ms=125
    )
    second = replace(first, orientation=Column("orientation_2"))
    cue = Text(size=1, text=Column("cued_item", {0: "X", 1: "1", 2: "2"}), eccentricity=1)
    dial = Line(size=10, orientation=Column("dial"), width=0.15)
    probe = Text(size=1, text="{probed_item}", eccentricity=6)
    marked = replace(dial, colour=Column("close", {0: _RED, 1: _GREEN}))
    return Task(
        "sheehan2023",
        [
            Phase("interval", 1500, [fixation]),
            Phase("first", 1000, [first, fixation]),
            Phase("first_mask", 250, [mask, fixation]),
            Phase("gap", 1000, [fixation]),
            Phase("second", 1000, [second, fixation]),
            Phase("second_mask", 250, [mask, fixation]),
            Phase("cue", 750, [cue, fixation]),
            Phase("delay", 2500, [fixation]),
            Phase("report", 5000, [dial, probe, fixation], Dial(earliest_ms=500)),
            Phase("feedback", 2000, [marked, replace(probe, text=_ERROR), fixation]),
        ],
        preset="sheehan2023",
        block_length=40,
        instructions="Keep your eyes on the central dot. You will see two striped patterns, one after the "
        "other. Remember the tilt of both.\n\nA 1 or a 2 then tells you which you will probably be asked "
        "for. An X means that both are equally likely.\n---\nWhen a line appears, the number above it says "
        f"which pattern to report. Give the line its tilt: {_TURNING}\n\nYou have 5 seconds. The line turns "
        "green if you were within 10 degrees.\n",
    )


def _luu_stocker(experiment: int) -> Task:
    boundary = Column("boundary_orientation")
    marks = [Line(size=3, orientation=boundary, angle=boundary, eccentricity=side) for side in (5, -5)]
    frame = [*marks, Dot(size=0.3, colour="white")]
    segment = Line(size=0.6, orientation=0, width=0.07, jitter=0.15, colour="white")
    array = [
        replace(segment, orientation=Column(f"{ring}_{i + 1}"), angle=360 * i / count, eccentricity=radius)
        for ring, count, radius in (("outer", 16, 1.9), ("inner", 8, 0.9))
        for i in range(count)
    ]

    def arcs(start: float, span: float | Column, colour: str | Column) -> list[Shape]:
        starts = [replace(boundary, plus=start + end) for end in (0, 180)]
        return [*(Arc(size=7, start=at, span=span, width=0.2, colour=colour) for at in starts), *frame]

    whole_range = arcs(-21, 42, "#b0b0b0")
    one_side = arcs(
        0, Column("given_answer", {-1: -21, 1: 21}), Column("cue_colour", {"red": _RED, "green": _GREEN})
    )
    cues = {
        1: [Phase("boundary", 1300, frame)],
        2: [Phase("range", 800, whole_range), Phase("boundary", 500, frame)],
        3: [Phase("range", 500, whole_range), Phase("answer", 300, one_side), Phase("boundary", 500, frame)],
    }
    column, left, right = (
        ("colour", "red", "green") if experiment == 3 else ("choice", "anticlockwise", "clockwise")
    )
    prompt = Text(size=0.4, text=f"← {left}      {right} →", eccentricity=-7, colour="#b0b0b0")
    dial = Line(size=5, orientation=Column("dial"), width=0.07, colour="white")
    answer = replace(dial, orientation=Column("orientation"), colour=_GREEN)
    return Task(
        f"luu-stocker-{experiment}",
        [
            Phase("interval", Column("interval")),
            *cues[experiment],
            Phase("stimulus", 500, [*array, *frame]),
            Phase("decision", 4000, [*frame, prompt], Keys(column, {"ArrowLeft": -1, "ArrowRight": 1})),
            Phase("report", None, [dial, *frame], Dial("orientation", boundary=boundary.name), when=[column]),
            Phase(
                "feedback",
                1500,
                [answer, dial, *frame, replace(prompt, text=_ERROR)],
                when=["practice", column],
            ),
        ],
        preset=f"luu-stocker-{experiment}",
        random={"interval": (300, 600), "dial_start": (0, 180)},
        given="given_answer" if experiment == 3 else None,
        practice=20,
        block_length=90,
        background="#505050",
        instructions=_luu_stocker_instructions(experiment),
    )


def _luu_stocker_instructions(experiment: int) -> str:
    opening = (
        "Keep your eyes on the central dot. Two black marks show a reference tilt. Short white lines then "
        "appear briefly. Judge their average tilt."
    )
    grey = "Grey arcs first show the range of that average. Every tilt in the range is equally likely."
    coloured = "The arcs then turn red or green, on the side of the marks where the average will be."
    question = (
        "which colour the arcs had: the left arrow key for red, the right one for green"
        if experiment == 3
        else "which way the lines were turned from the marks: the left arrow key for anticlockwise, the "
        "right one for clockwise"
    )
    return "\n\n".join([opening, grey, coloured][:experiment]) + (
        f"\n---\nWithin 4 seconds, say {question}.\n\nThen give a long white line the average tilt: "
        f"{_TURNING}\n\nIn practice, a green line then shows the right answer.\n"
    )


PRESETS = {
    task.name: task for task in (_orientation(), _location(), _sheehan(), *map(_luu_stocker, (1, 2, 3)))
}
