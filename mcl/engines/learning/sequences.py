"""A table of observations as sequences, whether it has a row for each observation or for each sequence."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mcl.data.cells import exact_number
from mcl.data.columns import Cells, Column, LineOf, ranked
from mcl.data.dates import looks_dated
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import link_ends, suggests_sequences, suggests_time
from mcl.data.names import names_in
from mcl.data.table import Table, titles, written
from mcl.data.times import Times, holds_dates, readings, times_of
from mcl.engines.learning.counts import row_weights
from mcl.engines.learning.options import FitOptions
from mcl.errors import MclError
from mcl.numerics.arrays import Floats, Ints
from mcl.runtime.context import limits, note


class TimeColumn(NamedTuple):
    """A column that may tell when each observation was made."""

    name: str  # as an option takes it
    readings: list[Times]  # several, where the day and the month cannot be told apart


class Sequences(NamedTuple):
    """Observations in the order of their source. Those of different sequences may be interleaved."""

    cells: Cells
    groups: Ints  # the sequence of each, counted from 0
    line: LineOf
    weights: Floats | None = None  # of each sequence
    time: TimeColumn | None = None  # by which they are to be sorted
    unnamed_times: Sequence[TimeColumn] = ()  # which no option names, and which the order of the rows must fit


def sequences_in(table: Table, options: FitOptions) -> Sequences:
    by = list(map(table.column, options.by))
    weight = table.column(options.weight) if options.weight else None
    if options.columns:
        return _in_rows(table, options, [*by, weight])
    time = table.column(options.time) if options.time else None
    column = table.column(options.column) if options.column else _only_column(table, options, [*by, time, weight])
    for other in {*by, time}.intersection([column]):
        role = "the time" if other is time else "the one that splits them"
        raise Fault(f"{column.title} cannot be both the column of states and {role}")
    if not column.cells.codes.any():
        raise table.header_fault(f"there is nothing below {excerpt(column.title)}")
    if options.split is not None:
        return _in_cells(table, column, options.split, row_weights(table, options, [column], *by))
    groups = _groups(table, by, column, options)
    weights = row_weights(table, options, [column, *by, *([time] if time else [])])
    sequences = Sequences(column.cells, groups, table.line, _of_each_sequence(table, weights, groups))
    if time:
        return sequences._replace(
            time=TimeColumn(written(time), [times_of(table, time, options.is_missing, options.dates)])
        )
    spare = table.besides(column, weight, *by)
    if not by:
        _note_unnamed_sequences(table, spare)
    return sequences._replace(unnamed_times=_unnamed_times(table, spare, options) if options.time is None else ())


# ---- A row for each observation


def _only_column(table: Table, options: FitOptions, taken: list[Column | None]) -> Column:
    if table.has_header and (ends := link_ends([column.name for column in table.columns])):
        names = ", ".join(written(table.columns[end]) for end in ends)
        raise table.header_fault(
            "it is not clear which column to read", f"if each row is a move, add columns=[{names}]"
        )
    spare = [column for column in table.besides(table.index, *taken) if not _may_be_time(column, options)]
    if len(spare) == 1 and table.has_header:
        return spare[0]
    more = "" if options.by else "; by=, if a column tells several sequences apart"
    return table.only_column(*taken, more_help=f"{more}; or columns=*, if each row is a sequence")


def _groups(table: Table, by: Sequence[Column], observed: Column, options: FitOptions) -> Ints:
    groups = np.zeros(table.height, dtype=np.int64)
    for place, column in enumerate(by):
        if column.array is None:
            _, ids = names_in(column.cells, table.line, options.is_missing, options.ignore_case)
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
            note(f"{table.source} is read as one sequence; for one for each {column.title}, add by={written(column)}")
            return


def _may_be_time(column: Column, options: FitOptions) -> bool:
    return bool(column.sample) and (suggests_time(column.name) or holds_dates(column, options.is_missing))


def _unnamed_times(table: Table, spare: Sequence[Column], options: FitOptions) -> list[TimeColumn]:
    found = []
    for column in spare:
        if not _may_be_time(column, options):
            continue
        try:
            found.append(TimeColumn(written(column), list(readings(table, column, options.is_missing).values())))
        except Fault as fault:
            if column.holds_numbers or holds_dates(column, options.is_missing):
                fault.help = f"the order of the rows cannot be checked by {column.title}; mend it, or add time=false"
                raise
            note(f"{table.source}: {excerpt(column.title)} holds no numbers or dates, so the rows are taken in order")
    return found


# ---- A row for each sequence


def _in_rows(table: Table, options: FitOptions, taken: list[Column | None]) -> Sequences:
    time = None
    if isinstance(options.columns, tuple):
        columns = list(map(table.column, options.columns))
    else:
        columns = table.besides(table.index, *taken)
    weights = row_weights(table, options, [] if options.columns == "*" else columns, *taken)
    if len(columns) < 2:
        raise table.header_fault("a sequence needs at least two columns")
    cells, width = Cells.side_by_side([column.cells for column in columns]), len(columns)
    if options.columns == "*":
        _require_shared_states(table, columns, cells)
        if options.time is None and (headed := _heading_times(table, columns, options)):
            time = TimeColumn("the header", [headed._replace(ranks=np.tile(headed.ranks, table.height))])
    groups = np.repeat(np.arange(table.height), width)
    return Sequences(
        cells._replace(codes=cells.codes.ravel()), groups, lambda at: table.line(at // width), weights, time
    )


def _require_shared_states(table: Table, columns: Sequence[Column], cells: Cells) -> None:
    """Refuse a column of ids or of some attribute, whose values would become states."""
    words, places = cells.distinct()
    columns_with = np.zeros(len(words) + 1, dtype=np.int64)
    for column_places in places.T:
        columns_with[np.unique(column_places)] += 1
    for column, column_places in zip(columns, places.T, strict=True):
        is_own = columns_with[column_places[column_places >= 0]] == 1
        if suggests_sequences(column.name) or (table.has_header and 2 * is_own.sum() > len(is_own)):
            raise table.header_fault(
                f"the column {excerpt(column.title)} could hold states, or say something else of each row",
                f"to leave it out, add by={written(column)}; to keep it, list the columns, as in columns=[a, b, c]",
            )


def _heading_times(table: Table, columns: Sequence[Column], options: FitOptions) -> Times | None:
    """The times that head the columns, such as years."""
    names = [column.name for column in columns]
    is_time = [exact_number(name) is not None or looks_dated(name) for name in names]
    if not table.has_header or not (options.dates or 2 * sum(is_time) > len(names)):
        return None
    if not options.dates and not all(is_time):
        others = [column for column, fits in zip(columns, is_time, strict=True) if not fits]
        help = f"to leave it out, add by={written(others[0])}; to keep it, list the columns"
        raise table.header_fault(f"the columns are headed by times, but for {titles(others)}", help)
    header = Column.of_cells("heading", Cells.of(names))
    headings = Table(table.source, [header], len(names), lambda _: table.line(-1))
    return times_of(headings, header, options.is_missing, options.dates)


def _in_cells(table: Table, column: Column, mark: str, weights: Floats | None) -> Sequences:
    """Each distinct cell is split once, and weighs as much as all its rows."""
    paths, places = column.cells.distinct()
    parts = [list(path) if not mark else path.split(None if mark.isspace() else mark.strip()) for path in paths]
    lengths = np.fromiter(map(len, parts), np.int64)
    if lengths.max() < 2:
        raise MclError(f"no cell of {column.title} holds {excerpt(mark)}, as in {excerpt(paths[0])}")
    limits().check("cells", int(lengths.sum()), "these sequences")
    groups = np.repeat(np.arange(len(paths)), lengths)
    totals = np.bincount(places + 1, weights, len(paths) + 1)[1:].astype(np.float64)
    cells = Cells.of(map(str.strip, chain.from_iterable(parts)))
    return Sequences(cells, groups, lambda at: table.line(int((places == groups[at]).argmax())), totals)
