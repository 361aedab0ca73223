"""What surrounds a table of any sort: notes, empty rows, and the corner that R leaves out."""

import re

import numpy as np

from mcl.data.cells import plain_number
from mcl.data.dates import looks_dated
from mcl.data.names import missing_values
from mcl.data.table import Table
from mcl.formats.tables.grid import MOST_TITLES, CellGrid
from mcl.runtime.context import note

_NOTE = re.compile(r"(?:sources?|notes?|fuente|notas?|quelle) ?[:.]|\*+ ?\w|# ", re.IGNORECASE)
_UNIT = re.compile(r"|[-–—%#]+|[(\[<][^\d,]*[)\]>]")
_ROWS_SEEN = 20
_MOST_NOTES = 50  # rows below the table


def trim(grid: CellGrid, is_matrix: bool = False) -> None:
    _drop_footnotes(grid)
    if grid.codes.any(axis=0).sum() > 1:  # In a single column, an empty row is an empty cell.
        grid.drop_empty_rows()
    _restore_corner(grid, is_matrix)


def _drop_footnotes(grid: CellGrid) -> None:
    """Drop lone cells of text at the end, where an empty row or a word such as Source parts them from a wider table."""
    tail = grid.codes[-_MOST_NOTES:]
    wide = np.flatnonzero(np.count_nonzero(tail, axis=1) > 1)
    if len(wide):
        end = len(grid) - len(tail) + wide[-1] + 1
        notes = grid.codes[end:]
        texts = grid.words.at(notes.max(axis=1))
        if texts and (not texts[0] or _NOTE.match(texts[0])) and not any(map(plain_number, texts)):
            grid.keep(slice(end))


def _restore_corner(grid: CellGrid, is_matrix: bool) -> None:
    """R's write.table gives the rows' names no heading, so its header is one cell short."""
    short = np.flatnonzero(grid.lengths != grid.lengths[-1])
    if not len(short) or (header := int(short[-1])) > MOST_TITLES or grid.lengths[header] != grid.lengths[-1] - 1:
        return
    names, width = grid.codes[header + 1 :, 0], int(grid.lengths[header])
    if not width or len(np.unique(names)) < len(names):
        return
    # A title, or a decimal comma with no quotes, can leave the same shape, so there must be a further sign.
    names_columns = is_matrix and width > 1 and np.isin(names, grid.codes[header]).mean() >= 1 / 2
    are_numbers = all(map(str.isdecimal, grid.words.at(names)))
    signs = [grid.has_quoted_rows, are_numbers, width > 1 and (grid.has_quoted_rows or grid.words.separator in "\t;")]
    if names_columns or (sum(signs) >= 2 and grid.codes[header + 1 :, width].any()):
        grid.codes[header, : width + 1] = np.roll(grid.codes[header, : width + 1], 1)
        grid.lengths[header] += 1


def table_below_units(grid: CellGrid, has_header: bool) -> Table:
    """A row of units, such as `m3/s`, `(id)` or `-`, may follow the header."""
    if has_header and len(grid) > 3 and grid.width > 1 and _holds_units(grid):
        note(f"{grid.source}: {grid.unit} {grid.line(1)} is read as units, not as data")
        grid.keep(np.arange(len(grid)) != 1)
    return grid.table(has_header)


def _holds_units(grid: CellGrid) -> bool:
    def is_measure(word: str) -> bool:
        return bool(plain_number(word)) or looks_dated(word)

    words = grid.texts(1)
    if any(map(is_measure, words)):
        return False
    is_missing, below = missing_values(), grid.codes[2:_ROWS_SEEN].T
    stands_out = any(
        not is_missing(word) and all(map(is_measure, grid.words.at(column)))
        for word, column in zip(words, below, strict=True)
    )
    return (stands_out or all(map(_UNIT.fullmatch, words))) and not grid.recurs(1)
