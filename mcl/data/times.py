"""A column of numbers or dates as points in time."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcl.data import dates
from mcl.data.cells import floats, plain_number, require_clear_marks
from mcl.data.columns import Column, decimal_places, first_row, ranked
from mcl.data.faults import excerpt
from mcl.data.names import IsMissing
from mcl.data.table import Table
from mcl.errors import listing
from mcl.numerics.arrays import Array, Ints

_DIGITS = 13  # of a time that is not whole. Later ones are noise, as in 0.30000000000000004.
_PARTS = {"d": "day", "m": "month", "b": "month", "B": "month", "y": "year", "Y": "year"}
_DRESSED = re.compile(r"((?:[^\W\d][^\d]*)?)\d+(?:[-./]\d+){0,2}((?: ?[^\W\d]+)?)")
_FEW = 50  # words that show what all are like
_YEARS = (1800, 2200)  # in which 202103 and 20210315 are dates


class Times(NamedTuple):
    """The time of each row, as its place among some distinct times."""

    ranks: Ints  # -1 where a row has none
    ticks: Ints  # in order; microseconds for dates
    per_unit: Fraction | None = None  # for numbers, how many ticks make 1
    slack: int = 0  # ticks by which equal gaps may differ
    wraps: bool = False  # whether they come round again, as dates with no year do

    @property
    def is_dated(self) -> bool:
        return self.per_unit is None


def holds_dates(column: Column, is_missing: IsMissing) -> bool:
    if column.array is not None:
        return column.array.dtype.kind == "M"
    words = column.first_known(is_missing)[:20]
    return 2 * sum(map(dates.looks_dated, words)) > len(words)


def times_of(table: Table, column: Column, is_missing: IsMissing, form: str | None = None) -> Times:
    """The one reading of a column. Dates that two formats read differently are refused."""
    found = readings(table, column, is_missing, form)
    if len(found) > 1:
        example = excerpt(column.first_known(is_missing)[0])
        orders = ["-".join(_PARTS[letter] for letter in re.findall("%([dmbByY])", form)) for form in found]
        raise table.fault(
            0,
            f"dates such as {example} could be {listing(orders, last='or')}",
            "add " + listing((f'dates="{form}"' for form in found), last="or"),
        )
    return next(iter(found.values()))


def readings(table: Table, column: Column, is_missing: IsMissing, form: str | None = None) -> dict[str, Times]:
    """Each way to read the column as times, under the format of its dates. There is at least one."""
    if column.array is not None and (column.array.dtype.kind == "M" or not (form or column.array.dtype == np.float32)):
        values, ranks = ranked(column.array)
        if values.dtype.kind == "M":
            return {"": Times(ranks, values.astype("datetime64[us]").view(np.int64))}
        if len(values) and np.isfinite(values).all() and not _are_packed_dates(values):
            return {"": _numbers(values, ranks)}
    words, places = column.cells.distinct()
    known = np.flatnonzero([not is_missing(word) for word in words])
    if not len(known):
        raise table.header_fault(f"there is nothing below {excerpt(column.title)}")
    words = [words[place] for place in known.tolist()]

    def row_of(place: int) -> int:
        return first_row(places == known[place])

    def of_rows(values: Array) -> tuple[Array, Ints]:
        distinct, ranks = ranked(values)
        rank_of = np.full(places.max() + 2, -1, dtype=np.int32)
        rank_of[known] = ranks
        return distinct, rank_of[places]

    if not form and len({_affixes(word) for word in words[:_FEW]}) == 1 and (affixes := _affixes(words[0])):
        words = [word.removeprefix(affixes[0]).removesuffix(affixes[1]) for word in words]
    if not form and not np.isnan(floats(words[:1])).any():
        numbers = floats(words)
        for place in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
            raise table.fault(row_of(place), f"{excerpt(words[place])} is not a number, as the first {column.title} is")
        if not _are_packed_dates(numbers):
            require_clear_marks(words, column.cells.words.may_group_by_points, lambda place: table.line(row_of(place)))
            is_long = 2**53 <= numbers.max() < 2**62 and all(map(str.isdecimal, words))
            return {"": _numbers(*of_rows(np.array(list(map(int, words))) if is_long else numbers))}
    try:
        found = dates.readings(words, form)
    except dates.NotADateError as fault:
        what = (
            f"a date of the form {form}" if form else "a date like those above" if fault.place else "a number or a date"
        )
        help = None if form else 'write all the dates alike, or give their form, as in dates="%d/%m/%Y"'
        raise table.fault(row_of(fault.place), f"{excerpt(words[fault.place])} is not {what}", help) from None
    return {form: Times(*of_rows(ticks)[::-1], wraps="%y" not in form.lower()) for form, ticks in found.items()}


def are_times(words: Sequence[str]) -> list[bool]:
    """For each of some headings, whether it is a number, a date, or one of a series such as wave1, wave2."""
    shapes = Counter(map(_affixes, words))
    return [
        bool(plain_number(word) or dates.looks_dated(word) or (_affixes(word) and shapes[_affixes(word)] > 1))
        for word in words
    ]


def _affixes(word: str) -> tuple[str, str] | None:
    """The words around the number in `wave 3`, `X2020` or `12 months`."""
    found = _DRESSED.fullmatch(word[:100])
    return (found[1], found[2]) if found and (found[1] or found[2]) and not dates.looks_dated(word) else None


def _are_packed_dates(numbers: Array) -> bool:
    """Whether these are months such as 202103, or days such as 20210315."""
    for scale in (100, 10_000):
        if _YEARS[0] * scale <= numbers.min() and numbers.max() < _YEARS[1] * scale and not (numbers % 1).any():
            months, days = numbers // (scale // 100) % 100, numbers % 100
            return bool(months.min() >= 1 and months.max() <= 12 and days.min() >= 1 and days.max() <= 31)
    return False


def _numbers(values: Array, ranks: Ints) -> Times:
    """From distinct numbers in ascending order."""
    largest = max(abs(float(values[0])), abs(float(values[-1])))
    if largest < 2**62 and not (values % 1).any():
        return Times(ranks, values.astype(np.int64), Fraction(1))
    if places := decimal_places(values.astype(np.float64)):
        return Times(ranks, np.round(values * 10**places).astype(np.int64), Fraction(10**places))
    places = min(_DIGITS - math.ceil(math.log10(largest)), 300)
    return Times(ranks, np.round(values.astype(np.float64) * 10.0**places).astype(np.int64), Fraction(10) ** places, 2)
