"""The finished jobs of a long run, kept in a file so that the run can resume.

Each line after the first is a job's answers under a digest of everything that they depend on. A run with
other settings finds none of its digests there, and so reuses nothing.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from historybias.common.errors import InputError
from historybias.common.options import resolve_seed
from historybias.common.version import __version__

_MARK = b'{"historybias": "progress", "seed": '


def digest(settings: object) -> str:
    """A short name for these JSON values, in this release."""
    text = json.dumps([__version__, np.__version__, settings], default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def discard(path: Path) -> None:
    """Delete a checkpoint that has served, unless another run has taken it up."""
    with suppress(Timeout), _lock(path):
        path.unlink(missing_ok=True)


def _lock(path: Path) -> BaseFileLock:
    return FileLock(f"{path}.lock", timeout=0)


@contextmanager
def kept_progress(path: str | Path | None, seed: int | None) -> Iterator["Progress"]:
    """The progress in this file, which no other run may use meanwhile."""
    with ExitStack() as held:
        if path is not None:
            path = Path(path).expanduser()
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(_lock(path))
            except Timeout:
                raise InputError(
                    f"Another run is using {path}. Wait for it to end, or give this one a place of its own."
                ) from None
            except OSError as error:
                raise InputError(f"Cannot write the checkpoint {path}: {error.strerror}.") from error
        yield Progress(path, seed)


class Progress:
    """Answers by key. With no `path` they last as long as this object. With no `seed`, the file's is used."""

    def __init__(self, path: Path | None, seed: int | None) -> None:
        self.path = path
        self.answers: dict[str, Any] = {}
        content = self.path.read_bytes() if self.path and self.path.is_file() else b""
        if content and not content.startswith(_MARK):
            raise InputError(
                f"{self.path} is not a checkpoint, and will not be overwritten. Name another file."
            )
        earlier = self._read(content)
        self.seed = resolve_seed(earlier if seed is None else seed)
        self._append(_MARK + b"%d}" % self.seed)

    def add(self, key: str, answers: Any) -> None:
        self.answers[key] = answers
        self._append(json.dumps({"key": key, "answers": answers}).encode())

    def _read(self, content: bytes) -> int | None:
        """Take in every whole line, and return the seed of the latest run."""
        seed = None
        for line in content.splitlines():
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                if "seed" in entry:
                    seed = int(entry["seed"])
                else:
                    self.answers[entry["key"]] = entry["answers"]
        if content and not content.endswith(b"\n"):
            self._append(b"")
        return seed

    def _append(self, line: bytes) -> None:
        if self.path is None:
            return
        try:
            with self.path.open("ab") as file:
                file.write(line + b"\n")
        except OSError as error:
            raise InputError(f"Cannot write the checkpoint {self.path}: {error.strerror}.") from error
