"""What the lab's server keeps: a CSV file of trials for each participant, and who was given which list."""

import csv
import io
import os
import threading
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any

from historybias.common.errors import InputError
from historybias.results.table_text import is_formula
from historybias.tasks.study import Study

_LISTS_IN_MEMORY = 128
_LONGEST_ID = 200


class Records:
    """The files are the only state, so a server that is started again goes on where the last one stopped."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._planned = lru_cache(_LISTS_IN_MEMORY)(study.trials)
        self._locks = {name: threading.Lock() for name in study.lists}
        self._dealing = threading.Lock()
        self._recruitment = study.folder / "private" / "recruitment.csv"

    def start(self, name: str) -> dict[str, Any]:
        """Where a participant goes on."""
        with self._locks[name]:
            lines = self._lines(name)
        segment = int(self._parse(name, lines[-1:])[0]["segment"]) if lines else 0
        return {"list": name, "participant": name, "done": len(lines), "segment": segment}

    def add(self, name: str, row: Mapping[str, Any]) -> None:
        """Put a trial on disk, unless it is there. Only its measurements are taken from the browser."""
        measured = [row.get(column) for column in self.study.description["measured"]]
        if not all(map(_is_number, [value for value in measured if value is not None])):
            raise InputError("A trial's measurements must be numbers.")
        planned = self._planned(name)
        first = planned["data"][0][planned["columns"].index("trial_number")]
        if not all(type(row.get(column)) is int for column in ("trial_number", "segment")):
            raise InputError("A trial needs its trial_number and segment.")
        index = row["trial_number"] - first
        with self._locks[name]:
            lines = self._lines(name)
            if not 0 <= index < min(len(lines) + 1, len(planned["data"])):
                raise InputError("That is not the next trial of this list. Please reload the page.")
            line = _line([*planned["data"][index], *measured, self.study.description["reading"]])
            if index == len(lines):
                write_durably(self._path(name), b"\r\n".join([self._header(name), *lines, line, b""]))
            elif line != lines[index]:
                raise InputError("This list has gone on in another window. Close one, and reload the other.")

    def deal(self, recruitment_id: str) -> str:
        """Hand out the next unused list. An ID that has a list is given the same one."""
        if (
            len(recruitment_id) > _LONGEST_ID
            or not recruitment_id.isprintable()
            or is_formula(recruitment_id)
        ):
            raise InputError("Give a short ID that begins with a letter or a digit.")
        with self._dealing:
            dealt = self.dealt()
            if recruitment_id and recruitment_id in dealt.values():
                return next(name for name, known in dealt.items() if known == recruitment_id)
            free = (name for name in self.study.lists if name not in dealt and not self.has_begun(name))
            if (name := next(free, None)) is None:
                raise InputError("Every list has been handed out.")
            rows = [("participant", "recruitment_id"), *dealt.items(), (name, recruitment_id)]
            write_durably(self._recruitment, b"".join(_line(row) + b"\r\n" for row in rows))
            return name

    def dealt(self) -> dict[str, str]:
        """The recruitment ID, or "", of each list that has been handed out."""
        text = self._recruitment.read_text("utf-8-sig") if self._recruitment.exists() else ""
        return {row["participant"]: row["recruitment_id"] for row in csv.DictReader(io.StringIO(text))}

    def progress(self, name: str) -> dict[str, Any]:
        """How far a participant is, and the quality of their trials after practice."""
        try:
            with self._locks[name]:
                rows = self._parse(name, self._lines(name))
        except InputError as fault:
            return {"fault": str(fault)}
        if not rows:
            return {}
        trials = [row for row in rows if row["practice"] == "0"]
        errors = [abs(float(row["error"])) for row in trials if row["error"]]
        return {
            "done": len(rows),
            "planned": len(self._planned(name)["data"]),
            "median_error": median(errors) if errors else None,
            "no_response": len(trials) - len(errors),
            **{flag: sum(row[flag] == "1" for row in trials) for flag in ("timing_failed", "focus_lost")},
        }

    def has_begun(self, name: str) -> bool:
        return self._path(name).exists()

    def _path(self, name: str) -> Path:
        return self.study.folder / "data" / f"participant_{name}.csv"

    def _columns(self, name: str) -> list[str]:
        return [*self._planned(name)["columns"], *self.study.description["measured"], "historybias"]

    def _header(self, name: str) -> bytes:
        return _line(self._columns(name))

    def _lines(self, name: str) -> list[bytes]:
        if not self.has_begun(name):
            return []
        header, *lines = self._path(name).read_bytes().splitlines() or [b""]
        planned = self._planned(name)["data"]
        # A row that was deleted by hand would put every later trial in the wrong place.
        in_step = len(lines) <= len(planned) and (
            not lines or lines[-1].startswith(_line(planned[len(lines) - 1][:3]) + b",")
        )
        if header != self._header(name) or not in_step:
            raise InputError(f"{self._path(name).name} has been edited. The experimenter must put it back.")
        return lines

    def _parse(self, name: str, lines: list[bytes]) -> list[dict[str, str]]:
        return list(csv.DictReader(map(bytes.decode, lines), self._columns(name)))


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that neither a reader nor a power cut meets half a row."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":  # The new name is safe only once its folder has been written too.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e12  # type: ignore[arg-type]


def _line(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cells)
    return text.getvalue().encode()
