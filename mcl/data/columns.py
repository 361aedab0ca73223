"""A column of cells. Each distinct cell is kept once, so most work is on arrays of integers."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import count, filterfalse, islice
from typing import NamedTuple

import numpy as np

from mcl.data.cells import (
    cell_text,
    exact_number,
    floats,
    is_dressed_number,
    not_a_number,
    plain_number,
    require_clear_marks,
    suggests_grouping_points,
    without_point,
)
from mcl.data.faults import Fault
from mcl.numerics.arrays import Array, Floats, Ints
from mcl.numerics.wide import SMALLEST

LARGEST_WEIGHT = 1e290  # so that no total overflows
_SAMPLE = 200  # rows that show what sort of thing a column holds

LineOf = Callable[[int], int | None]  # where a row stands in its source


class Words:
    """The distinct cells of one or more columns, with no padding. The first is the empty cell."""

    def __init__(self, texts: list[str], separator: str = "") -> None:
        self.texts = texts
        self.separator = separator  # of the file, which says something of its decimal mark

    def at(self, codes: Ints) -> list[str]:
        return list(map(self.texts.__getitem__, codes.tolist()))

    def code_of(self, word: str) -> int:
        """The code of a word, which is added if it is new."""
        if word not in self.texts:
            self.texts.append(word)
            self.__dict__.pop("values", None)
        return self.texts.index(word)

    @cached_property
    def values(self) -> Floats:
        """For each word its number: 0 for an empty cell or a dash, and nan for other text."""
        values = floats(self.texts)
        for code in np.flatnonzero(np.isnan(values)).tolist():
            if self.texts[code] in ("", "-", "–", "—"):
                values[code] = 0
        return values

    @cached_property
    def may_group_by_points(self) -> bool:
        """Whether 1.250 could be 1250 here."""
        return self.separator == ";" or (self.separator == "\t" and suggests_grouping_points(self.texts))

    def printed(self) -> str:
        """The numbers as they were printed, in Python's spelling."""
        return " ".join(filter(None, map(plain_number, self.texts)))


def numbering() -> dict[str, int]:
    """A dict that gives each new word the next code, and the empty one 0."""
    return defaultdict(count(1).__next__, {"": 0})


class Cells(NamedTuple):
    """A column, or a block whose first axis is the rows. Each cell is its place in `words`, so an empty one is 0."""

    codes: Ints
    words: Words

    @staticmethod
    def of(texts: Iterable[str]) -> "Cells":
        code_of = numbering()
        return Cells(np.fromiter(map(code_of.__getitem__, texts), np.int32), Words(list(code_of)))

    @staticmethod
    def picked(places: Ints, values: Iterable[object]) -> "Cells":
        """From each cell's place among some values, or -1 where it is empty."""
        codes, words = Cells.of([*map(cell_text, values), ""])
        return Cells(codes[places], words)

    @staticmethod
    def side_by_side(columns: Sequence["Cells"]) -> "Cells":
        if all(column.words is columns[0].words for column in columns):
            return Cells(np.stack([column.codes for column in columns]).T, columns[0].words)
        code_of, merged = numbering(), []
        for codes, words in columns:
            merged.append(np.fromiter(map(code_of.__getitem__, words.texts), np.int32)[codes])
        return Cells(np.stack(merged).T, Words(list(code_of)))

    def texts(self) -> list[str]:
        return self.words.at(self.codes)

    def distinct(self) -> tuple[list[str], Ints]:
        """The words in the order of their first appearance, and each cell's place among them: -1 if it is empty."""
        codes = self.codes.ravel()
        first = np.full(len(self.words.texts), len(codes))
        np.minimum.at(first, codes, np.arange(len(codes)))
        used = codes[np.sort(first[1:][first[1:] < len(codes)])]
        place_of = np.full(len(first), -1, dtype=np.int32)
        place_of[used] = np.arange(len(used))
        return self.words.at(used), place_of[self.codes]

    def _used(self) -> Ints:
        return np.flatnonzero(np.bincount(self.codes.ravel("K"), minlength=1))

    def weights(self, line_of_row: LineOf) -> Floats:
        """The numbers, each a probability or a weight."""
        used = self._used()
        words, values = self.words.at(used), self.words.values[used]

        def line_of(place: int) -> int | None:
            return line_of_row(first_row(self.codes == used[place]))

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
        require_clear_marks(words, self.words.may_group_by_points, line_of)
        weights: Floats = self.words.values[self.codes]
        return weights

    def denominator(self) -> int:
        """If any of these cells is a fraction such as 1/7, a small common denominator of them all. Otherwise 1."""
        words = self.words.at(self._used())
        if "/" not in "".join(words):
            return 1
        common = 1
        for number in filter(None, map(exact_number, words)):
            if (common := math.lcm(common, number.denominator)) > 2**32:
                return 1
        return common


