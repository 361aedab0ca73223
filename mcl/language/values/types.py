"""The values of the language that Python lacks, and what the others are called in messages.

A number is an int or a Fraction while it is exact, and a Decimal, mostly `Inexact`, once it is not. A name is a str.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence, Sized
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from typing import ClassVar, Final, Protocol, TypeAlias, TypeVar, final, runtime_checkable

import numpy as np

from mcl.core.labels import label_of
from mcl.core.model import Model
from mcl.core.results import Result
from mcl.errors import MclError, counted
from mcl.numerics.arrays import Array, Bools, Ints
from mcl.numerics.inexact import Inexact, Number, calculate, digits_of
from mcl.numerics.rationals import Rationals
from mcl.numerics.wide import Wide
from mcl.runtime.context import check_time, limits

Exact: TypeAlias = int | Fraction
NUMBERS = (int, Fraction, Decimal)
Items = TypeVar("Items", bound="Collection[Value]")
TRUTHS = {"true": True, "false": False}  # as states these are names, which still count as truths


class Missing(Enum):
    """What a look-up gives for a name that has no value."""

    MISSING = auto()


MISSING: Final = Missing.MISSING


class Opaque:
    """A value that can only be named, passed on and printed: a function, or evidence."""

    noun: ClassVar[str]


@final
class HostTable(Opaque):
    """A DataFrame or a Series from the host program. It is read only when a statement asks for a table."""

    noun = "a table"

    def __init__(self, frame: Sized) -> None:
        self.frame = frame

    def __str__(self) -> str:
        return f"a table of {counted(len(self.frame), 'row')}"


@final
class SeriesMap(dict["Value", "Value"]):
    """A labelled Series. It is a map, and where a table is wanted it still has its order and its names."""

    table: HostTable


@runtime_checkable
class SparseMatrix(Protocol):
    """One of scipy's, from the host program."""

    def tocsr(self) -> object: ...


