"""Of a file or a sheet that holds a chain: where its table begins, and whether the first row is a header.

In the examples, a slash ends a row.
"""

import numpy as np

from mcl.data import headings
from mcl.data.faults import Fault
from mcl.data.table import Table
from mcl.formats.layout.links import headed_links
from mcl.formats.layout.margins import trim
from mcl.formats.layout.matrix_index import are_labels, are_totals, lists_three_columns, names_rows
from mcl.formats.options import LinkOptions
from mcl.formats.tables.grid import MOST_TITLES, CellGrid
from mcl.numerics.arrays import Floats
from mcl.runtime.context import note

OTHER_USES = "a list of links is read by walk, and observations by fit"


def matrix_table(grid: CellGrid, options: LinkOptions) -> Table:
    if not _is_bare(grid):
        trim(grid, is_matrix=True)
        grid.drop_empty_rows()
        _join_axis_names(grid)
        if table := headed_links(grid, options):
            return table
        _drop_titles(grid)
    has_header = len(grid) > 1 and (_heads_links(grid) if _lists_links(grid) else _heads_matrix(grid))
    grid.require_full_rows()
    return grid.table(has_header)


def _is_bare(grid: CellGrid) -> bool:
    """Whether the grid is a square of numbers, in which an empty row or column is one of zeros."""
    return bool(len(grid) == grid.width == grid.lengths.min()) and not grid.is_text().any()


def _drop_titles(grid: CellGrid) -> None:
    filled = np.count_nonzero(grid.codes, axis=1)
    is_text = grid.is_text()
    # A title may hold a year, but most of its words are words.
    is_body = (is_text.sum(axis=1) < filled) & ~((filled == 1) & is_text.any(axis=1))
    if not is_body.any():
        raise Fault("the table holds no numbers", OTHER_USES)
    body = int(is_body.argmax())
    # The header is the last row of text, if it is wide enough; but no row that names states is dropped as a title.
    widest = filled[body:].max()
    wide = np.flatnonzero(filled[:body] >= max(widest - 1, min(widest, 2)))[:MOST_TITLES].tolist()
    naming = [row for row in wide if grid.recurs(row)]
    grid.keep(slice(naming[0] if naming else body - (body - 1 in wide), None))
    grid.codes = grid.codes[:, : grid.lengths.max()]
    if not _is_bare(grid):
        grid.drop_empty_columns()


def _join_axis_names(grid: CellGrid) -> None:
    """to,a,b / from / a,… is how pandas may name the two axes of a pivot table."""
    top = grid.codes[: min(len(grid) - 1, MOST_TITLES)]
    for row in np.flatnonzero(top[:-1].all(axis=1) & ~top[1:, 1:].any(axis=1))[:1].tolist():
        name, body = grid.codes[row + 1, 0], slice(row + 2, None)
        is_matrix = names_rows(grid.texts(row)[1:], grid.words.at(grid.codes[body, 0]))
        if is_matrix and name not in grid.codes[row] and not grid.is_text(body)[:, 1:].any():
            grid.codes[row, 0] = name
            grid.keep(np.arange(len(grid)) != row + 1)
            grid.keep(slice(row, None))


def _top_names_rows(grid: CellGrid) -> bool:
    return names_rows(grid.texts(0)[1:], grid.words.at(grid.codes[1:, 0]))


def _row_totals(grid: CellGrid, part: tuple[slice, slice]) -> Floats:
    totals: Floats = np.nan_to_num(grid.words.values[grid.codes[part]]).clip(0, 1e100).sum(axis=1)
    return totals


# ---- Three columns


def _lists_links(grid: CellGrid) -> bool:
    if grid.width != 3 or (_top_names_rows(grid) and not grid.is_text()[1:, 1].all()):
        return False
    return _is_stacked(grid) or bool(grid.codes[0].all() and lists_three_columns(grid.table(has_header=False)))


def _is_stacked(grid: CellGrid) -> bool:
    """,,0 / a,a,0.9 / … is how pandas writes a stacked table."""
    return bool(not grid.codes[0, :2].any() and grid.codes[1:, :2].all())


def _heads_links(grid: CellGrid) -> bool:
    """x,y,z or x,y,0, where x and y are no states."""
    is_text = grid.is_text(slice(1))[0]
    are_words = is_text[:2].all() and (is_text[2] or grid.texts(0)[2] == "0")
    return _is_stacked(grid) or bool(are_words and not grid.recurs(0, [0, 1]))


# ---- A matrix


def _heads_matrix(grid: CellGrid) -> bool:
    codes, is_text, is_square = grid.codes, grid.is_text(), len(grid) == grid.width
    # Mostly words. A lone one among numbers is a slip, and is reported as one.
    top, left = (2 * is_text[side].sum() > np.count_nonzero(codes[side]) for side in (np.s_[0, 1:], np.s_[1:, 0]))
    if top or (left and is_square) or (grid.width == 1 and is_text[0, 0]):
        return True
    if not codes[0, 0] and (is_text[0].any() or is_text[:, 0].any()):  # ,1,2,D / …
        return True
    if (is_text[0, 0] or not codes[0, 0]) and _is_labelled_by_numbers(grid):
        return True
    if is_square and grid.width > 2 and headings.are_made_up(grid.texts(0)):
        _require_clear_first_row(grid)
    return len(grid) == grid.width + 1 and not left and are_labels(grid.texts(0), grid.source, "row")


def _is_labelled_by_numbers(grid: CellGrid) -> bool:
    """Under a corner that is no number, as in from,1,2,3 / 1,… / 2,…"""
    corner, *columns = grid.texts(0)
    if not _top_names_rows(grid):
        return not corner and len(grid) > grid.width and headings.are_made_up(columns)  # ,0,1,2 above row numbers
    if corner:  # In start,0,1 / 1,0.5,0.5 it is a state, with a row of probabilities.
        is_left_labelled = len(grid) + 1 == grid.width and are_totals(_row_totals(grid, np.s_[:, 1:]))
        return "from" in corner.casefold() or not is_left_labelled
    if len(grid) != grid.width:
        return True
    if are_totals(_row_totals(grid, np.s_[:, :])):  # In ,1 / 1, the empty cells are zeros.
        return False
    if not grid.codes.diagonal().any():
        message = "the first row and column could be labels, or weights beside an empty diagonal"
        raise grid.fault(0, message, "write from/to in the corner for labels, or 0 for weights")
    return True


def _require_clear_first_row(grid: CellGrid) -> None:
    """1,2,3 at the top of a square could be the header of a matrix that lacks its last row."""
    top, below = ("." in "".join(grid.words.at(codes.ravel())) for codes in (grid.codes[:1], grid.codes[1:]))
    if (top and not below) or are_totals(_row_totals(grid, np.s_[1:, :])):
        message = "the first row could name the states, or hold weights"
        raise grid.fault(0, message, "label both the rows and the columns")
    note(f"{grid.source}: the first row is read as weights; if it names the states, label the rows too")
