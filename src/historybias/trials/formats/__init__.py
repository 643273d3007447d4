"""The tables in a file, by its format. Each format's library is imported when it is needed."""

import io
from collections.abc import Iterator
from dataclasses import replace

from historybias.common.errors import InputError
from historybias.trials.formats import arrays, records, text, workbook
from historybias.trials.sheet import Sheet, limit_rows
from historybias.trials.sources import File

# Unicode shows itself. The older encodings cannot be told apart by a few words among numbers.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WESTERN = "Text was assumed to be Western (cp1252). If labels look wrong, give its encoding, such as cp1250."


class NotATableError(InputError):
    """A file holds something else, and may be skipped if others hold the trials."""


def file_sheets(file: File, named: str, encoding: str | None = None) -> Iterator[Sheet]:
    """Each table in a file. `named` holds the user's column names, by which a header is known."""
    if not file.path.stat().st_size:
        return iter(())
    match file.form:
        case "workbook":
            return workbook.sheets(file, named)
        case "parquet":
            return _parquet(file)
        case "matlab":
            return arrays.matlab_sheets(file)
        case "numpy":
            return arrays.numpy_sheets(file)
        case "r":
            return arrays.r_sheets(file)
        case "pickle":
            raise NotATableError(arrays.never_unpickled(file.name))
        case "zip":
            raise InputError(f"{file.name} is an archive inside another. Unpack the outer one.")
    return _written(file, named, encoding)


def _written(file: File, named: str, encoding: str | None) -> Iterator[Sheet]:
    """Delimited text or JSON. JATOS ends every export in .txt, so the content decides."""
    content, assumed = _decode(file, encoding)
    if content[:1000].rstrip("\0").count("\0") > 2:
        raise NotATableError(
            f"{file.name} is not text. Give it the ending of its own format, or export the trials as CSV."
        )
    content = content.removeprefix("\ufeff").replace("\0", "")  # a crash can leave these at the end
    is_json = file.form == "json" or records.looks_like_json(content)
    for sheet in (records if is_json else text).sheets(content, file.name, named):
        yield replace(sheet, assumed=[*sheet.assumed, *assumed]) if assumed else sheet


def _decode(file: File, encoding: str | None) -> tuple[str, list[str]]:
    """A file's text, and a sentence on its encoding if that had to be assumed."""
    data = file.read()
    if encoding:
        try:
            return data.decode(encoding), []
        except (UnicodeError, LookupError):
            raise InputError(
                f"{file.name} cannot be read with encoding={encoding!r}. Name another."
            ) from None
    if data.isascii() and b"\0" not in data:  # chardet would take longer than all the rest of a usual file
        return data.decode(), []
    from chardet import detect

    found = detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "cp1252"
    return data.decode(found, errors="backslashreplace"), [_WESTERN] if "1252" in found else []


def _parquet(file: File) -> Iterator[Sheet]:
    from pyarrow import parquet

    with parquet.ParquetFile(io.BytesIO(file.read())) as table:
        limit_rows(table.metadata.num_rows, file.name)
        header = table.schema_arrow.names
        yield Sheet(file.name, header, lambda at, _: [table.read([header[i]])[0].to_pandas() for i in at])
