"""Separated text as a grid. Each distinct cell is kept once, so all later work is on an array of integers."""

import csv
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from io import StringIO
from itertools import chain, count, islice
from typing import Any

import numpy as np

from mcl.data.cells import exact_number, floats, not_a_number, plain_number, require_clear_marks
from mcl.data.faults import Fault
from mcl.errors import counted
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import SMALLEST
from mcl.runtime.context import limits, progress

SPACES = " "  # as a separator: any run of spaces and tabs
LARGEST_WEIGHT = 1e290  # so that no total overflows
_ONE_COLUMN = "\x1f"
_DECLARED = re.compile(r'"?sep=([^\w"\n])"?[,;\t]*\n', re.IGNORECASE)  # Excel's first line


def find_separator(text: str, spaces: bool) -> str:
    """The separator that the first lines share. The comma comes late, because it is also a decimal mark."""
    sample = re.sub(r'"[^"]*"', "q", text[:200_000]).replace(",\t", ",").replace(";\t", ";")
    lines = [line for line in sample.split("\n", 200)[:200] if line.strip() and line[0] != "#"]
    shares = {separator: sum(separator in line for line in lines) for separator in "\t;,|"}
    if spaces:
        shares[SPACES] = sum(len(line.split()) > 1 for line in lines)
        with_commas = [line.split() for line in lines if "," in line]
        if sum(map(_has_decimal_commas, with_commas)) > len(with_commas) / 2:
            shares[","] = 0
    needed = max(max(shares.values()) / 2, min(len(lines), 2), 1)
    return next(
        (separator for separator, share in shares.items() if share >= needed), SPACES if spaces else _ONE_COLUMN
    )


