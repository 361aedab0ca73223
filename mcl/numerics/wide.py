"""Arrays of doubles with an exponent of their own, for values such as 2^-5000."""

import math
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from mcl.numerics.arrays import Array, Bools, Floats, Ints

SMALLEST = float(np.finfo(np.float64).tiny)
ZERO_EXPONENT = -(2**60)  # the exponent of 0: below any other, so that a zero never sets the scale of a sum
HALVES = np.append(0.5 ** np.arange(127), 0.0)  # 2^-k, with which kernels bring the terms of a sum to one exponent


class Wide:
    """mantissa × 2^exponent, elementwise, with a double's precision. Operators broadcast as numpy's do."""

    __slots__ = ("exponent", "mantissa")
    __array_ufunc__ = None  # so that `ndarray * Wide` comes here

    def __init__(self, mantissa: Any, exponent: Any = 0) -> None:
        scaled, shift = np.frexp(np.asarray(mantissa, dtype=np.float64))
        self.mantissa: Floats = np.asarray(scaled)
        self.exponent: Ints = np.where(scaled == 0, ZERO_EXPONENT, shift.astype(np.int64) + exponent)

    @staticmethod
    def of(numbers: Any) -> "Wide":
        """From a Wide, floats, or ints and Fractions of any size."""
        if isinstance(numbers, Wide):
            return numbers
        array = np.asarray(numbers)
        if array.dtype != object:
            return Wide(array)
        parts = [_split(number) for number in array.ravel().tolist()]
        mantissa = np.array([part[0] for part in parts], dtype=np.float64).reshape(array.shape)
        return Wide(mantissa, np.array([part[1] for part in parts], dtype=np.int64).reshape(array.shape))

    @staticmethod
    def from_log(logs: Any) -> "Wide":
        logs = np.asarray(logs, dtype=np.float64)
        exponent = np.where(np.isfinite(logs) & (np.abs(logs) > 700), logs / math.log(2), 0).astype(np.int64)
        return Wide(np.exp(logs - exponent * math.log(2)), exponent)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.mantissa.shape)

    @property
    def T(self) -> "Wide":
        return Wide(self.mantissa.T, self.exponent.T)

    def __len__(self) -> int:
        return len(self.mantissa)

    def __getitem__(self, index: Any) -> "Wide":
        return Wide(self.mantissa[index], self.exponent[index])

    def __setitem__(self, index: Any, numbers: Any) -> None:
        other = Wide.of(numbers)
        self.mantissa[index], self.exponent[index] = other.mantissa, other.exponent

    def copy(self) -> "Wide":
        return Wide(self.mantissa, self.exponent)

    def reshape(self, *shape: Any) -> "Wide":
        return Wide(self.mantissa.reshape(*shape), self.exponent.reshape(*shape))

    def floats(self) -> Floats:
        """The nearest doubles: 0 or inf where out of range."""
        return in_units(self, 0)

    def log(self) -> Floats:
        """The natural logarithm of the magnitude."""
        with np.errstate(divide="ignore"):
            far = np.log(np.abs(self.mantissa)) + self.exponent * math.log(2)
            return np.where(self.out_of_range(), far, np.log(np.abs(self.floats())))

    def out_of_range(self) -> Bools:
        """Where a double would lose digits, or all of the value."""
        ordinary = (self.exponent >= -1021) & (self.exponent <= 1024)
        return np.asarray(np.isfinite(self.mantissa) & (self.mantissa != 0) & ~ordinary)

    def narrowed(self) -> "Wide | Floats":
        """Plain doubles, if they lose nothing."""
        return self if self.out_of_range().any() else self.floats()

    def __neg__(self) -> "Wide":
        return Wide(-self.mantissa, self.exponent)

    def __abs__(self) -> "Wide":
        return Wide(np.abs(self.mantissa), self.exponent)

    def __add__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        top = np.maximum(self.exponent, other.exponent)
        return Wide(in_units(self, top) + in_units(other, top), top)

    def __sub__(self, other: Any) -> "Wide":
        return self + -Wide.of(other)

    def __rsub__(self, other: Any) -> "Wide":
        return Wide.of(other) + -self

    def __mul__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        return Wide(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def __truediv__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        return Wide(self.mantissa / other.mantissa, self.exponent - other.exponent)

    def __rtruediv__(self, other: Any) -> "Wide":
        return Wide.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __gt__(self, other: Any) -> Bools:
        return np.asarray((self + -Wide.of(other)).mantissa > 0)

    def __lt__(self, other: Any) -> Bools:
        return np.asarray((self + -Wide.of(other)).mantissa < 0)

    def where(self, chosen: Bools, other: "Wide") -> "Wide":
        """These numbers where chosen, and the others elsewhere."""
        return Wide(np.where(chosen, self.mantissa, other.mantissa), np.where(chosen, self.exponent, other.exponent))

    def sqrt(self) -> "Wide":
        return Wide(np.sqrt(self.mantissa * (1 + self.exponent % 2)), self.exponent // 2)

    def sum(self, axis: int | None = None) -> "Wide":
        top = self.exponent.max(axis=axis, keepdims=True, initial=ZERO_EXPONENT)
        total = in_units(self, top).sum(axis=axis)
        return Wide(total, top.reshape(np.shape(total)))


# The three number types that the same query code runs on: doubles, Fractions and Wide.
Numbers: TypeAlias = Array | Wide


def as_floats(numbers: Numbers) -> Floats:
    if isinstance(numbers, Wide) or numbers.dtype == object:
        return Wide.of(numbers).floats()
    return np.asarray(numbers, dtype=np.float64)


def in_units(numbers: Numbers, exponent: Any) -> Floats:
    """numbers / 2^exponent in doubles, which is exact but for 0 or inf where it is out of range."""
    mantissa, own = (numbers.mantissa, numbers.exponent) if isinstance(numbers, Wide) else (numbers, 0)
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.ldexp(mantissa, np.clip(own - exponent, -2200, 2200).astype(np.int32)))


def is_exact(numbers: Numbers) -> bool:
    return not isinstance(numbers, Wide) and numbers.dtype == object


def sum_by(groups: Ints, numbers: Numbers, count: int) -> Numbers:
    """The total of the numbers in each of `count` groups."""
    if isinstance(numbers, Wide):
        top = np.full(count, ZERO_EXPONENT)
        np.maximum.at(top, groups, numbers.exponent)
        return Wide(np.bincount(groups, in_units(numbers, top[groups]), count), top)
    if numbers.dtype == object:
        totals = np.full(count, Fraction(0), dtype=object)
        np.add.at(totals, groups, numbers)
        return totals
    return np.bincount(groups, numbers, count).astype(np.float64, copy=False)


def decimals(floats: Floats) -> Array:
    """Each double as the shortest decimal that rounds to it, which is the number as it was written."""
    distinct, where = np.unique(floats, return_inverse=True)
    return np.array([Fraction(repr(x)) for x in distinct.tolist()], dtype=object)[where].reshape(floats.shape)


def _split(number: Any) -> tuple[float, int]:
    if isinstance(number, float):
        return number, 0
    top, bottom = int(number.numerator), int(number.denominator)
    shift = top.bit_length() - bottom.bit_length()
    return (top / (bottom << shift) if shift > 0 else (top << -shift) / bottom), shift
