"""Which files a source stands for, on disk and inside archives."""

import glob
import gzip
import io
import json
import os
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePath
from typing import TypeAlias
from warnings import catch_warnings

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.json_format import FILE_NAME
from historybias.trials.cells import natural_order, shown

Location: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = pd.DataFrame | Location | Sequence[Location]

ENDINGS = {
    "text": (".csv", ".tsv", ".txt", ".dat"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "json": (".json", ".jsonl", ".ndjson"),
    "matlab": (".mat",),
    "numpy": (".npy", ".npz"),
    "r": (".rds", ".rda", ".rdata"),
    "pickle": (".pkl", ".pickle", ".psydat"),
    "zip": (".zip", ".jrzip"),
}
_FORMS = {ending: form for form, endings in ENDINGS.items() for ending in endings}

MAX_FILES = 100_000
MAX_BYTES = 2 * 10**9
# Tables of trials shrink by a factor of 3 to 30. An archive may expand by this much, or to _ANY_ARCHIVE.
MAX_EXPANSION = 100
_ANY_ARCHIVE = 10**7


@dataclass(frozen=True)
class File:
    """A file of data.

    Attributes
    ----------
    path
        Where it is on disk, or where its archive is.
    place
        Its whole path, through any archive, and without a last ".gz".
    name
        The part of that below the folder that all the files share.
    required
        Whether the user named it outright.
    read
        Gives its content.
    """

    path: Path
    place: PurePath
    name: str
    required: bool
    read: Callable[[], bytes]

    @property
    def form(self) -> str:
        return _FORMS.get(self.place.suffix.lower(), "text")

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.place.suffix)


def find_files(source: object, deep: bool = False) -> list[File]:
    """The files of a path, folder, archive or pattern, or of a list of them, each once and in natural order.

    With `deep`, a folder includes its subfolders.
    """
    required: dict[Path, bool] = {}
    for path in _locations(source):
        required |= {_absolute(file): file == path for file in _expand(path, deep)}
    _limit_files(len(required), "The source")
    files: list[File] = []
    for path, named in required.items():
        with reading(path.name):
            files += _unpacked(File(path, path, path.name, named, path.read_bytes))
        _limit_files(len(files), "The source")
    folders = zip(*(file.place.parent.parts for file in files), strict=False)
    shared = max(len(list(takewhile(lambda names: len(set(names)) == 1, folders))), 1)
    files = [replace(file, name="/".join(file.place.parts[shared:])) for file in files]
    return sorted(files, key=lambda file: natural_order(file.name))


def unread_folders(source: object, files: list[File]) -> int:
    """How many subfolders of a source hold none of these files, and no saved result."""
    folders = [x for path in _locations(source) for x in path.glob("[!.]*/") if x.is_dir()]
    read = {parent for file in files for parent in file.path.parents}
    return sum(_absolute(x) not in read and not (x / FILE_NAME).exists() for x in folders)


def _absolute(path: Path) -> Path:
    """Links are not followed, since a file's own name says who responded."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _locations(source: object) -> list[Path]:
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Sequence) or not all(isinstance(x, str | os.PathLike) for x in given):
        raise InputError(
            f"The source is a {type(source).__name__}. Give a DataFrame, a path, a folder, a pattern such as "
            "'data/*.csv', or a list of paths."
        )
    if not given:
        raise InputError("No file was given. Name a file or folder of trials.")
    return [Path(location).expanduser() for location in given]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Each format's library has its own exceptions for a damaged file, and warns of what it leaves aside."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name} does not fit in memory. Save only the columns that you need.") from None
    except Exception as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        legible = reason.isprintable() and not any(sign in reason for sign in ("\\x", "b'", 'b"'))
        raise InputError(
            f"{name} cannot be read ({shown(reason, 200) if reason and legible else 'it looks damaged'}). "
            "Check that it is a whole table of trials, in the format that its name ends with."
        ) from error


def limited_archive(data: bytes, name: str) -> zipfile.ZipFile:
    """Open a ZIP, such as a workbook, if it is within the limits. It never yields more than it declares."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    _limit_files(len(archive.infolist()), name)
    _limit_expansion(sum(member.file_size for member in archive.infolist()), len(data), name)
    return archive