def _has_decimal_commas(words: list[str]) -> bool:
    numbers = [word for word in words if "," in word]
    return len(words) > 1 and all(re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?%?", word) for word in numbers)


class CellGrid:
    """`grid` holds an index into `words` for each cell, stripped of padding; 0 is the empty cell.

    `rows` has the place in the file of each row of the grid, and `lengths` the number of cells that it had.
    """

    def __init__(self, text: str, separator: str | None = None, spaces: bool = False, lines_above: int = 0) -> None:
        if declared := _DECLARED.match(text):
            text, separator = text[declared.end() - 1 :], declared[1]
        if "\0" in text[:4096]:
            raise Fault("this is not text, or not UTF-8", 'if it is UTF-16, add encoding="utf-16"', 1)
        text = unicodedata.normalize("NFC", text)  # an accent may be stored apart from its letter, and looks the same
        self.separator = separator or find_separator(text, spaces)
        self._text = text.replace("\t", " ") if self.separator == SPACES else text
        self._lines_above = lines_above
        codes, self.lengths, self.words = self._read()
        width = int(self.lengths.max(initial=1))
        limits().check("cells", len(self.lengths) * width, "this table")
        self.grid: Ints = np.zeros((len(self.lengths), width), dtype=np.int32)
        self.grid[np.arange(width) < self.lengths[:, None]] = codes
        self.rows: Ints = np.arange(len(self.grid))
        if not self.grid.any():
            raise Fault("the file holds no data")

    def _reader(self) -> Any:
        lines: Iterator[str] = StringIO(self._text)
        if self.separator == SPACES:
            lines = map(str.strip, lines)
        # The empty line comes out as an empty row, unless an open quote swallows it.
        return csv.reader(chain(lines, ["\n"]), delimiter=self.separator, skipinitialspace=True)

    def _read(self) -> tuple[Ints, Ints, list[str]]:
        code_of: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        reader = self._reader()
        codes: list[Ints] = []
        lengths: list[int] = []
        try:
            # A few rows at a time: a million live lists would keep the garbage collector busy.
            while rows := list(islice(reader, 512)):
                lengths += map(len, rows)
                cells = map(str.strip, chain.from_iterable(rows))
                codes.append(np.fromiter(map(code_of.__getitem__, cells), np.int32))
                progress("reading a table")
        except csv.Error:
            line = reader.line_num + self._lines_above
            raise Fault("a cell that reaches this line is too long", "is a quote left open?", line) from None
        if lengths.pop():
            raise Fault("a quote is never closed", line=self._line_of(len(lengths)))
        return np.concatenate(codes), np.array(lengths, dtype=np.int64), list(code_of)

    def _line_of(self, place: int) -> int:
        reader = self._reader()
        for _ in islice(reader, place):
            pass
        return int(reader.line_num) + 1 + self._lines_above

    def line(self, row: Any) -> int:
        return self._line_of(int(self.rows[row]))

    def fault(self, row: Any, message: str, help: str | None = None) -> Fault:
        return Fault(message, help, self.line(row))

    def keep(self, rows: Any) -> None:
        self.grid, self.rows, self.lengths = self.grid[rows], self.rows[rows], self.lengths[rows]

    def drop_empty_rows(self) -> None:
        if not (filled := self.grid.any(axis=1)).all():
            self.keep(filled)

    def drop_footnotes(self) -> None:
        """Drop lone cells of text at the end, where an empty row parts them from a table of several columns."""
        wide = np.flatnonzero(np.count_nonzero(self.grid[-50:], axis=1) > 1)
        if len(wide):
            end = len(self.grid) - len(self.grid[-50:]) + wide[-1] + 1
            notes = self.grid[end:]
            if len(notes) and not notes[0].any() and not any(map(plain_number, self.texts(notes.max(axis=1)))):
                self.keep(slice(end))

    def drop_empty_columns(self) -> None:
        filled = self.grid.any(axis=0)
        self.grid, self.lengths = self.grid[:, filled], np.append(0, np.cumsum(filled))[self.lengths]

    def has_row_numbers(self) -> bool:
        """Whether the first column has no heading and counts the rows, as R and pandas write it."""
        if min(self.grid.shape) < 2 or self.grid[0, 0]:
            return False
        numbers = floats(self.texts(self.grid[1:, 0]))
        return bool(numbers[0] in (0, 1) and (numbers == numbers[0] + np.arange(len(numbers))).all())

    def drop_row_numbers(self) -> None:
        if self.has_row_numbers():
            self.grid, self.lengths = self.grid[:, 1:], self.lengths - 1

    def require_full_rows(self, first: int = 0) -> None:
        width = self.grid.shape[1]
        for row in first + np.flatnonzero(self.lengths[first:] < width)[:1]:
            longest = self.line(self.lengths.argmax())
            message = f"this row has {counted(self.lengths[row], 'cell')}, but line {longest} has {width}"
            raise self.fault(row, message, self.comma_help)

    @property
    def comma_help(self) -> str | None:
        return "a cell that holds a comma, such as 0,5, needs quotes" if self.separator == "," else None

    def recurs(self, row: int, codes: Ints) -> bool:
        """Whether any of these cells comes again below a row, as names do and headings do not."""
        return bool(np.isin(self.grid[row + 1 :], codes[codes > 0]).any())

    def texts(self, codes: Ints) -> list[str]:
        return list(map(self.words.__getitem__, codes.tolist()))

    def distinct(self, codes: Ints) -> tuple[Ints, Ints]:
        """The codes in the order of their first appearance, and the place of each cell among them."""
        first = np.full(len(self.words), len(codes))
        np.minimum.at(first, codes, np.arange(len(codes)))
        used = codes[np.sort(first[first < len(codes)])]
        first[used] = np.arange(len(used))
        return used, first[codes]

    @cached_property
    def values(self) -> Floats:
        """For each word its number: 0 for an empty cell or a dash, and nan for other text."""
        values = floats(self.words)
        for code in np.flatnonzero(np.isnan(values)).tolist():
            if self.words[code] in ("", "-", "–", "—"):
                values[code] = 0
        return values

    @staticmethod
    def _used(cells: Ints) -> Ints:
        return np.flatnonzero(np.bincount(cells.ravel(), minlength=1))

    def weights(self, first_row: int, columns: slice) -> Floats:
        """The numbers of part of the grid, each a probability or a weight."""
        cells = self.grid[first_row:, columns]
        used = self._used(cells)
        words, values = self.texts(used), self.values[used]

        def line_of(place: int) -> int:
            return self.line(first_row + (cells == used[place]).any(axis=1).argmax())

        for place in np.flatnonzero(~((values >= SMALLEST) & (values < LARGEST_WEIGHT))).tolist():
            word, value = words[place], values[place]
            if np.isnan(value):
                raise not_a_number(word, line_of(place))
            if value < 0:
                raise Fault(f"{word} is negative, so it is not a probability or a weight", line=line_of(place))
            if re.match(r"[^eE/]*[1-9]", word):
                raise Fault(f"{word} is too {'large' if value > 1 else 'small'} to be read", line=line_of(place))
        if "%" in "".join(words):
            for place in np.flatnonzero(values > 1).tolist():
                if "%" not in (word := words[place]):
                    message = f"{word} stands among percentages, so it could mean {word} or {word}%"
                    raise Fault(message, "write % on every number, or on none", line_of(place))
        require_clear_marks(words, self.separator, line_of)
        weights: Floats = self.values[cells]
        return weights

    def denominator(self, cells: Ints) -> int:
        """If any of these cells is a fraction such as 1/7, a small common denominator of them all. Otherwise 1."""
        words = self.texts(self._used(cells))
        if "/" not in "".join(words):
            return 1
        common = 1
        for number in filter(None, map(exact_number, words)):
            if (common := math.lcm(common, number.denominator)) > 2**32:
                return 1
        return common

    def printed(self) -> str:
        """The numbers as they were printed, in Python's spelling."""
        return " ".join(filter(None, map(plain_number, self.words)))
