"""A study's folder: `task/` is all that a browser gets, `data/` has the trials, and `private/` the rest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from historybias.common.errors import InputError

DESCRIPTION, INSTRUCTIONS = "task.js", "instructions.txt"
PLAYER = Path(__file__).parent / "player"
PLAYER_FILES = sorted(path.name for path in PLAYER.glob("[!.]*"))


@dataclass(frozen=True)
class Study:
    """A folder that `task` wrote. `description` is what the player is told of it."""

    folder: Path
    description: dict[str, Any]

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(folder).expanduser()
        if not (path := folder / "task" / DESCRIPTION).is_file():
            raise InputError(f"{folder} is not a study. Name the folder that `historybias task` wrote.")
        return cls(folder, _read_script(path))

    @property
    def lists(self) -> list[str]:
        """The lists' names, in the order in which they are handed out."""
        return list(self.description["lists"])

    def trials(self, name: str) -> dict[str, Any]:
        """A list's `columns`, and its rows as `data`."""
        return _read_script(self.folder / "task" / list_file(name))

    def instructions(self) -> str:
        """The instructions as the experimenter has left them."""
        path = self.folder / "task" / INSTRUCTIONS
        try:
            return path.read_text("utf-8-sig") if path.exists() else str(self.description["instructions"])
        except UnicodeDecodeError:
            raise InputError(f"{path} is not in UTF-8. Save it again with that encoding.") from None

    def script(self, **hosting: object) -> bytes:
        """The description as the player loads it, with what one host adds."""
        content = self.description | {"instructions": self.instructions()} | hosting
        return f"(window.historybias ??= {{}}).study = {json.dumps(content)};\n".encode()


def list_file(name: str) -> str:
    return f"list_{name}.js"


def list_script(table_json: str) -> bytes:
    return f"historybias.list = {table_json};\n".encode()


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Hold a study against a second server, and against being written while it is served."""
    (folder / "private").mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "private" / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is being served. Stop that server first.") from None
    with held:
        yield


def _read_script(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes().partition(b" = ")[2].rstrip(b";\r\n")))
    except (ValueError, TypeError):
        raise InputError(f"{path} has been changed, and cannot be read. Put the original back.") from None