def _expand(path: Path, deep: bool) -> list[Path]:
    try:
        if path.is_file():
            return [path]
        folder = path.is_dir()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
    pattern = f"{glob.escape(str(path))}/{'**/*' if deep else '*'}" if folder else str(path)
    found = list(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if not found and not folder:
        raise InputError(f"There is no file or folder {str(path)!r}. Check the spelling.")
    ours = {file for result in found if result.name == FILE_NAME for file in _saved_with(result)}
    asked = () if folder else [path.suffix.lower() or ".csv"]
    files = [file for file in found if _is_data(file, asked) and file not in ours and file.is_file()]
    if folder and deep:
        return _raw_part(files, len(path.parts)) or _no_data(path)
    return files or (_expand(path, deep=True) if folder else _no_data(path))


def _no_data(path: PurePath) -> list[Path]:
    raise InputError(f"{path} holds no data file ({', '.join(_FORMS)}).")


def _is_data(path: PurePath, asked: Collection[str] = ()) -> bool:
    ending = PurePath(path.name.lower().removesuffix(".gz")).suffix
    hidden = path.name.startswith((".", "~$"))  # the second is Excel's lock file
    return not hidden and (ending in asked or (ending in _FORMS and ending != ".psydat"))


def _raw_part(files: list[Path], depth: int) -> list[Path]:
    """BIDS keeps other versions of the data beside its folders of participants."""
    if any(file.parts[depth].startswith("sub-") for file in files):
        return [file for file in files if file.parts[depth] not in ("derivatives", "sourcedata", "code")]
    return files


def _saved_with(result: Path) -> list[Path]:
    """The files of a result that was saved among the data, whose tables are not trials."""
    try:
        saved = json.loads(result.read_bytes())
    except (OSError, ValueError, RecursionError):
        return []
    if not isinstance(saved, dict) or not {"format", "kind", "verdict"} <= saved.keys():
        return []
    return [result, *(result.parent / f"{table}.csv" for table in saved)]


def _unpacked(file: File) -> list[File]:
    if (size := file.path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{file.name} takes {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB a file. "
            "Split it, or save only the columns that you need."
        )
    if file.form != "zip":
        return [_gunzipped(file)]
    archive = limited_archive(file.read(), file.name)
    members = [
        File(file.path, file.place / name.lstrip("/"), name, False, partial(archive.read, name))
        for name in archive.namelist()
        if _is_data(PurePath(name)) and not name.endswith("/")
    ]
    if file.required and not members:
        _no_data(PurePath(file.name))
    return list(map(_gunzipped, members))


def _gunzipped(file: File) -> File:
    def expand() -> bytes:
        packed, content = file.read(), bytearray()
        with gzip.open(io.BytesIO(packed)) as stream:  # gzip does not say truly how large it will be
            while piece := stream.read(2**22):
                content += piece
                _limit_expansion(len(content), len(packed), file.name)
        return bytes(content)

    zipped = file.place.suffix.lower() == ".gz"
    return replace(file, place=file.place.with_suffix(""), read=expand) if zipped else file


def _limit_files(count: int, name: str) -> None:
    if count > MAX_FILES:
        raise InputError(f"{name} has {count:,} files, and the limit is {MAX_FILES:,}. Join some.")


def _limit_expansion(size: int, packed: int, name: str) -> None:
    if size > (most := min(max(MAX_EXPANSION * packed, _ANY_ARCHIVE), MAX_BYTES)):
        raise InputError(
            f"{name} expands to more than {most / 1e6:,.0f} MB, which is the limit for an archive of its "
            "size. If it does hold trials, unpack it, or save them as CSV."
        )