class Column:
    """A heading, and cells that are put into words only when they are read.

    Where the source has types, `array` holds its numbers or its dates, with nan or NaT for an empty cell.
    """

    def __init__(self, name: str, encode: Callable[[slice], Cells], array: Array | None = None) -> None:
        self.name, self.encode, self.array = name, encode, array

    @staticmethod
    def of_cells(name: str, cells: Cells) -> "Column":
        return Column(name, lambda rows: Cells(cells.codes[rows], cells.words))

    @staticmethod
    def of_array(name: str, array: Array) -> "Column":
        if array.dtype.kind not in "iufM":
            return Column(name, lambda rows: _objects(array[rows].tolist()))

        def encode(rows: slice) -> Cells:
            values, places = ranked(array[rows])
            return Cells.picked(places, values)

        return Column(name, encode, array)

    @property
    def title(self) -> str:
        """The name by which options and messages know it."""
        return self.name or "index"

    @cached_property
    def cells(self) -> Cells:
        return self.encode(slice(None))

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that are not empty."""
        return self.first_known(lambda word: False)

    def first_known(self, is_missing: Callable[[str], bool]) -> list[str]:
        """The first cells that are neither empty nor missing, however far down they begin."""
        if words := [word for word in self.encode(slice(_SAMPLE)).texts() if word and not is_missing(word)]:
            return words
        return list(islice(filterfalse(is_missing, self.cells.distinct()[0]), _SAMPLE))

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether it looks like a column of numbers. A lone word among them is a slip, to be reported as one."""
        return bool(self.sample) and 2 * np.isnan(Words(self.sample).values).sum() <= len(self.sample)

    def may_hold_amounts(self, is_missing: Callable[[str], bool]) -> bool:
        """Whether half its first cells are numbers, even if dressed as $5 is."""
        words = self.first_known(is_missing)
        amounts = sum(bool(plain_number(word)) or is_dressed_number(word) for word in words)
        return 2 * amounts >= max(len(words), 1)

    @cached_property
    def holds_integers(self) -> bool:
        return self.holds_numbers and all(without_point(word).removeprefix("-").isdecimal() for word in self.sample)

    @cached_property
    def numbers(self) -> Floats:
        """Each cell's number: 0 if it is empty, and nan for text."""
        if self.array is None or self.array.dtype.kind == "M":
            return self.cells.words.values[self.cells.codes]
        return np.where(np.isnan(self.array), 0, self.array).astype(np.float64, copy=False)

    @property
    def counts_rows(self) -> bool:
        """Whether it holds 0, 1, 2, … or 1, 2, 3, …"""
        starts_so = floats(self.sample[:2]).tolist() in ([0, 1], [1, 2], [0], [1])
        return starts_so and bool((np.diff(self.numbers) == 1).all())


def _objects(values: Sequence[object]) -> Cells:
    place_of: dict[object, int] = defaultdict(count().__next__)
    return Cells.picked(np.fromiter(map(place_of.__getitem__, values), np.int32), place_of)


def ranked(array: Array) -> tuple[Array, Ints]:
    """The distinct values in ascending order, and each entry's place among them: -1 for nan and NaT."""
    if array.dtype.kind in "fM" and (empty := np.isnan(array)).any():
        places = np.full(len(array), -1)
        values, places[~empty] = ranked(array[~empty])
        return values, places
    if array.dtype.kind == "M":
        values, places = ranked(array.view(np.int64))
        return values.view(array.dtype), places
    values, (places,) = ranked_together(array)
    return values, places


def ranked_together(*arrays: Array) -> tuple[Array, list[Ints]]:
    """The same for several arrays of numbers, with no nan."""
    count = sum(map(len, arrays))
    if all(array.dtype.kind == "i" and len(array) for array in arrays):
        # Ids and dates mostly fill a short range, in which counting is quicker than sorting.
        low, high = min(int(array.min()) for array in arrays), max(int(array.max()) for array in arrays)
        unit, slots = 1, arrays
        if low >= 0 and high <= 8 * count:
            low = 0
        elif high - low < 2**63:
            unit = math.gcd(high - low, *(value - low for value in arrays[0][:_SAMPLE].tolist())) or 1
            slots = tuple(np.subtract(array, low, dtype=np.int64) for array in arrays)
        if (high - low) // unit <= 8 * count and not (unit > 1 and any((each % unit).any() for each in slots)):
            slots = slots if unit == 1 else tuple(each // unit for each in slots)
            used = np.zeros((high - low) // unit + 1, dtype=bool)
            for each in slots:
                used[each] = True
            place_of = np.cumsum(used, dtype=np.int32) - 1
            return np.flatnonzero(used) * unit + low, [place_of[each] for each in slots]
    values, places = np.unique(np.concatenate(arrays), return_inverse=True)
    return values, np.split(places, np.cumsum(list(map(len, arrays)))[:-1])


def decimal_places(numbers: Floats) -> int | None:
    """How many places these numbers were written to, if that is few enough for doubles to hold them all."""
    largest = float(np.abs(numbers).max(initial=0))
    for places in range(10):
        if largest * 10**places < 2**52 and all(
            (np.round(some, places) == some).all() for some in (numbers[:_SAMPLE], numbers)
        ):
            return places
    return None


def first_row(found: Array) -> int:
    """The first row in which something is true."""
    return int(found.reshape(len(found), -1).any(axis=1).argmax())
