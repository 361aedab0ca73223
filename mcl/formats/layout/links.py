"""Tables whose rows are links: which columns are the source, the target and the weight."""

from typing import NamedTuple

import numpy as np

from mcl.data import headings
from mcl.data.cells import loose, plain_number
from mcl.data.columns import Column
from mcl.data.faults import excerpt
from mcl.data.names import missing_values
from mcl.data.table import Table, titles, written
from mcl.errors import counted
from mcl.formats.layout.margins import table_below_units, trim
from mcl.formats.options import LinkOptions
from mcl.formats.tables.grid import MOST_TITLES, SPACES, CellGrid
from mcl.runtime.context import note

# Years, packed dates, and the seconds or milliseconds since 1970 of the years from 1990 to 2040.
_TIME_RANGES = ((1900, 2100), (19000101, 21001231), (6.3e8, 2.2e9), (6.3e11, 2.2e12))
_FEWEST_ROW_NUMBERS = 4


class LinkColumns(NamedTuple):
    source: Column
    target: Column
    weight: Column | None


# ---- The header


def link_table(grid: CellGrid, options: LinkOptions) -> Table:
    trim(grid)
    grid.drop_empty_rows()
    if table := headed_links(grid, options):
        return table
    has_header = _drop_titles(grid)
    grid.drop_empty_columns()
    if not has_header:
        filled = np.count_nonzero(grid.codes, axis=1)
        for row in np.flatnonzero((filled < 2) | (filled > 3) & (filled != filled[0]))[:1]:
            items = counted(filled[row], "item")
            raise grid.fault(row, f"an edge is a source, a target and perhaps a weight, but this line has {items}")
        if grid.width > 2 and (bare := grid.lengths == 2).any():
            grid.codes[bare, 2] = grid.words.code_of("1")
    return table_below_units(grid, has_header)


def headed_links(grid: CellGrid, options: LinkOptions) -> Table | None:
    """If a row near the top has headings such as from and to, or those that are wanted, the table below it."""
    for row in range(min(len(grid), MOST_TITLES)):
        cells = grid.texts(row)
        if options.ends:
            if not set(map(loose, options.ends)).issubset(map(loose, cells)):
                continue
        elif not (ends := headings.link_ends(cells)) or (
            grid.recurs(row, list(ends)) and not any(map(headings.suggests_weight, cells))
        ):
            continue
        for long in row + np.flatnonzero(grid.codes[row:, grid.lengths[row] :].any(axis=1))[:1]:
            raise grid.fault(long, "this row has more cells than the header", grid.comma_help)
        grid.keep(slice(row, None))
        grid.drop_empty_columns()
        return table_below_units(grid, has_header=True)
    return None


def _drop_titles(grid: CellGrid) -> bool:
    """Drop what stands above the header or, if there is none, above the first edge. Say whether there is one."""
    filled = np.count_nonzero(grid.codes[:MOST_TITLES], axis=1)
    first = int((filled > 1).argmax())
    indent = int(grid.codes[first:].any(axis=0).argmax())
    if not grid.codes[first, indent] and grid.codes[first + 1 :, indent].all() and len(grid) > first + 1:
        grid.keep(slice(first, None))  # above row numbers, as R and pandas write them
        return True
    top = [grid.words.at(row[row > 0]) for row in grid.codes[:MOST_TITLES]]
    body = next((row for row, cells in enumerate(top) if len(cells) > 1 and any(map(plain_number, cells[:3]))), first)
    ends = slice(indent, indent + 2)
    numbered = not grid.is_text(slice(body, None))[:, ends].any()
    weighted = grid.width > indent + 2 and grid.codes[body:, indent + 2].all()
    if body and (numbered or weighted) and not any(grid.recurs(row, ends) for row in range(first, body)):
        has_header = bool(filled[body - 1] == filled[body])
        if not has_header:
            note(f"{grid.source}: the edges start on line {grid.line(body)}, and what is above it is read as a title")
        grid.keep(slice(body - has_header, None))
        return has_header
    grid.keep(slice(first, None))
    if headings.are_made_up(top[first]) and not plain_number(top[first][0]):
        return not grid.recurs(0, ends)
    is_table = grid.words.separator != SPACES and len(grid) > 2
    if is_table and not (numbered or (weighted and plain_number(top[first][-1])) or grid.recurs(0, ends)):
        message = f"{excerpt(', '.join(top[first]))} could be a heading or an edge"
        names = ", ".join(map(excerpt, top[first][:2]))
        raise grid.fault(0, message, f"for a heading, add columns=[{names}]; for an edge, head the columns from and to")
    return False


# ---- The columns


