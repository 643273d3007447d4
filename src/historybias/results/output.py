"""Writing files without ever losing one of the user's.

A hidden record in the folder holds the hash of each file that we wrote there, under the name of its `writer`
(such as "report" or "schedule"). A writer replaces only its own files, and only while they are unchanged.
"""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from historybias.common.errors import InputError

RECORD = ".historybias"

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A table as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = table.rename(columns=_as_text)
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].map(_as_text, na_action="ignore")
    text = safe.to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to read anything beyond ASCII.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this text."""
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def check_folder(
    folder: str | Path, names: Collection[str], writer: str, inputs: Collection[str | Path] = ()
) -> None:
    """Refuse now, before long work, if files of these `names` could not be written. Leaves nothing behind."""
    folder = Path(folder).expanduser()
    _refuse_to_overwrite(folder, names, _read_record(folder).get(writer, {}), inputs)
    with _staging(next(path for path in (folder, *folder.absolute().parents) if path.exists()), folder):
        pass


def write_folder(
    folder: str | Path, files: Mapping[str, bytes], writer: str, inputs: Collection[str | Path] = ()
) -> Path:
    """Write all of `files` by name, or none, and remove what is left of this writer's earlier run."""
    folder = Path(folder).expanduser()
    _write(folder, files, writer, inputs, remove_stale=True)
    return folder


def write_file(path: str | Path, content: bytes, writer: str, inputs: Collection[str | Path] = ()) -> Path:
    """Write one file whole, or not at all."""
    path = Path(path).expanduser()
    _write(path.parent, {path.name: content}, writer, inputs, remove_stale=False)
    return path


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and is_formula(value) else value


def _write(
    folder: Path, files: Mapping[str, bytes], writer: str, inputs: Collection[str | Path], remove_stale: bool
) -> None:
    record = _read_record(folder)
    earlier = record.get(writer, {})
    _refuse_to_overwrite(folder, files, earlier, inputs)
    stale = [
        path.name
        for path in (folder.glob("*") if remove_stale else ())
        if path.name not in files and _is_unchanged(path, earlier) and not _is_input(path, inputs)
    ]
    hashes = {name: _hash(content) for name, content in files.items()}
    record[writer] = hashes if remove_stale else earlier | hashes
    contents = {**files, RECORD: json.dumps(record, indent=1).encode()}
    with _staging(folder, folder) as (new, old):
        for name, content in contents.items():
            (new / name).write_bytes(content)
        leaving = [(folder / name, old / name) for name in (*contents, *stale) if (folder / name).exists()]
        _move_all_or_none(leaving + [(new / name, folder / name) for name in contents])


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.replace(source)
        raise


@contextmanager
def _staging(parent: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    """Temporary places in `parent` for the new files of `folder` and for those that they replace."""
    # Not tempfile: on Windows, files made in its private folders stay private after they are moved.
    stage = parent / f"{RECORD}-{secrets.token_hex(4)}"
    try:
        for part in ("new", "old"):
            (stage / part).mkdir(parents=True)
        yield stage / "new", stage / "old"
        shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Nothing there was changed. "
            "Mend that, or choose another folder."
        ) from error
    finally:
        # If even putting the earlier files back has failed, this is their only copy.
        if not any(stage.glob("old/*")):
            shutil.rmtree(stage, ignore_errors=True)


def _refuse_to_overwrite(
    folder: Path, names: Collection[str], earlier: Mapping[str, str], inputs: Collection[str | Path]
) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed. Choose another name.")
    for path in (folder, *(folder / name for name in names)):
        if _is_input(path, inputs):
            raise InputError(f"{path} is an input, so nothing is written to it. Choose another place.")
    for path in (folder / name for name in names):
        if (path.exists() or path.is_symlink()) and not _is_unchanged(path, earlier):
            why = "has been changed since it was written" if path.name in earlier else "is already there"
            raise InputError(f"{path} {why}, and will not be overwritten. Move it, or choose another place.")


def _read_record(folder: Path) -> dict[str, dict[str, str]]:
    path = folder / RECORD
    try:
        return {writer: dict(hashes) for writer, hashes in json.loads(path.read_bytes()).items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}, the list of the files that historybias wrote, cannot be read. Choose another folder."
        ) from error


def _is_unchanged(path: Path, hashes: Mapping[str, str]) -> bool:
    is_listed = path.name in hashes and path.is_file() and not path.is_symlink()
    return is_listed and _hash(path.read_bytes()) == hashes[path.name]


def _is_input(path: Path, inputs: Collection[str | Path]) -> bool:
    return path.exists() and path.resolve() in {Path(source).expanduser().resolve() for source in inputs}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
