"""Writing files without ever losing one of the user's.

A hidden record in the folder holds the hash of each file that we wrote there, under the name of its `writer`
(such as "report" or "schedule"). A writer replaces only its own files, and only while they are unchanged.

One process at a time writes to a folder. It prepares the new files in a hidden stage, moves the old ones out
and moves the new ones in. If it fails that is undone, and if it is killed the next writer undoes it.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock

from historybias.common.errors import InputError
from historybias.common.termination import exit_on_sigterm

RECORD, LOCK, STAGE = ".historybias", ".historybias.lock", ".historybias-saving"

Inputs: TypeAlias = Collection[str | Path]
_Hashes: TypeAlias = dict[str, str]


def check_folder(folder: str | Path, names: Collection[str], writer: str, inputs: Inputs = ()) -> None:
    """Refuse now, before long work, if files of these `names` could not be written. Leaves nothing behind."""
    folder = Path(folder).expanduser()
    with _explained(folder):
        _check_place(folder, inputs)
        if (folder / RECORD).exists() or (folder / STAGE).exists():
            with _locked(folder):
                _refuse_to_overwrite(folder, names, _read_record(folder).get(writer, {}), inputs)
        else:
            _refuse_to_overwrite(folder, names, {}, inputs)
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def write_folder(
    folder: str | Path, files: Mapping[str, bytes], writer: str, inputs: Inputs = (), *, replace: bool = True
) -> Path:
    """Write all of `files`, or none, and remove what is left of this writer's earlier run.

    A name may have subfolders, as in "scored/report.html". Without `replace`, refuse to
    change or remove any file of that earlier run.
    """
    folder, hashes = Path(folder).expanduser(), _hashes(files)
    with _writing(folder, inputs) as record:
        earlier = record.get(writer, {})
        lost = [name for name in earlier if earlier[name] != hashes.get(name) and (folder / name).exists()]
        if lost and not replace:
            raise InputError(
                f"{folder / lost[0]} is from a different run, and an experiment may be using it. Choose "
                "another folder, or give --replace to discard that run's files."
            )
        _refuse_to_overwrite(folder, files, earlier, inputs)
        stale = [name for name in lost if name not in files and _is_ours(folder, name, earlier)]
        stale = [name for name in stale if not _is_input(folder / name, inputs)]
        _swap(folder, files, hashes, record | {writer: hashes}, stale)
    return folder


def write_file(path: str | Path, content: bytes, writer: str, inputs: Inputs = ()) -> Path:
    """Write one file whole, or not at all."""
    path = Path(path).expanduser()
    folder, files = path.parent, {path.name: content}
    with _writing(folder, inputs) as record:
        earlier, hashes = record.get(writer, {}), _hashes(files)
        _refuse_to_overwrite(folder, files, earlier, inputs)
        _swap(folder, files, hashes, record | {writer: earlier | hashes}, stale=[])
    return path


@contextmanager
def _writing(folder: Path, inputs: Inputs) -> Iterator[dict[str, _Hashes]]:
    """Make the folder, hold it against other writers, and give its record."""
    with _explained(folder):
        _check_place(folder, inputs)
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            yield _read_record(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with exit_on_sigterm(), FileLock(folder / LOCK):
        _undo_unfinished(folder)
        try:
            yield
        finally:
            _undo_unfinished(folder)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Nothing there was changed. "
            "Mend that, or choose another folder."
        ) from error


def _stage(folder: Path) -> tuple[Path, Path, Path]:
    """Where the new files wait, where the old ones go, and the journal that exists while they are moved."""
    return folder / STAGE / "new", folder / STAGE / "old", folder / STAGE / "journal.json"


def _swap(
    folder: Path, files: Mapping[str, bytes], hashes: _Hashes, record: dict[str, _Hashes], stale: list[str]
) -> None:
    new, old, journal = _stage(folder)
    listing = {RECORD: json.dumps(record, indent=1).encode()}
    files = {**files, **listing}
    subfolders = sorted({part for name in (*files, *stale) for part in Path(name).parents}, reverse=True)
    for place in (new, old):
        for subfolder in subfolders:
            (place / subfolder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (new / name).write_bytes(content)
    (draft := journal.with_suffix("")).write_text(json.dumps(hashes | _hashes(listing)))
    draft.replace(journal)
    for subfolder in subfolders:
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    for name in (*files, *stale):
        if (folder / name).exists():
            (folder / name).replace(old / name)
    for name in files:
        (new / name).replace(folder / name)
    journal.unlink()
    for subfolder in subfolders[:-1]:
        with suppress(OSError):  # It stays unless it is empty.
            (folder / subfolder).rmdir()


def _undo_unfinished(folder: Path) -> None:
    """Put back the earlier files if a swap stopped midway, and clear the stage."""
    new, old, journal = _stage(folder)
    if journal.exists():
        arriving = json.loads(journal.read_bytes())
        for name in arriving:
            if not (new / name).exists() and _is_ours(folder, name, arriving):
                (folder / name).replace(new / name)
        for path in old.rglob("*"):
            if path.is_file() and not (home := folder / path.relative_to(old)).exists():
                path.replace(home)
        journal.unlink()
    shutil.rmtree(folder / STAGE, ignore_errors=True)


def _check_place(folder: Path, inputs: Inputs) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed. Choose another name.")
    _refuse_input(folder, inputs)


def _refuse_to_overwrite(folder: Path, names: Collection[str], earlier: _Hashes, inputs: Inputs) -> None:
    for name in names:
        if os.path.lexists(path := folder / name):
            _refuse_input(path, inputs)
            if not _is_ours(folder, name, earlier):
                why = "has been changed since it was written" if name in earlier else "is already there"
                raise InputError(
                    f"{path} {why}, and will not be overwritten. Move it, or choose another place."
                )


def _refuse_input(path: Path, inputs: Inputs) -> None:
    if _is_input(path, inputs):
        raise InputError(f"{path} is an input, so nothing is written to it. Choose another place.")


def _read_record(folder: Path) -> dict[str, _Hashes]:
    path = folder / RECORD
    try:
        return {writer: dict(hashes) for writer, hashes in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}, the list of the files that historybias wrote, cannot be read. Choose another folder."
        ) from error


def _is_ours(folder: Path, name: str, hashes: _Hashes) -> bool:
    """Whether this is a file within the folder, just as we wrote it."""
    path = folder / name
    is_plain = path.is_file() and not path.is_symlink() and path.resolve().is_relative_to(folder.resolve())
    return is_plain and name in hashes and hashlib.sha256(path.read_bytes()).hexdigest() == hashes[name]


def _is_input(path: Path, inputs: Inputs) -> bool:
    return bool(inputs) and path.resolve() in {Path(source).expanduser().resolve() for source in inputs}


def _hashes(files: Mapping[str, bytes]) -> _Hashes:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
