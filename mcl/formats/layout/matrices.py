"""Tables that hold a matrix: labelled on top, on the left, on both sides or on neither; or listed link by link."""

from dataclasses import replace

import numpy as np

from mcl.data import headings
from mcl.data.cells import floats, matcher, plain_number
from mcl.data.columns import Column
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault
from mcl.data.table import Table
from mcl.formats.layout.links import headed_links
from mcl.formats.layout.margins import MOST_TITLES, trim
from mcl.formats.options import LinkOptions
from mcl.formats.rounding import MOST
from mcl.formats.tables.grid import CellGrid
from mcl.numerics.arrays import Array
from mcl.runtime.context import note

OTHER_USES = "a list of links is read by walk, and observations by fit"


# ---- The header


def matrix_table(grid: CellGrid, options: LinkOptions) -> Table:
    if not _is_bare(grid):
        trim(grid, is_matrix=True)
        grid.drop_empty_rows()
        if table := headed_links(grid, options):
            return table
        _drop_titles(grid)
    has_header = _has_header(grid)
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


def _has_header(grid: CellGrid) -> bool:
    if len(grid) < 2:
        return False
    codes, is_text = grid.codes, grid.is_text()
    if grid.width == 3 and (is_text[1:, 1].all() or not _names_rows(grid.texts(0)[1:], grid.words.at(codes[1:, 0]))):
        if not codes[0, :2].any() and codes[1:, :2].all():
            return True  # as pandas writes a stacked table
        if codes[0].all() and _lists_three_columns(grid.table(has_header=False)):
            return bool(
                is_text[0, :2].all() and (is_text[0, 2] or grid.texts(0)[2] == "0") and not grid.recurs(0, [0, 1])
            )
    # A lone word among numbers is a slip, and is reported as one.
    top, left = (2 * is_text[side].sum() > np.count_nonzero(codes[side]) for side in (np.s_[0, 1:], np.s_[1:, 0]))
    if top or (grid.width == 1 and is_text[0, 0]) or (left and len(grid) == grid.width):
        return True
    if not codes[0, 0] and (is_text[0].any() or is_text[:, 0].any()):
        return True
    if (is_text[0, 0] or not codes[0, 0]) and _is_labelled_by_numbers(grid):
        return True
    if len(grid) != grid.width + 1 or left:
        return False
    return _are_labels(grid.texts(0), grid.source, "row")


def _is_labelled_by_numbers(grid: CellGrid) -> bool:
    """Under a corner that is no number: whether the first row and the first column name the same states."""
    corner, *columns = grid.texts(0)
    if not _names_rows(columns, grid.words.at(grid.codes[1:, 0])):
        return not corner and len(grid) > grid.width and headings.are_made_up(columns)  # above row numbers
    numbers = np.nan_to_num(grid.words.values[grid.codes]).clip(0, 1e100)
    if not corner and len(grid) == grid.width:
        if _are_totals(numbers.sum(axis=1)):
            return False
        if not grid.codes.diagonal().any():
            message = "the first row and column could be labels, or weights beside an empty diagonal"
            raise grid.fault(0, message, "write from/to in the corner for labels, or 0 for weights")
    # Or the corner is itself a state, with a row of probabilities.
    return not (
        corner
        and len(grid) + 1 == grid.width
        and "from" not in corner.casefold()
        and _are_totals(numbers[:, 1:].sum(axis=1))
    )


def _are_labels(words: list[str], source: str, side: str) -> bool:
    """Whether the row or column that keeps a matrix from being square names its states."""
    numbers = floats(words).clip(-1e100, 1e100)
    if np.isnan(numbers).any():
        return True
    if (numbers != numbers.round()).any() and (numbers <= 1).all():
        return False  # these are probabilities, so a row or a column is missing
    if len(set(words)) == len(words):
        note(f"{source}: the first {side} is read as the names of the states")
    return True


def _names_rows(columns: list[str], rows: list[str]) -> bool:
    """Whether these could be the labels of a matrix: no two alike, and at least half the rows named by a column."""
    if "" in columns or len(set(columns)) < len(columns) or not 0 < len(rows) <= 2 * len(columns):
        return False
    found = [place for place in map(matcher(columns), map(unguarded, rows)) if place is not None]
    return 2 * len(set(found)) >= len(rows) and len(set(rows)) == len(rows)


def _are_totals(totals: Array) -> bool:
    return any(bool(np.all(np.abs(totals[totals != 0] / whole - 1) <= MOST)) for whole in (1, 100))


# ---- The index


def is_labelled_matrix(table: Table) -> bool:
    """Whether the first column and the header name the same states."""
    first, *others = table.columns
    if not table.has_header or table.height > 2 * len(others) or _holds_words(others[0]):
        return False
    if first is table.index and table.height > len(others) and first.counts_rows:
        return False  # these are row numbers
    return _names_rows([column.name for column in others], first.cells.texts())


def lists_links(table: Table) -> bool:
    """Whether each row is a link, and not the row of a matrix."""
    if is_labelled_matrix(table):
        return False
    if table.has_header and headings.link_ends([column.name for column in table.columns]):
        return True
    return len(table.fields) == 3 and _lists_three_columns(table)


def _lists_three_columns(table: Table) -> bool:
    source, target, weight = table.fields
    if table.height > 4 or (table.has_header and table.height > 3):
        return True
    first = int(not table.has_header and np.isnan(weight.numbers[0]))
    body = np.stack([source.numbers, target.numbers, weight.numbers]).T[first:]
    if np.isnan(body[:, :2]).any(axis=0).all():
        return True
    is_full = all(len(column.sample) == table.height for column in table.fields)
    if not (np.abs(body) < 1e100).all() or not is_full or _are_totals(body[-3:].sum(axis=1)):
        return False
    if table.height == 4 and len(set(body[0].tolist())) < 3 and not first:
        return True  # the first row repeats a number, so it is no header
    return bool(body[:, 2].any()) and _are_totals(
        np.bincount(np.unique(body[:, 0], return_inverse=True)[1], body[:, 2])
    )


def without_row_numbers(table: Table) -> Table:
    """If labels stand beside row numbers, the table that begins with the labels."""
    if table.index and table.index.holds_integers and len(table.columns) > 2:
        unnumbered, labels = replace(table, columns=table.columns[1:]), table.columns[1]
        if _holds_words(labels) or (not plain_number(labels.name) and is_labelled_matrix(unnumbered)):
            return unnumbered
    return table


def row_labels(table: Table) -> tuple[Column | None, list[Column]]:
    """The column that labels the rows of a matrix, if there is one, and the columns of numbers."""
    first, *others = table.columns
    return (first, others) if others and _labels_rows(table) else (None, list(table.columns))


def _holds_words(column: Column) -> bool:
    return bool(column.sample) and not column.holds_numbers


def _labels_rows(table: Table) -> bool:
    first, *others = table.columns
    if _holds_words(first) or not first.name:
        return True
    if not table.has_header:
        return table.height == len(others) and _are_labels(first.cells.texts(), table.source, "column")
    if table.height == len(table.columns) and _are_totals(np.nansum([c.numbers for c in table.columns], axis=0)):
        return False
    return is_labelled_matrix(table) or (
        table.height == len(others) and first.holds_integers and len(set(first.sample)) > 1
    )
