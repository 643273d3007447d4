"""Which files a source stands for."""

import glob
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.json_format import FILE_NAME
from historybias.trials.cells import natural_order
from historybias.trials.formats import READERS

Location: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = pd.DataFrame | Location | Sequence[Location]

MAX_FILES = 100_000
MAX_BYTES = 2 * 10**9


@dataclass(frozen=True)
class File:
    """A file, its name below the folder that all the files share, and whether the user named it outright."""

    path: Path
    name: str
    required: bool


def find_files(source: object, deep: bool = False) -> list[File]:
    """The files of a path, folder or pattern, or of a list of them, each once and in natural order."""
    locations = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(locations, Sequence) or not all(isinstance(x, str | os.PathLike) for x in locations):
        raise InputError(
            f"The source is a {type(source).__name__}. Give a DataFrame, a path, a folder, a pattern such as "
            "'data/*.csv', or a list of paths."
        )
    if not locations:
        raise InputError("No file was given. Name a file or folder of trials.")
    required: dict[Path, bool] = {}
    for location in locations:
        path = Path(location).expanduser()
        required |= {Path(os.path.abspath(file)): file == path for file in _expand(path, deep)}  # noqa: PTH100
    _limit(list(required))
    folders = zip(*(path.parent.parts for path in required), strict=False)
    shared = max(len(list(takewhile(lambda names: len(set(names)) == 1, folders))), 1)
    files = [File(path, "/".join(path.parts[shared:]), named) for path, named in required.items()]
    return sorted(files, key=lambda file: natural_order(file.name))


def _expand(path: Path, deep: bool) -> list[Path]:
    try:
        if path.is_file():
            return [path]
        folder = path.is_dir()
        pattern = f"{glob.escape(str(path))}/{'**/*' if deep else '*'}" if folder else str(path)
        found = list(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
    if not found and not folder:
        raise InputError(f"There is no file or folder {str(path)!r}. Check the spelling.")
    ours = {file for result in found if result.name == FILE_NAME for file in _saved_with(result)}
    files = [
        file
        for file in found
        if file.suffix.lower() in {*READERS, path.suffix.lower() or ".csv"}
        and not file.name.startswith((".", "~$"))  # hidden files, and Excel's lock files
        and file not in ours
        and file.is_file()
    ]
    if not files:
        raise InputError(
            f"{path} holds no data file ({', '.join(READERS)}). For files in subfolders, give a pattern "
            "such as 'data/**/*.csv'."
        )
    return files


def _saved_with(result: Path) -> list[Path]:
    """The files of a result that was saved among the data, whose tables are not trials."""
    try:
        saved = json.loads(result.read_bytes())
    except (OSError, ValueError):
        return []
    if not isinstance(saved, dict) or not {"format", "kind", "verdict"} <= saved.keys():
        return []
    return [result, *(result.parent / f"{table}.csv" for table in saved)]


def _limit(paths: list[Path]) -> None:
    if len(paths) > MAX_FILES:
        raise InputError(f"There are {len(paths):,} files, and the limit is {MAX_FILES:,}. Join some.")
    for path in paths:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"{path.name} takes {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB a file. "
                "Split it, or save only the columns that you need."
            )
