"""The columns of a table that tell when its observations were made, whether or not an option names them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mcl.data.calendar_parts import FORMS_HELP, joined, parts_among
from mcl.data.columns import Cells, Column
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import suggests_time
from mcl.data.table import Table, titles, written
from mcl.data.times import Times, holds_dates, readings, times_of
from mcl.engines.learning.options import FitOptions
from mcl.runtime.context import note


class TimeColumn(NamedTuple):
    """A column, or several together, that may tell when each observation was made."""

    name: str  # as an option takes it
    readings: list[Times]  # several, where the day and the month cannot be told apart


def may_be_time(column: Column, options: FitOptions) -> bool:
    return bool(column.sample) and (suggests_time(column.name) or holds_dates(column, options.is_missing))


def named_time(table: Table, named: Sequence[Column], spare: Sequence[Column], options: FitOptions) -> TimeColumn:
    """`spare` has the named columns too. A month is refused alone, where the table also has its year."""
    column, name = named[0], written(named[0].title)
    if len(named) > 1:
        if len(parts := parts_among(named)) < len(named):
            raise table.header_fault(f"{titles(named)} do not make one time", FORMS_HELP)
        column = joined(parts, name := _listed(parts))
    elif column in parts_among(spare)[1:] and (whole := _whole_time(table, spare, options)):
        raise table.header_fault(f"{name} is only part of the time", f"write time={whole.name}")
    return TimeColumn(name, [times_of(table, column, options.is_missing, options.dates)])


def unnamed_times(table: Table, spare: Sequence[Column], options: FitOptions) -> list[TimeColumn]:
    whole = _whole_time(table, spare, options)
    found, taken = ([whole], parts_among(spare)) if whole else ([], [])
    for column in spare:
        if column in taken or not may_be_time(column, options):
            continue
        try:
            found.append(TimeColumn(written(column.title), list(readings(table, column, options.is_missing).values())))
        except Fault as fault:
            if column.holds_numbers or holds_dates(column, options.is_missing):
                fault.help = f"the order of the rows cannot be checked by {column.title}; mend it, or add time=false"
                raise
            note(f"{table.source}: {excerpt(column.title)} holds no numbers or dates, so the rows are taken in order")
    return found


def _whole_time(table: Table, columns: Sequence[Column], options: FitOptions) -> TimeColumn | None:
    """The time that several of these columns make together, if they do."""
    if parts := parts_among(columns):
        with suppress(Fault):  # The month may count on past 12, or the time may be a duration.
            name = _listed(parts)
            return TimeColumn(name, list(readings(table, joined(parts, name), options.is_missing).values()))
    return None


def _listed(columns: Sequence[Column]) -> str:
    return f"[{', '.join(written(column.title) for column in columns)}]"


def heading_times(table: Table, columns: Sequence[Column], options: FitOptions) -> Times:
    """The times that head some columns, such as years."""
    header = Column.of_cells("heading", Cells.of(column.name for column in columns))
    headings = Table(table.source, [header], len(columns), lambda _: table.line(-1))
    return times_of(headings, header, options.is_missing, options.dates)
