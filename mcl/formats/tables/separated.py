"""Text whose cells are parted by tabs, semicolons, commas, bars or spaces."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from mcl.data.cells import loose
from mcl.data.columns import Cells, Words, numbering
from mcl.data.faults import Fault
from mcl.formats.tables.grid import MOST_TITLES, SPACES, CellGrid
from mcl.numerics.arrays import Ints
from mcl.runtime.context import progress

if TYPE_CHECKING:
    from _csv import Reader

_ONE_COLUMN = "\x1f"
_DECLARED = re.compile(r'"?sep=([^\w"\n])"?[,;\t]*\n', re.IGNORECASE)  # Excel's first line


def find_separator(text: str, spaces: bool, wanted: Sequence[str] = ()) -> str:
    """The separator that the first lines share. The comma comes late, because it is also a decimal mark.

    If that leaves a choice, as `home;cart,3` does, the one that sets the `wanted` headings apart is taken.
    """
    top = text[:200_000].replace(",\t", ",").replace(";\t", ";")
    lines = [line for line in re.sub(r'"[^"]*"', '"', top).split("\n", 200)[:200] if line.strip() and line[0] != "#"]
    shares = {separator: sum(separator in line for line in lines) for separator in "\t;,|"}
    shares[SPACES] = sum(len(line.split()) > 1 for line in lines)
    spaces = spaces or 2 * sum(line.startswith('" ') for line in lines) >= len(lines)  # R's write.table
    with_commas = [line.split() for line in lines if "," in line]
    if spaces and sum(map(_has_decimal_commas, with_commas)) > len(with_commas) / 2:
        shares[","] = 0
    if shares["|"] > shares[","]:
        shares[","] = 0
    needed = max(max(share for mark, share in shares.items() if spaces or mark != SPACES) / 2, min(len(lines), 2), 1)
    shared = [mark for mark, share in shares.items() if share >= needed and (spaces or mark != SPACES)]
    if wanted:
        marks = [*shared, _ONE_COLUMN, SPACES, *shares]
        titles, keys = top.replace('"', "").split("\n", MOST_TITLES)[:MOST_TITLES], set(map(loose, wanted))
        for mark in marks:
            headers = ([loose(cell) for cell in cells_of(line[:20_000], mark)] for line in titles)
            if any(keys.issubset(cells) and (len(cells) > 1 or mark in (_ONE_COLUMN, SPACES)) for cells in headers):
                return mark
    return shared[0] if shared else SPACES if spaces else _ONE_COLUMN


def cells_of(line: str, separator: str) -> list[str]:
    """Roughly, for a look at one line: quotes do not hide a separator."""
    return [cell.strip().strip('"') for cell in line.split(None if separator == SPACES else separator)]


def _has_decimal_commas(words: list[str]) -> bool:
    numbers = [word for word in words if "," in word]
    return len(words) > 1 and all(re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?%?", word) for word in numbers)


def read_grid(
    text: str,
    source: str,
    separator: str | None = None,
    *,
    spaces: bool = False,
    wanted: Sequence[str] = (),
    within_cells: str | None = None,
    lines_above: int = 0,
) -> CellGrid:
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() - 1 :], declared[1]
    if "\0" in text[:4096]:
        raise Fault("this is not text, or not UTF-8", 'if it is UTF-16, add encoding="utf-16"', 1)
    text = unicodedata.normalize("NFC", text)  # an accent may be stored apart from its letter, and looks the same
    separator = separator or find_separator(text, spaces, wanted)
    if not wanted and within_cells and within_cells.strip() == separator and '"' not in text[:4096]:
        separator = _ONE_COLUMN

    def reader() -> "Reader":
        lines: Iterator[str] = StringIO(text.replace("\t", " ") if separator == SPACES else text)
        # The empty line comes out as an empty row, unless an open quote swallows it.
        lines = chain(map(str.strip, lines) if separator == SPACES else lines, ["\n"])
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def line_of(row: int) -> int:
        rows = reader()
        for _ in islice(rows, row):
            pass
        return rows.line_num + 1 + lines_above

    code_of, rows = numbering(), reader()
    codes: list[Ints] = []
    lengths: list[int] = []
    try:
        # A few rows at a time: a million live lists would keep the garbage collector busy.
        while some := list(islice(rows, 512)):
            lengths += map(len, some)
            codes.append(np.fromiter(map(code_of.__getitem__, map(str.strip, chain.from_iterable(some))), np.int32))
            progress("reading a table")
    except csv.Error:
        line = rows.line_num + lines_above
        raise Fault("a cell that reaches this line is too long", "is a quote left open?", line) from None
    if lengths.pop():
        raise Fault("a quote is never closed", line=line_of(len(lengths)))
    cells = Cells(np.concatenate(codes), Words(list(code_of), separator))
    grid = CellGrid(source, cells, np.array(lengths, dtype=np.int64), line_of)
    grid.has_quoted_rows = text[-10_000:].rstrip().rpartition("\n")[2].startswith('"')
    return grid
