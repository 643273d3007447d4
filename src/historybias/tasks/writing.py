"""From a task and a design to a study's folder."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from historybias.common.errors import InputError
from historybias.common.options import number, one_of, resolve_seed
from historybias.common.version import __version__
from historybias.results import output
from historybias.tasks.checks import check_task
from historybias.tasks.description import Task, as_json
from historybias.tasks.lists import dealing_order, draw_lists
from historybias.tasks.presets import PRESETS
from historybias.tasks.study import (
    DESCRIPTION,
    INSTRUCTIONS,
    PLAYER,
    PLAYER_FILES,
    Study,
    in_use,
    list_file,
    list_script,
)


def task(
    preset: str | Task,
    participants: int = 1,
    trials: int | None = None,
    seed: int | None = None,
    *,
    out: str | Path = "study",
    blocks: int | None = None,
    practice: int | None = None,
    screen_width: float | None = None,
    distance: float | None = None,
    replace: bool = False,
    **design: Any,
) -> Path:
    """Write an experiment that runs in a browser, with a list of trials for each participant.

    Parameters
    ----------
    preset
        The name of one of `historybias.tasks.PRESETS`, or a `Task` of your own.
    participants
        How many lists to draw. With `between`, how many for each condition.
    trials
        The length of each list without its practice: 360, or the preset's own.
    seed
        Fixes everything random. Without it, the folder's earlier seed is kept, or one is drawn.
    out
        The study's folder.
    blocks
        The number of equal blocks, with a break between them. Without it, a break comes about every ten
        minutes.
    practice
        The number of practice trials, if not the task's own.
    screen_width
        The width of the screen's picture in centimetres. Without it, each participant is asked.
    distance
        The viewing distance in centimetres. Without it, each participant is asked.
    replace
        Replace a different experiment in the folder. That is never done once it has data.
    **design
        The other arguments of `schedule`, such as `sequence` and `conditions`.

    Returns
    -------
    Path
        The folder, for `serve` and later for `read_trials`.

    Examples
    --------
    >>> hb.task("orientation", participants=20, trials=300, out="study")  # doctest: +SKIP
    """
    if not isinstance(preset, Task):
        one_of("preset", preset, PRESETS)
        preset = PRESETS[preset]
    shown = preset if practice is None else dataclasses.replace(preset, practice=practice)
    sizes = {
        name: None if value is None else number(name, value, 10, 500)
        for name, value in (("screen_width", screen_width), ("distance", distance))
    }
    folder = Path(out).expanduser()
    earlier = Study.open(folder) if (folder / "task" / DESCRIPTION).exists() else None
    seed = resolve_seed(earlier.description["seed"] if earlier and seed is None else seed)
    table = draw_lists(shown, seed, blocks, participants=participants, trials=trials, **design)
    check_task(shown, table)
    lists = {
        list_file(str(name)): list_script(rows.to_json(orient="split", index=False, double_precision=6))
        for name, rows in table.groupby("participant", observed=True)
    }
    experiment = {
        "task": as_json(dataclasses.replace(shown, instructions="")),
        "measured": shown.measured(),
        "reading": json.dumps(shown.reading("condition" in table), separators=(",", ":")),
        "lists": dealing_order(table, design.get("between", False)),
    }
    identity = hashlib.sha256(json.dumps(experiment).encode() + b"".join(lists.values())).hexdigest()[:16]
    texts = {"instructions": shown.instructions, "original_instructions": shown.instructions}
    study = Study(folder, {"id": identity, "seed": seed, "version": __version__} | sizes | texts | experiment)
    output.check_folder(folder / "task", [*PLAYER_FILES, DESCRIPTION, *lists], "task")
    with in_use(folder):
        _protect(earlier, study, replace)
        _write(study, lists, earlier)
    return folder


def _protect(earlier: Study | None, study: Study, replace: bool) -> None:
    if earlier and earlier.description["id"] == study.description["id"]:
        return
    if any((study.folder / "data").glob("[!.]*")):
        raise InputError(
            f"{study.folder} holds data from other lists or another task. Nothing was changed. "
            "Choose another folder."
        )
    if earlier and not replace:
        raise InputError(
            f"{study.folder} holds other lists or another task, which may be in use. Choose another folder, "
            "or give replace (--replace)."
        )


def _write(study: Study, lists: dict[str, bytes], earlier: Study | None) -> None:
    instructions, text = study.folder / "task" / INSTRUCTIONS, study.description["original_instructions"]
    before = earlier.description["original_instructions"] if earlier else text
    edited = instructions.exists() and study.instructions() not in (before, text)
    if edited and before != text:
        raise InputError(f"{instructions} has been edited, and this task has other instructions. Move it.")
    if not edited:
        instructions.parent.mkdir(exist_ok=True)
        instructions.write_bytes(text.encode())
    player = {name: (PLAYER / name).read_bytes() for name in PLAYER_FILES}
    output.write_folder(study.folder / "task", player | lists | {DESCRIPTION: study.script()}, "task")
