"""Find the header in rows of text or of a worksheet, and where it comes again."""

import re
from collections.abc import Collection, Sequence

from historybias.trials.cells import as_number

TITLE_ROWS = 100
# Pieces shorter than this are trials that were saved one at a time, not people or blocks.
SHORTEST_TABLE = 5
_WORD = re.compile(r"[^\W\d_]+")
_MARKUP = re.compile(r"\{[^{]*\}|<[^<]*>")  # cells of JSON or HTML may hold any word


def find_header(lines: Sequence[str], named: str) -> tuple[int, bool]:
    """The line on which the table starts, and whether it is a header: the one with most of `named`."""
    wanted = _words(re.sub(r"'[^']*'|\"[^\"]*\"", "", named)) - {"column", "and", "or", "not", "in"}
    lines = [_MARKUP.sub("", line[:100_000]) for line in lines]
    hits = [len(wanted & _words(line)) for line in lines]
    most = max(hits)
    # A title may mention the columns too, but it fills fewer cells.
    rivals = (row for row, count in enumerate(hits) if count == most)
    best = max(rivals, key=lambda row: sum(1 for cell in re.split(r"[,;\t|]", lines[row]) if _words(cell)))
    if most:
        return best, True
    cells = [re.findall(r"[^,;\s|]+", line) for line in lines]
    for row, own in enumerate(cells):
        if sum(as_number(cell) is not None for cell in own) >= max(2, len(own) / 2):
            headed = row > 0 and len(cells[row - 1]) >= len(own) and lines[row - 1][:1] not in "%#"
            return row - headed, headed
    return best, True


def repeats_header(cells: Collection[object], header: Collection[object]) -> bool:
    """Whether a row starts another table, whose columns may differ a little or come in another order."""
    own, first = set(cells) - {""}, set(header) - {""}
    return len(own & first) >= max(2, min(len(own), len(first)) / 2)


def by_position(count: int) -> list[str]:
    return [f"column{i + 1}" for i in range(count)]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
