"""Tables whose rows are records: observations, cases, or the entries of a map."""

from collections.abc import Sequence

import numpy as np

from mcl.data.cells import floats, loose
from mcl.data.csv_text import unguarded
from mcl.data.dates import looks_dated
from mcl.data.faults import excerpt
from mcl.data.names import missing_values
from mcl.data.table import Table
from mcl.errors import counted
from mcl.formats.layout.margins import table_below_units, trim
from mcl.formats.tables.grid import MOST_TITLES, CellGrid
from mcl.runtime.context import note

_ROWS_SEEN = 200


def record_table(grid: CellGrid, wanted: Sequence[str], is_ragged: bool = False) -> Table:
    """The header is the first row that names the columns wanted. Only a ragged table's rows may stop early."""
    trim(grid)
    first, is_named = _first_row(grid, wanted, is_ragged)
    grid.keep(slice(first, None))
    grid.drop_empty_columns()
    has_header = is_named or _has_header(grid, is_ragged)
    if has_header or not is_ragged:
        for row in np.flatnonzero(grid.lengths > grid.lengths[0])[:1]:
            top = "the header" if has_header else f"line {grid.line(0)}"
            message = f"this row has {counted(grid.lengths[row], 'cell')}, but {top} has {grid.lengths[0]}"
            raise grid.fault(row, message, grid.comma_help)
    if has_header and grid.width > 1 and np.isnan(floats(grid.texts(0))).any():  # Joined files repeat their header.
        is_data = (grid.codes != grid.codes[0]).any(axis=1)
        is_data[0] = True
        if not is_data.all():
            grid.keep(is_data)
    table = table_below_units(grid, has_header)
    for name in wanted:
        table.column(name)
    if grid.width > 1 and not is_ragged:
        grid.require_full_rows()
    return table


def _first_row(grid: CellGrid, wanted: Sequence[str], is_ragged: bool) -> tuple[int, bool]:
    """The row below any titles, and whether it names a column that is wanted."""
    first = int(grid.codes.any(axis=1).argmax())
    top, lengths = grid.codes[first : first + MOST_TITLES], grid.lengths[first : first + MOST_TITLES]
    keys = set(map(loose, wanted))
    named = [
        len(keys.intersection(loose(unguarded(word)) for word in grid.words.at(row))) if keys else 0 for row in top
    ]
    filled = np.count_nonzero(top, axis=1)
    is_wide = (filled >= min(2, filled.max())) | (top[:, 0] == 0) & (filled == filled.max() - 1) & (filled > 0)
    fits_body = lengths == lengths[-1]
    if is_ragged and grid.recurs(first):
        is_wide[0] = True  # a sequence of one state is no title
    elif (is_wide & fits_body)[:-1].any() and not any(named) and not is_ragged:
        is_wide &= fits_body
    row = max(range(len(top)), key=lambda row: (is_wide[row], named[row]))
    return first + row, named[row] > 0


def _has_header(grid: CellGrid, is_ragged: bool) -> bool:
    """With no column named: whether the first row is unlike those below it."""
    first, below = grid.texts(0), grid.codes[1:]
    if len(grid) == 1:
        return grid.width == 1 or not (is_ragged or floats(first)[-1] >= 0)
    if not first[0]:
        return True
    numbers = floats(first)
    is_number = ~np.isnan(numbers)
    recurs = np.isin(grid.codes[0], below) if is_ragged else (below == grid.codes[0]).any(axis=0)
    if grid.width == 1:
        return not recurs[0] and _has_one_heading(grid, bool(is_number[0]))
    seconds = [next(filter(None, grid.words.at(column)), "") for column in below[:_ROWS_SEEN].T]
    is_dated, above_dates = (np.array(list(map(looks_dated, words))) for words in (first, seconds))
    is_unlike = (is_number != ~np.isnan(floats(seconds))) | (is_dated != above_dates)
    is_unlike &= ~recurs & ~np.array(list(map(missing_values(), first)))
    if is_unlike.any() or not (recurs | is_number | is_dated).any():  # a word above numbers, or only new words
        return True
    gaps = set(np.diff(numbers[is_number]).tolist())
    if is_number.sum() < 2 + recurs.any() or gaps not in ({1}, {-1}) or not (is_ragged or numbers[0] == 0):
        return False
    # These numbers count the columns or the years.
    if is_ragged and not recurs[is_number].any():
        return True
    message = f"{excerpt(', '.join(first))} could be the header, or data"
    raise grid.fault(0, message, "give the columns headings that are not numbers")


def _has_one_heading(grid: CellGrid, is_number: bool) -> bool:
    """Of a single column whose first cell does not come again."""
    below = grid.codes[1:, 0][grid.codes[1:, 0] != 0]
    are_numbers = ~np.isnan(grid.words.values[below])
    if not is_number and are_numbers.all():
        return True
    if (is_number and are_numbers.any()) or (len(below) and below[0] not in below[1:]):
        message = "it is not clear where the heading ends and the observations begin"
        raise grid.fault(0, message, "give the column a heading, and name it with column=")
    note(f"{grid.source}: {excerpt(grid.texts(0)[0])} is read as a heading, not as an observation")
    return True
