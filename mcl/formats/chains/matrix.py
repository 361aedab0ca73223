"""A transition matrix in a table, with labels on top, on the left, both or neither; or in three columns."""

import re

import numpy as np

from mcl.core.states import States
from mcl.data.cells import loose, matcher, states_of
from mcl.data.faults import Fault, excerpt
from mcl.errors import counted, did_you_mean, listing
from mcl.formats.chains.edges import links_in_columns, take_headed_columns
from mcl.formats.chains.links import Links
from mcl.formats.rounding import MOST
from mcl.formats.tables.grid import CellGrid
from mcl.numerics.arrays import Array, Bools, Floats
from mcl.runtime.context import note

_TOTAL = re.compile(r"all|sum|suma|summe|somme|gesamt(ergebnis)?|(\w+ )?total(s|e|es)?( \w+)?")
_TO_FROM = re.compile(r"to\W+from", re.IGNORECASE)
_OTHER_USES = "a list of links is read by walk, and observations by fit"


def read(text: str, file: str) -> Links:
    table = CellGrid(text, spaces=True)
    table.drop_footnotes()
    if not _is_bare_matrix(table):
        table.drop_empty_rows()
        if take_headed_columns(table, file):
            if table.grid.shape[1] < 3:
                raise Fault("these links have no column of probabilities", _OTHER_USES)
            return links_in_columns(table, file)
        _trim(table)
    if _is_long(table):
        table.require_full_rows()
        if _is_text(table)[0].all() and not table.recurs(0, table.grid[0, :2]):
            table.keep(slice(1, None))
        return links_in_columns(table, file)
    top, left = _labelled_sides(table, file)
    table.require_full_rows()
    weights = table.weights(top, slice(left, None))
    columns = table.texts(table.grid[0, left:]) if top else None
    rows = table.texts(table.grid[top:, 0]) if left else None
    if rows and columns:
        weights = _without_totals(weights, rows, columns)
        del rows[len(weights) :], columns[weights.shape[1] :]
    states = _states(table, rows, columns, len(weights))
    sources = _match_rows(table, rows, columns) if rows and columns else list(range(len(weights)))
    width = weights.shape[1]
    return Links(
        states,
        np.repeat(np.array(sources, dtype=np.int32), width),
        np.tile(np.arange(width, dtype=np.int32), len(sources)),
        weights.ravel(),
        lambda link: table.line(top + link // width),
        table.printed,
        table.denominator(table.grid[top:, left:]),
        by_columns=bool(top and left and _TO_FROM.fullmatch(table.texts(table.grid[0, :1])[0])),
    )


def _is_text(table: CellGrid) -> Bools:
    is_text: Bools = np.isnan(table.values)[table.grid]
    return is_text


def _is_bare_matrix(table: CellGrid) -> bool:
    """Whether the table is a square of numbers, in which an empty row or column is one of zeros."""
    height, width = table.grid.shape
    return bool(height == width == table.lengths.min()) and not _is_text(table).any()


def _trim(table: CellGrid) -> None:
    """Drop titles and margins."""
    is_text = _is_text(table)
    filled = np.count_nonzero(table.grid, axis=1)
    only_text = is_text.sum(axis=1) == filled
    if only_text.all():
        raise Fault("the table holds no numbers", _OTHER_USES)
    body = int(only_text.argmin())
    # The header is the last row of text, if it is wide enough; but no row that names states is dropped as a title.
    widest = filled[body:].max()
    wide = np.flatnonzero(filled[:body] >= max(widest - 1, min(widest, 2)))[:30].tolist()
    naming = [row for row in wide if table.recurs(row, table.grid[row])]
    first = naming[0] if naming else body - (body - 1 in wide)
    table.keep(slice(first, None))
    table.grid = table.grid[:, : table.lengths.max()]
    if first < body and (table.lengths[1:] == table.lengths[0] + 1).all() and is_text[body:, 0].all():
        table.grid[0] = np.roll(table.grid[0], 1)  # R leaves out the corner
        table.lengths[0] += 1
    if not _is_bare_matrix(table):
        table.drop_empty_columns()
    if table.grid.shape[1] > 2 and _is_text(table)[1:, 1].any() and not _labels_match(table):
        table.drop_row_numbers()


def _labels_match(table: CellGrid) -> bool:
    """Whether the first column names the states that the first row names."""
    columns, rows = table.texts(table.grid[0, 1:]), table.texts(table.grid[1:, 0])
    if len(rows) != len(columns) or "" in columns:
        return False
    return set(map(matcher(columns), rows)) == set(range(len(columns)))


def _are_totals(totals: Array) -> bool:
    return any(bool(np.all(np.abs(totals[totals != 0] / whole - 1) <= MOST)) for whole in (1, 100))


def _is_long(table: CellGrid) -> bool:
    """Whether the table is from, to and weight, and not a matrix that happens to have three columns."""
    grid, is_text = table.grid, _is_text(table)
    if grid.shape[1] != 3 or not grid[0].all() or _labels_match(table):
        return False
    if len(grid) > 4:
        return True
    has_header = int(is_text[0, 2])
    if is_text[has_header:, 1].any() and is_text[has_header:, 0].any():
        return True
    body = table.values[grid[has_header:]]
    if not (np.abs(body) < 1e100).all() or not grid.all() or _are_totals(body[-3:].sum(axis=1)):
        return False
    if len(grid) == 4 and len(set(grid[0].tolist())) < 3:
        return True  # the first row repeats a number, so it is no header
    return bool(body[:, 2].any()) and _are_totals(np.bincount(table.distinct(grid[has_header:, 0])[1], body[:, 2]))


def _labelled_sides(table: CellGrid, file: str) -> tuple[int, int]:
    """Whether there are labels on top, and on the left."""
    grid, is_text = table.grid, _is_text(table)
    height, width = grid.shape
    # A lone word among numbers is a slip, and is reported as one.
    top, left = (2 * is_text[side].sum() > np.count_nonzero(grid[side]) for side in (np.s_[0, 1:], np.s_[1:, 0]))
    if min(height, width) > 1:
        if (top and left) or (height == width and (top or left or (is_text[0, 0] and _labels_match(table)))):
            return 1, 1
        if not grid[0, 0] and (is_text[0].any() or is_text[:, 0].any()):
            return 1, 1
    if height == width:
        if grid[0, 0] or not _labels_match(table) or _are_totals(table.values[grid].clip(0, 1e100).sum(axis=1)):
            return 0, 0
        if not grid.diagonal().any():
            message = "the first row and column could be labels, or weights beside an empty diagonal"
            raise table.fault(0, message, "write from/to in the corner for labels, or 0 for weights")
        return 1, 1
    sides = (1, 0) if height == width + 1 and not left else (0, 1) if width == height + 1 and not top else None
    labels = grid[0] if sides == (1, 0) else grid[:, 0]
    numbers = table.values[labels].clip(-1e100, 1e100)
    if sides and not np.isnan(numbers).any():
        if (numbers != numbers.round()).any() and (numbers <= 1).all():
            sides = None  # these are probabilities, so a row or a column is missing
        elif len(set(labels.tolist())) == len(labels):
            note(f"{file}: the first {'row' if sides[0] else 'column'} is read as the names of the states")
    if sides is None:
        table.require_full_rows()
        shape = f"{counted(height - top, 'row')} and {counted(width - left, 'column')}"
        help = _OTHER_USES if height > width + 2 else table.comma_help if width > height else None
        raise Fault(f"the matrix has {shape} of numbers, so it is not square", help)
    return sides


def _without_totals(weights: Floats, rows: list[str], columns: list[str]) -> Floats:
    """The weights without a last row or column that is headed as the total of the others, and is that."""
    if min(weights.shape) < 2 or np.allclose(weights.sum(axis=1), 1):
        return weights
    row_sums, column_sums = weights[:, :-1].sum(axis=1), weights[:-1].sum(axis=0)
    drops_column = bool(_TOTAL.fullmatch(loose(columns[-1]))) and np.allclose(row_sums, weights[:, -1], rtol=MOST)
    # In a pivot table of row percentages, the last row is the mean of the others and not their sum.
    is_summary = drops_column or np.allclose(column_sums, weights[-1], rtol=MOST)
    drops_row = bool(_TOTAL.fullmatch(loose(rows[-1]))) and is_summary
    are_sums = np.allclose(row_sums, weights[:, -1], atol=0) and np.allclose(column_sums, weights[-1], atol=0)
    if are_sums and len(weights) > 2 and not (drops_column or drops_row):
        raise Fault(
            f"{excerpt(columns[-1])} could be a state, or the totals of the rows and the columns",
            "head the totals Total; a state with these numbers must not come last",
        )
    return weights[: len(weights) - drops_row, : weights.shape[1] - drops_column]


def _states(table: CellGrid, rows: list[str] | None, columns: list[str] | None, size: int) -> States:
    labels = columns or rows
    if labels is None:
        return States.of(range(1, size + 1))
    seen = {""}
    for place, label in enumerate(labels):
        if label in seen:
            side = "column" if columns else "row"
            message = f"two {side}s are labelled {excerpt(label)}" if label else f"{side} {place + 1} has no label"
            raise table.fault(0 if columns else place, message)
        seen.add(label)
    return states_of(labels)


def _match_rows(table: CellGrid, rows: list[str], columns: list[str]) -> list[int]:
    """The state of each row. A state with a column but no row, as a default often has, is left with an empty one."""
    find = matcher(columns)
    sources: dict[int, None] = {}
    for row, label in enumerate(rows, start=1):
        if (state := find(label)) is None:
            message = f"no column is labelled {excerpt(label)}, as this row is" if label else "this row has no label"
            raise table.fault(row, message, did_you_mean(label, columns) or f"the columns are {listing(columns)}")
        if state in sources:
            raise table.fault(row, f"two rows are labelled {excerpt(label)}")
        sources[state] = None
    return list(sources)
