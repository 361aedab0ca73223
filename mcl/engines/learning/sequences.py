"""A table of observations as sequences, whether it has a row for each observation or for each sequence."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from mcl.data.cells import without_point
from mcl.data.columns import Cells, Column, LineOf, ranked
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import link_ends, suggests_sequences
from mcl.data.names import names_in
from mcl.data.table import Table, titles, written
from mcl.data.times import are_times
from mcl.engines.learning.counts import row_weights, tally
from mcl.engines.learning.options import FitOptions
from mcl.engines.learning.time_columns import TimeColumn, heading_times, may_be_time, named_time, unnamed_times
from mcl.errors import MclError
from mcl.numerics.arrays import Floats, Ints
from mcl.runtime.context import limits, note

_ARROW = re.compile(r"\w ?-?> ?(?=\w)")
_MONTHS = " jan feb mar apr may jun jul aug sep oct nov dec"


class Sequences(NamedTuple):
    """Observations in the order of their source. Those of different sequences may be interleaved."""

    cells: Cells
    groups: Ints  # the sequence of each, counted from 0
    line: LineOf
    unit: str  # what `line` counts
    weights: Floats | None = None  # of each sequence
    time: TimeColumn | None = None  # by which they are to be sorted
    unnamed_times: Sequence[TimeColumn] = ()  # which no option names, and which the order of the rows must fit


def sequences_in(table: Table, options: FitOptions) -> Sequences:
    by = list(map(table.column, options.by))
    weight = table.column(options.weight) if options.weight else None
    if options.columns:
        return _in_rows(table, options, by, weight)
    times = list(map(table.column, options.time or ()))
    column = table.column(options.column) if options.column else _only_column(table, options, [*by, *times, weight])
    if column in (*by, *times):
        role = "the time" if column in times else "the one that splits them"
        raise Fault(f"{column.title} cannot be both the column of states and {role}")
    if not column.cells.codes.any():
        raise table.header_fault(f"there is nothing below {excerpt(column.title)}")
    if options.split is not None:
        return _in_cells(table, column, options.split, row_weights(table, options, [column], *by))
    if len({len(_ARROW.findall(word)) for word in column.sample} - {0}) > 1:
        raise table.header_fault(f"the cells of {column.title} look like whole paths", 'add split=">"')
    groups = _groups(table, by, column, options)
    weights = row_weights(table, options, [column], *by, *times, may_be_tallied=False)
    sequences = Sequences(column.cells, groups, table.line, table.unit, _of_each_sequence(table, weights, groups))
    spare = table.besides(column, weight, *by)
    if not by:
        _note_unnamed_sequences(table, spare)
    if times:
        return sequences._replace(time=named_time(table, times, spare, options))
    return sequences._replace(unnamed_times=unnamed_times(table, spare, options) if options.time is None else ())


# ---- A row for each observation


def _only_column(table: Table, options: FitOptions, taken: list[Column | None]) -> Column:
    if table.has_header and (ends := link_ends([column.name for column in table.columns])):
        names = ", ".join(written(table.columns[end].title) for end in ends)
        raise table.header_fault(
            "it is not clear which column to read", f"if each row is a move, add columns=[{names}]"
        )
    spare = [column for column in table.besides(table.index, *taken) if not may_be_time(column, options)]
    if len(spare) == 1 and table.has_header:
        return spare[0]
    more = "" if options.by else "; by=, if a column tells several sequences apart"
    return table.only_column(*taken, more_help=f"{more}; or columns=*, if each row is a sequence")


def _groups(table: Table, by: Sequence[Column], observed: Column, options: FitOptions) -> Ints:
    groups = np.zeros(table.height, dtype=np.int64)
    for place, column in enumerate(by):
        if column.array is None:
            _, ids = names_in(column.cells, table.line, options.is_missing, options.ignore_case, without_point)
        else:
            _, ids = ranked(column.array)
        for row in np.flatnonzero((ids < 0) & (observed.cells.codes > 0))[:1]:
            word = column.cells.words.texts[column.cells.codes[row]]
            help = f"if {word} is a name, say which words are not, as in missing=[]" if word else None
            raise table.fault(row, f"this row has no {column.title}, so its sequence is not known", help)
        groups = ranked(groups * (int(ids.max()) + 2) + ids)[1] if place else ids + 1
    return groups


def _of_each_sequence(table: Table, weights: Floats | None, groups: Ints) -> Floats | None:
    if weights is None:
        return None
    shared = np.zeros(groups.max() + 1)
    shared[groups[::-1]] = weights[::-1]
    for row in np.flatnonzero(shared[groups] != weights)[:1]:
        raise table.fault(
            row,
            "the weight changes within a sequence, so it could count a move, or the steps spent in a state",
            "give each sequence one weight, or list the moves in two columns and name them with columns=",
        )
    return shared


def _note_unnamed_sequences(table: Table, spare: Sequence[Column]) -> None:
    for column in spare:
        if suggests_sequences(column.name) and 1 < len(set(column.sample)) < len(column.sample):
            note(f"{table.source} is read as one sequence; to split it, add by={written(column.title)}")
            return


# ---- A row for each sequence


def _in_rows(table: Table, options: FitOptions, by: list[Column], weight: Column | None) -> Sequences:
    is_listed = isinstance(options.columns, tuple)
    columns = list(map(table.column, options.columns or ())) if is_listed else table.besides(table.index, weight, *by)
    weights = row_weights(table, options, columns if is_listed else [], *by, may_be_tallied=is_listed)
    if len(columns) < 2:
        raise table.header_fault("a sequence needs at least two columns")
    block = Cells.side_by_side([column.cells for column in columns])
    groups, places = np.nonzero(
        np.logical_or.accumulate(block.codes[:, ::-1] > 0, axis=1)[:, ::-1]
    )  # to each row's end
    if not len(groups):
        raise table.header_fault("these columns are empty")
    cells, time = block._replace(codes=block.codes[groups, places]), None
    if not is_listed and not _are_headed_by_times(table, columns, options):
        _require_shared_states(table, columns, cells, places, options)
    elif not is_listed and options.time is None:
        headed = heading_times(table, columns, options)
        time = TimeColumn("the header", [headed._replace(ranks=headed.ranks[places])])
    return Sequences(cells, groups, lambda at: table.line(int(groups[at])), table.unit, weights, time)


def _require_shared_states(
    table: Table, columns: Sequence[Column], cells: Cells, places: Ints, options: FitOptions
) -> None:
    """Refuse a column of ids or of some attribute, whose values would become states. `places` are the columns."""
    if not table.has_header:
        return
    codes, places = cells.codes[cells.codes > 0].astype(np.int64), places[cells.codes > 0]
    columns_with = np.bincount(ranked(codes * len(columns) + places)[0] // len(columns))
    own, filled = (np.bincount(places, each, len(columns)) for each in (columns_with[codes] == 1, None))
    for column, is_apart in zip(columns, 2 * own > filled, strict=True):
        if is_apart or suggests_sequences(column.name):
            message = f"the column {excerpt(column.title)} could hold states, or say something else of each row"
            raise table.header_fault(message, _how_to_leave_out([column], options))


def _how_to_leave_out(columns: Sequence[Column], options: FitOptions) -> str:
    names = [*map(written, options.by), *(written(column.title) for column in columns)]
    by = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
    return f"if it is no part of the sequences, write by={by}; or list the columns to read, as in columns=[a, b, c]"


def _are_headed_by_times(table: Table, columns: Sequence[Column], options: FitOptions) -> bool:
    names = [column.name for column in columns]
    if not table.has_header or options.dates:
        return table.has_header
    months = [_MONTHS.find(f" {name[:3].casefold()}") // 4 if len(name) > 2 else -1 for name in names]
    if min(months) >= 0 and options.time is None and len({gap % 12 for gap in np.diff(months)}) > 1:
        raise table.header_fault("the months are not in order", "list them in order, as in columns=[Jan, Feb, Mar]")
    others = [column for column, is_time in zip(columns, are_times(names), strict=True) if not is_time]
    if others and 2 * len(others) < len(columns):
        message = f"the columns are headed by times, but for {titles(others)}"
        raise table.header_fault(message, _how_to_leave_out(others, options))
    return not others


def _in_cells(table: Table, column: Column, mark: str, weights: Floats | None) -> Sequences:
    """Each distinct cell is split once, and weighs as much as all its rows."""
    paths, places = column.cells.distinct()
    parts_of: Callable[[str], Sequence[str]] = methodcaller("split", mark.strip() or None) if mark else str
    lengths = np.fromiter(map(len, map(parts_of, paths)), np.int64)
    if lengths.max() < 2:
        raise MclError(f"no cell of {column.title} holds {excerpt(mark)}, as in {excerpt(paths[0])}")
    if mark.strip() == ">" and all(path.count("->") == path.count(">") for path in paths):
        raise MclError(f'the states in {column.title} are parted by "->"', 'write split="->"')
    limits().check("cells", int(lengths.sum()), "these sequences")
    groups = np.repeat(np.arange(len(paths)), lengths)
    totals = tally(places + 1, weights, len(paths) + 1)[1:]
    cells = Cells.of(map(str.strip, chain.from_iterable(map(parts_of, paths))))
    return Sequences(cells, groups, lambda at: table.line(int((places == groups[at]).argmax())), table.unit, totals)
