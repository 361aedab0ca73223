"""The cells of a file or a sheet, before anything is known of its titles, its header or its index."""

from collections.abc import Callable

import numpy as np

from mcl.data.columns import Cells, Column
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault
from mcl.data.headings import as_first_written, made_up
from mcl.data.table import Table
from mcl.errors import counted
from mcl.numerics.arrays import Bools, Ints
from mcl.runtime.context import limits

MOST_TITLES = 30  # rows above the header
SPACES = " "  # as a separator: any run of spaces and tabs


class CellGrid:
    """`codes` holds each cell's place in `words`, and `lengths` the number of cells that each row had.

    Rows can be dropped, so `rows` has the place in the source of each one that is left.
    """

    unit = "line"
    has_quoted_rows = False  # whether each row begins with a quote, as those of R do

    def __init__(self, source: str, cells: Cells, lengths: Ints, line_of: Callable[[int], int]) -> None:
        """`cells` has all the rows, end to end."""
        self.source, self.words, self.lengths, self._line_of = source, cells.words, lengths, line_of
        width = int(lengths.max(initial=1))
        limits().check("cells", len(lengths) * width, "this table")
        codes = np.zeros((len(lengths), width), dtype=np.int32)
        codes[np.arange(width) < lengths[:, None]] = cells.codes
        self.codes: Ints = np.asfortranarray(codes)  # numpy is slow along short rows
        self.rows: Ints = np.arange(len(lengths))
        if not self.codes.any():
            raise Fault("the file holds no data")

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    def texts(self, row: int) -> list[str]:
        return self.words.at(self.codes[row])

    def is_text(self, rows: slice = slice(None)) -> Bools:
        is_text: Bools = np.isnan(self.words.values)[self.codes[rows]]
        return is_text

    def recurs(self, row: int, columns: slice | list[int] = slice(None)) -> bool:
        """Whether any of these cells of a row comes again below it, as names do and headings do not."""
        codes = self.codes[row, columns]
        return bool(np.isin(self.codes[row + 1 :], codes[codes > 0]).any())

    def line(self, row: int) -> int:
        return self._line_of(int(self.rows[row]))

    def fault(self, row: int, message: str, help: str | None = None) -> Fault:
        return Fault(message, help, self.line(row))

    def keep(self, rows: slice | Bools) -> None:
        self.codes, self.rows, self.lengths = self.codes[rows], self.rows[rows], self.lengths[rows]

    def drop_empty_rows(self) -> None:
        if not (filled := self.codes.any(axis=1)).all():
            self.keep(np.asarray(filled))

    def drop_empty_columns(self) -> None:
        if not (filled := self.codes.any(axis=0)).all():
            self.codes, self.lengths = self.codes[:, filled], np.append(0, np.cumsum(filled))[self.lengths]

    def require_full_rows(self) -> None:
        for row in np.flatnonzero(self.lengths < self.width)[:1]:
            longest = self.line(int(self.lengths.argmax()))
            message = f"this row has {counted(self.lengths[row], 'cell')}, but line {longest} has {self.width}"
            raise self.fault(row, message, self.comma_help)

    @property
    def comma_help(self) -> str | None:
        return "a cell that holds a comma, such as 0,5, needs quotes" if self.words.separator == "," else None

    def table(self, has_header: bool) -> Table:
        """The rows that are left, of which the first may be the header."""
        top, rows = int(has_header), self.rows
        names = as_first_written(list(map(unguarded, self.texts(0)))) if has_header else made_up(self.width)
        if len(self) == top:
            raise self.fault(0, "there is nothing below the header")
        by_column = np.ascontiguousarray(self.codes[top:].T)
        columns = [
            Column.of_cells(name, Cells(codes, self.words)) for name, codes in zip(names, by_column, strict=True)
        ]
        line_of = self._line_of
        return Table(
            self.source, columns, len(self) - top, lambda row: line_of(int(rows[row + top])), has_header, self.unit
        )
