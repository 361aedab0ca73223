"""What surrounds a table of any sort: notes, empty rows, and the corner that R leaves out."""

import numpy as np

from mcl.data.cells import plain_number
from mcl.formats.tables.grid import CellGrid

MOST_TITLES = 30  # rows above the header
_MOST_NOTES = 50  # rows below the table


def trim(grid: CellGrid, is_matrix: bool = False) -> None:
    _drop_footnotes(grid)
    if grid.codes.any(axis=0).sum() > 1:  # In a single column, an empty row is an empty cell.
        grid.drop_empty_rows()
    _restore_corner(grid, is_matrix)


def _drop_footnotes(grid: CellGrid) -> None:
    """Drop lone cells of text at the end, where an empty row parts them from a table of several columns."""
    tail = grid.codes[-_MOST_NOTES:]
    wide = np.flatnonzero(np.count_nonzero(tail, axis=1) > 1)
    if len(wide):
        end = len(grid) - len(tail) + wide[-1] + 1
        notes = grid.codes[end:]
        if len(notes) and not notes[0].any() and not any(map(plain_number, grid.words.at(notes.max(axis=1)))):
            grid.keep(slice(end))


def _restore_corner(grid: CellGrid, is_matrix: bool) -> None:
    """R's write.table gives the rows' names no heading, so its header is one cell short."""
    short = np.flatnonzero(grid.lengths != grid.lengths[-1])
    if not len(short) or (header := int(short[-1])) > MOST_TITLES or grid.lengths[header] != grid.lengths[-1] - 1:
        return
    names, width = grid.codes[header + 1 :, 0], int(grid.lengths[header])
    if not width or not grid.codes[header + 1 :, width].any() or len(np.unique(names)) < len(names):
        return
    # A title, or a decimal comma with no quotes, can leave the same shape, so there must be a further sign.
    names_columns = is_matrix and width > 1 and np.isin(names, grid.codes[header]).mean() >= 1 / 2
    are_numbers = all(map(str.isdecimal, grid.words.at(names)))
    signs = [grid.has_quoted_rows, are_numbers, width > 1 and (grid.has_quoted_rows or grid.words.separator in "\t;")]
    if names_columns or sum(signs) >= 2:
        grid.codes[header, : width + 1] = np.roll(grid.codes[header, : width + 1], 1)
        grid.lengths[header] += 1