def link_columns(table: Table, options: LinkOptions) -> LinkColumns:
    source, target = _ends(table, options)
    spare = [column for column in table.besides(source, target) if column is not table.index]
    if isinstance(options.weight, str):
        if (weight := table.column(options.weight)) in (source, target):
            raise table.header_fault(f"{options.weight} cannot be both an end of a link and its weight")
        return LinkColumns(source, target, weight)
    if options.weight is False:
        return LinkColumns(source, target, None)
    if options.weight and len(spare) != 1:
        raise table.header_fault("weight=true needs just one column beside the source and the target", "name it")
    return LinkColumns(source, target, spare[0] if options.weight else _weight(table, spare))


def _ends(table: Table, options: LinkOptions) -> tuple[Column, Column]:
    if options.ends:
        return table.column(options.ends[0]), table.column(options.ends[1])
    if table.has_header and (ends := headings.link_ends([column.name for column in table.columns])):
        return table.columns[ends[0]], table.columns[ends[1]]
    first = table.columns[0]
    columns = [column for column in table.columns if not headings.suggests_weight(column.name)]
    is_index = first is table.index or (headings.suggests_id(first.name) and first.counts_rows)
    if is_index and len(columns) > 2:
        columns = columns[1:]
    if len(columns) < 2:
        raise table.header_fault("a link needs a source and a target, but there is only one column for them")
    has_spare = len(columns) > 3 or (len(columns) == 3 and table.has_header and not columns[2].holds_numbers)
    if has_spare and (table.has_header or options.weight is None):
        raise table.header_fault(
            f"it is not clear which of {titles(columns)} are the source and the target",
            "name them, as in columns=[a, b]; a matrix is read by load",
        )
    if len(columns) == 3 and options.weight is None and _may_be_row_numbers(table, *columns):
        names = ", ".join(written(column.title) for column in columns[1:])
        raise table.header_fault(
            "the first column could number the rows, or hold the sources",
            f"for row numbers, add columns=[{names}] weight=false; for sources, add weight=true",
        )
    if not table.has_header and options.weight is None and _may_be_matrix(table):
        message = "these three rows could be three links, or a matrix"
        raise table.header_fault(message, "for links, add weight=true; for a matrix, use load, with normalize=true")
    return columns[0], columns[1]


def _may_be_matrix(table: Table) -> bool:
    """Whether a square of three has what links seldom do: a weight of 0, a fraction for an id, or only 0s and 1s."""
    if not table.height == len(table.columns) == 3 or not all(column.holds_numbers for column in table.columns):
        return False
    rows = np.nan_to_num(np.stack([column.numbers for column in table.columns], axis=1))
    return bool(not rows[:, 2].all() or (rows[:, :2] % 1).any() or rows.max() <= 1)


def _may_be_row_numbers(table: Table, first: Column, second: Column, third: Column) -> bool:
    if not first.counts_rows or not (third.holds_integers or not third.holds_numbers):
        return False
    if not second.holds_numbers:
        return True
    is_path = (second.numbers == first.numbers + 1)[:-1].all()
    return table.height >= _FEWEST_ROW_NUMBERS and not is_path and len(set(third.sample)) > 1


def _weight(table: Table, spare: list[Column]) -> Column | None:
    """The column that is plainly the weight. One that may be something else is refused."""
    named = [column for column in spare if headings.suggests_weight(column.name)]
    if not table.has_header:
        candidates = spare
    else:
        numeric = [
            column
            for column in spare
            if column.may_hold_amounts(missing_values()) and not headings.suggests_id(column.name)
        ]
        candidates = named or [c for c in numeric if not (headings.suggests_time(c.name) and _holds_times(c))]
    if len(candidates) > 1:
        message = f"the weight of each link could be {titles(candidates, 'or')}"
        raise table.header_fault(message, f"name it, as in weight={written(candidates[0].title)}, or add weight=false")
    if named or not candidates:
        return candidates[0] if candidates else None
    (column,) = candidates
    is_time = headings.suggests_time(column.name) or _holds_times(column)
    if is_time or (column.counts_rows and table.height >= _FEWEST_ROW_NUMBERS):
        raise table.header_fault(
            f"{excerpt(column.title)} could be the weight of each link, or its {'time' if is_time else 'id'}",
            f"add weight={written(column.title)} to weigh the links by it, or weight=false to count each once",
        )
    if table.has_header:
        note(f"{table.source}: the column {excerpt(column.title)} is read as the weight of each link")
    return column


def _holds_times(column: Column) -> bool:
    numbers = column.numbers[column.numbers != 0]
    if not len(numbers) or (numbers.max() < 1e4 and (numbers % 1).any()):
        return False
    return any(low <= numbers.min() and numbers.max() <= high for low, high in _TIME_RANGES)
