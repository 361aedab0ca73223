"""Times that are spread over several columns, such as a year and a month."""

import re
from collections.abc import Sequence

import numpy as np

from mcl.data.cells import without_point
from mcl.data.columns import Cells, Column, ranked
from mcl.data.headings import calendar_part

# The parts that make a time together, the fullest first, and how their cells are joined.
_FORMS = {
    ("year", "month", "day", "time"): "{}-{}-{} {}",
    ("year", "month", "day"): "{}-{}-{}",
    ("date", "time"): "{} {}",
    ("year", "month"): "{}-{}",
    ("year", "quarter"): "{}-Q{}",
    ("year", "week"): "{}-W{:0>2}",
}
FORMS_HELP = "join a date and a time; a year and a quarter or a week; or a year, a month, a day and a time"


def parts_among(columns: Sequence[Column]) -> list[Column]:
    """Those that make a time together, the largest part first. There may be none."""
    by_part = {calendar_part(column.name): column for column in reversed(columns)}
    return next(([by_part[part] for part in parts] for parts in _FORMS if by_part.keys() >= set(parts)), [])


def joined(parts: Sequence[Column], name: str) -> Column:
    """One column of text, from those that `parts_among` found."""
    kinds = tuple(calendar_part(column.name) or "" for column in parts)
    places = np.zeros(len(parts[0].cells.codes), dtype=np.int64)
    for codes, words in (column.cells for column in parts):
        places = ranked(places.astype(np.int64) * len(words.texts) + codes)[1]
    rows = np.zeros(places.max() + 1, dtype=np.int64)
    rows[places] = np.arange(len(places))
    pieces = [
        [_piece(kind, word) for word in column.cells.words.at(column.cells.codes[rows])]
        for kind, column in zip(kinds, parts, strict=True)
    ]
    texts = (_FORMS[kinds].format(*cells) if all(cells) else "" for cells in zip(*pieces, strict=True))
    return Column.of_cells(name, Cells.picked(places, texts))


def _piece(kind: str, word: str) -> str:
    word = without_point(word)
    if kind == "time":
        return f"{word}:00" if word.isdecimal() else word
    if kind == "date":  # A column of moments at midnight holds dates.
        return re.sub(r"[T ]00:00:00(?:\.0*)?$", "", word)
    return word.lstrip("QqWw") if kind in ("quarter", "week") else word