@final
class Range:
    """`first..last by step`, both ends included."""

    def __init__(self, first: Exact, last: Exact, step: Exact) -> None:
        self.first, self.step = first, step
        self.count = max(0, (last - first) // step + 1)

    def integers(self) -> range | None:
        """The same range in Python, if it holds only whole numbers. That costs nothing, however long it is."""
        if isinstance(self.first, int) and isinstance(self.step, int):
            return range(self.first, self.first + self.count * self.step, self.step)
        return None

    def sequence(self) -> Sequence[Exact]:
        if (integers := self.integers()) is not None:
            return integers
        limits().check("items", self.count, "this range")
        return list(map(self._item, range(self.count)))

    def _item(self, position: int) -> Exact:
        check_time()
        return simplest(self.first + position * self.step)

    def __str__(self) -> str:
        ends = f"{label_of(self.first)}..{label_of(self.first + (self.count - 1) * self.step)}"
        return ends if self.step == 1 else f"{ends} by {label_of(self.step)}"


@final
class Set:
    """`{a, 1..3}`: members, and ranges or sets of members."""

    def __init__(self, parts: Sequence[Value]) -> None:
        self.parts = tuple(parts)

    def __iter__(self) -> Iterator[Value]:
        for part in walked(self.parts):
            yield from items_of(part) if isinstance(part, Range | Set) else (part,)

    def __str__(self) -> str:
        return f"{{{', '.join(map(label_of, self.parts))}}}"


@final
class Categorical:
    """Row i holds `values[codes[i]]`. There are usually few values, so work on them is cheap."""

    __slots__ = ("codes", "values")

    def __init__(self, values: Sequence[Value] | Array, codes: Ints) -> None:
        self.values, self.codes = values, codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> Categorical:
        return Categorical(self.values, self.codes[rows])


# What a state, a key or a member of a set is.
Single: TypeAlias = Number | str | tuple["Value", ...]
# A value that differs between situations, with one row for each. `vectors` describes these.
Vector: TypeAlias = Rationals | Categorical | Wide | Array
Truth: TypeAlias = bool | Bools
Compound: TypeAlias = list["Value"] | dict["Value", "Value"] | Range | Set
# None is an entry that a record lacks, such as the period of a reducible chain.
Value: TypeAlias = Single | Compound | Vector | Result | Model | Opaque | SparseMatrix | None


def simplest(number: Exact) -> Exact:
    return number.numerator if number.denominator == 1 else number


def items_of(value: Value) -> Sequence[Value]:
    """What a loop over the value goes through."""
    match value:
        case Range():
            limits().check("items", value.count, "this range")
            return value.sequence()
        case list() | tuple():
            return value
        case Set():
            return _distinct(value)
        case dict():
            return list(value)
    raise MclError(f"expected a list, a range or a set, but this is {described(value)}")


def rows_of(value: Value) -> list[list[Value]] | None:
    """The value, if it is a list of lists."""
    rows = [row for row in walked(value) if isinstance(row, list)] if isinstance(value, list) else []
    return rows if isinstance(value, list) and len(rows) == len(value) else None


def _distinct(members: Iterable[Value]) -> list[Value]:
    """Members are told apart by their text, and irrational numbers that print alike by their difference."""
    by_text: dict[str, list[Value]] = {}
    for member in members:
        alike = by_text.setdefault(_text_of(member), [])
        if all(_differ(member, other) for other in alike):
            alike.append(member)
    return [member for alike in by_text.values() for member in alike]


def _differ(first: Value, second: Value) -> bool:
    if not (isinstance(first, NUMBERS) and isinstance(second, NUMBERS)):
        return False
    return Inexact in (type(first), type(second)) and bool(calculate("subtract", first, second))


def _text_of(member: Value) -> str:
    """What the members of a set share if they are one."""
    check_time()
    if isinstance(member, Result) and not member.axes:
        return label_of(member.value) + (f" ± {member.stderr}" if member.stderr else "")
    return f"({', '.join(map(_text_of, walked(member)))})" if isinstance(member, tuple) else label_of(member)


def walked(items: Items) -> Items:
    """A collection that is about to be gone through, down to its last item.

    Lists can share their parts, so a short script can nest billions of items in a few kilobytes.
    """
    check_time()
    if not _NESTING.isdisjoint(map(type, _parts(items))):
        limits().check("result", _count(items, {}), "going through these nested lists")
    return items


_NESTS = (list, tuple, dict, Set)
_NESTING = frozenset({*_NESTS, SeriesMap})


def _parts(items: Collection[Value] | Set) -> Collection[Value]:
    return items.values() if isinstance(items, dict) else items.parts if type(items) is Set else items


def _count(items: Collection[Value] | Set, known: dict[int, int]) -> int:
    if id(items) not in known:
        known[id(items)] = sum(_count(part, known) if isinstance(part, _NESTS) else 1 for part in _parts(items))
    return known[id(items)]


def shown(value: Value) -> str:
    """A value as it reads in a message: short, and with ordinary digits."""
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, walked(value)))})"
    if isinstance(value, Decimal):
        return f"{value:.12g}".lower().replace("infinity", "inf")
    if isinstance(value, int | Fraction) and max(abs(value.numerator), value.denominator) > 10**20:
        return shown(digits_of(value))
    return label_of(value)


def described(value: Value) -> str:
    match value:
        case bool():
            return label_of(value)
        case int() | Fraction() | Decimal():
            return f"the number {shown(value)}"
        case str():
            return f"the name {value}"
        case Result(kind="formula"):
            return "a formula"
        case Result():
            return "a result with several values" if value.axes else "a result"
        case Model():
            return f"a {value.kind}"
        case Opaque():
            return value.noun
        case Rationals() | Wide():
            return "a number"
        case Categorical():
            return "a name"
        case dict():
            return "a map"
        case np.ndarray() | SparseMatrix():
            return "a matrix"
    return "no value" if value is None else f"a {type(value).__name__.lower()}"
