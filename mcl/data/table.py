"""The table that every source becomes, and that readers and fitters take."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcl.data.cells import matcher
from mcl.data.columns import LARGEST_WEIGHT, Cells, Column, LineOf, first_row
from mcl.data.faults import Fault, excerpt
from mcl.errors import did_you_mean, listing
from mcl.numerics.arrays import Floats
from mcl.numerics.wide import SMALLEST
from mcl.runtime.context import limits

_RESERVED = ("true", "false", "not", "inf")


class Amounts(NamedTuple):
    """Numbers from a table, with what their spelling tells of their precision."""

    values: Floats  # a row for each row, and a column for each column
    printed: Callable[[], str] = str  # text that holds them as they were printed
    denominator: int = 1  # where it is not 1, every value times this is whole


@dataclass(frozen=True)
class Table:
    """Columns of equal length, with no titles, notes or empty rows. Without a header they are named V1, V2, …"""

    source: str  # the name of its file or its constant
    columns: Sequence[Column]
    height: int
    line: LineOf  # of a row; -1 is the header
    has_header: bool = True
    unit: str = "line"  # what `line` counts

    @cached_property
    def index(self) -> Column | None:
        """A first column with no heading: row numbers or labels, as R and pandas write them."""
        first, *others = self.columns
        return first if not first.name and others and others[0].name else None

    @cached_property
    def fields(self) -> list[Column]:
        """The columns that hold data: all but an index of whole numbers."""
        return [column for column in self.columns if not (column is self.index and column.holds_integers)]

    def besides(self, *taken: Column | None) -> list[Column]:
        left_out = set(taken)
        return [column for column in self.fields if column not in left_out]

    def in_words(self) -> "Table":
        """The table without its types, as its CSV would be."""
        return replace(self, columns=[Column(column.name, column.encode) for column in self.columns])

    def fault(self, row: int, message: str, help: str | None = None) -> Fault:
        return Fault(message, help, self.line(int(row)))

    def header_fault(self, message: str, help: str | None = None) -> Fault:
        return self.fault(-1 if self.has_header else 0, message, help)

    @cached_property
    def _find(self) -> Callable[[str], int | None]:
        return matcher([column.title for column in self.columns])

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(column.title for column in self.columns)

    def column(self, name: str) -> Column:
        """The column of this name: as it is spelt, or else loosely, where only one fits."""
        if (place := self._find(name)) is None:
            known = [column.title for column in self.fields]
            help = f"the columns are {titles(self.fields)}" + ("" if self.has_header else ", since there is no header")
            raise self.header_fault(f"there is no column {name}", did_you_mean(name, known) or help)
        found = self.columns[place]
        if self._uses[found.title] > 1:
            raise self.header_fault(f"two columns are named {name}")
        return found

    def only_column(self, *taken: Column | None, more_help: str = "") -> Column:
        """The one column of data that is left, where no option names one."""
        others = [column for column in self.besides(*taken) if column.name]
        if len(others) != 1:
            help = f"add column=, with {titles(others, 'or')}{more_help}" if others else None
            raise self.header_fault("it is not clear which column to read", help)
        return others[0]

    def weights(self, columns: Sequence[Column]) -> Amounts:
        """The numbers of some columns, each a probability or a weight. An empty cell is 0."""
        limits().check("cells", self.height * len(columns), "this table")
        if any(column.array is None or column.array.dtype.kind == "M" for column in columns):
            cells = Cells.side_by_side([column.cells for column in columns])
            return Amounts(cells.weights(self.line), cells.words.printed, cells.denominator())
        values = np.stack([column.numbers for column in columns]).T
        if (wrong := ~((values >= SMALLEST) & (values < LARGEST_WEIGHT) | (values == 0))).any():
            raise self.fault(first_row(wrong), f"{values[wrong][0]:g} cannot be a probability or a weight")
        return Amounts(values)

    def row_weights(self, column: Column) -> Amounts:
        """One weight for each row. None may be left out."""
        weights = self.weights([column])
        is_empty = column.cells.codes == 0 if column.array is None else np.isnan(column.array)
        for row in np.flatnonzero(is_empty)[:1]:
            raise self.fault(row, "a number is missing")
        return weights._replace(values=weights.values[:, 0])


def titles(columns: Iterable[Column], last: str = "and") -> str:
    return listing((excerpt(column.title) for column in columns), last=last)


def written(title: str) -> str:
    """A column's name as an option takes it."""
    return title if title.isidentifier() and title not in _RESERVED else excerpt(title)
