"""Arrays of numbers in pairs of doubles, with an exponent of their own and a running bound on their error.

A pair holds about 30 digits. So after a power with a large exponent, or a difference from 1, a number can still be
rounded to a double as if it had been exact. Where an operation has no value, or the bound cannot tell, that is nan.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from mcl.numerics.arrays import Array, Bools, Floats, Ints
from mcl.numerics.error_free import two_product, two_sum
from mcl.numerics.inexact import WORKING
from mcl.numerics.wide import ZERO_EXPONENT
from mcl.runtime import thresholds
from mcl.runtime.context import progress

STEP_ERROR = 2.0**-99  # more than one sum, product or quotient of pairs can lose, relative to its size
SURE = 2.0**-55  # a relative error that a double hardly shows
_PIECE_BITS = 26  # a double can add up to 2^26 numbers of this many bits without rounding
_ROOT_BITS = 7  # exp looks up a power of 2^(1/2^14), which is a product from two tables of 2^7

Function = TypeVar("Function", bound=Callable[..., "Bounded"])


def in_chunks(function: Function) -> Function:
    """Apply an elementwise function a few thousand entries at a time, so that its many passes stay in the cache."""

    @wraps(function)
    def apply(*operands: "Bounded | Array") -> "Bounded":
        size, chunk = max(map(len, operands)), thresholds.BOUNDED_CHUNK
        with np.errstate(all="ignore"):
            if size <= chunk:
                return function(*operands)
            found = Bounded.empty(size)
            for first in range(0, size, chunk):
                progress("evaluating", first / size)
                rows = slice(first, first + chunk)
                found[rows] = function(*(each[rows] if len(each) > 1 else each for each in operands))
        return found

    return cast("Function", apply)


class Bounded:
    """(high + low ± radius) × 2^exponent. The larger of |high| and radius is in [1/2, 1), or both are exactly 0.

    One with a single entry broadcasts.
    """

    __slots__ = ("exponent", "high", "low", "radius")

    def __init__(self, high: Floats, low: Floats, radius: Floats, exponent: Ints) -> None:
        self.high, self.low, self.radius, self.exponent = high, low, radius, exponent

    @staticmethod
    def empty(size: int) -> "Bounded":
        return Bounded(np.empty(size), np.empty(size), np.empty(size), np.empty(size, dtype=np.int64))

    @staticmethod
    def of(high: Any, low: Any = 0.0, radius: Any = 0.0, exponent: Any = 0) -> "Bounded":
        """From doubles, which are taken at their word."""
        high, low = two_sum(np.atleast_1d(np.asarray(high, dtype=np.float64)), low)
        size = np.maximum(np.abs(high), radius)
        shift = np.frexp(size)[1]
        scale = np.ldexp(1.0, -shift)
        return Bounded(
            high * scale,
            low * scale,
            radius * scale,
            np.where(size == 0, ZERO_EXPONENT, exponent + shift.astype(np.int64)),
        )

    @staticmethod
    def of_integers(integers: Any) -> "Bounded":
        """From one integer or an array of them, of any length."""
        if isinstance(integers, np.ndarray) and integers.dtype != object:
            return _of_short_integers(integers)
        wholes = np.array(integers, dtype=object, ndmin=1)
        shifts = np.array([max(whole.bit_length() - 104, 0) for whole in wholes.tolist()])
        wholes = wholes >> shifts.astype(object)
        top, bottom = (part.astype(np.float64) for part in (wholes >> 52, wholes & (2**52 - 1)))
        return Bounded.of(top * 2.0**52, bottom, np.minimum(shifts, 1), shifts)

    def __len__(self) -> int:
        return len(self.high)

    def __getitem__(self, rows: Any) -> "Bounded":
        return Bounded(self.high[rows], self.low[rows], self.radius[rows], self.exponent[rows])

    def __setitem__(self, rows: Any, other: "Bounded") -> None:
        for field in self.__slots__:
            getattr(self, field)[rows] = getattr(other, field)

    def spread(self, size: int) -> "Bounded":
        return self if len(self) == size else self[np.zeros(size, dtype=np.intp)]

    def where(self, chosen: Bools, other: "Bounded") -> "Bounded":
        """These numbers where chosen, and the others elsewhere."""
        return Bounded(**{name: np.where(chosen, getattr(self, name), getattr(other, name)) for name in self.__slots__})

    def unless(self, failed: Bools) -> "Bounded":
        """With nan where something has failed."""
        return Bounded(self.high, self.low, np.where(failed, np.nan, self.radius), self.exponent)

    @property
    def is_zero(self) -> Bools:
        return np.asarray((self.high == 0) & (self.radius == 0))

    @property
    def is_positive(self) -> Bools:
        return np.asarray(self.high > 2 * self.radius)

    @property
    def is_sure(self) -> Bools:
        """Where the nearest double is as good as if the number were exact."""
        return np.asarray(self.radius <= SURE * np.abs(self.high))

    def __neg__(self) -> "Bounded":
        return Bounded(-self.high, -self.low, self.radius, self.exponent)

    @in_chunks
    def __add__(self, other: "Bounded") -> "Bounded":
        top = np.maximum(self.exponent, other.exponent)
        mine, theirs = _power_of_two(self.exponent - top), _power_of_two(other.exponent - top)
        high, low = two_sum(self.high * mine, other.high * theirs)
        radius = self.radius * mine + other.radius * theirs + STEP_ERROR * (top > ZERO_EXPONENT)
        return Bounded.of(high, low + (self.low * mine + other.low * theirs), radius, top)

    def __sub__(self, other: "Bounded") -> "Bounded":
        return self + -other

    @in_chunks
    def __mul__(self, other: "Bounded") -> "Bounded":
        high, low = two_product(self.high, other.high)
        low += self.high * other.low + self.low * other.high
        size = np.abs(self.high)
        radius = (size + self.radius) * other.radius + np.abs(other.high) * (self.radius + STEP_ERROR * size)
        return Bounded.of(high, low, radius, self.exponent + other.exponent)

    @in_chunks
    def __truediv__(self, other: "Bounded") -> "Bounded":
        high, size = self.high / other.high, np.abs(other.high)
        product, lost = two_product(high, other.high)
        low = ((self.high - product) - lost + self.low - high * other.low) / other.high
        radius = (self.radius + np.abs(high) * other.radius) / (size - other.radius) + STEP_ERROR * np.abs(high)
        return Bounded.of(high, low, radius, self.exponent - other.exponent).unless(~(size > 2 * other.radius))

    @in_chunks
    def __pow__(self, other: "Bounded") -> "Bounded":
        """A negative base is left in doubt."""
        one, is_zero = Bounded.of(1), self.is_zero
        found = (other * one.where(is_zero, self).log()).exp()
        if not is_zero.any():
            return found
        return Bounded.of(0).unless(~other.is_positive).where(is_zero & ~other.is_zero, found)

    @in_chunks
    def exp(self) -> "Bounded":
        """2^(k / 2^14) from a table, times the series of what is left."""
        (roots, root_lows), step, step_low = _roots_of_two()
        scale = _power_of_two(self.exponent)
        is_near = (self.exponent < 36) & (self.radius * scale < 1e-3)
        high, low = np.where(is_near, self.high * scale, 0), self.low * scale
        steps = np.rint(high / step)
        product, lost = two_product(steps, np.array([step]))
        rest, small = two_sum(high - product, (low - lost) - steps * step_low)
        square, square_low = two_product(rest, rest)
        small += (
            rest * small + square_low / 2 + rest * square * (1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest / 720)))
        )
        rest, lost = two_sum(rest, square / 2)
        series, series_low = two_sum(np.ones(1), rest)
        series_low += lost + small
        whole = steps.astype(np.int64)
        root, root_low = roots[whole & (len(roots) - 1)], root_lows[whole & (len(roots) - 1)]
        found, found_low = two_product(root, series)
        found_low += root * series_low + root_low * series
        radius = found * (1.01 * self.radius * scale + STEP_ERROR * (4 + np.abs(high)))
        return Bounded.of(found, found_low, radius, whole >> 2 * _ROOT_BITS).unless(~is_near)

    @in_chunks
    def log(self) -> "Bounded":
        """One step of Newton's method, from the logarithm in doubles."""
        guess = np.log(self.high)
        ratio = Bounded(self.high, self.low, self.radius, np.zeros_like(self.exponent)) * Bounded.of(-guess).exp()
        scale = _power_of_two(ratio.exponent)
        high, low = two_sum(guess, (ratio.high * scale - 1) + ratio.low * scale)
        twos = Bounded.of(self.exponent) * _log_of_two()
        return (twos + Bounded.of(high, low, 2 * ratio.radius * scale)).unless(~self.is_positive)

    def totals(self, groups: Ints, count: int) -> "Bounded":
        """The sum in each group. Each number is cut into pieces of so few bits that doubles add them exactly."""
        top = np.full(count, ZERO_EXPONENT)
        np.maximum.at(top, groups, self.exponent)
        with np.errstate(all="ignore"):
            scale = _power_of_two(self.exponent - top[groups])
            high, low = self.high * scale, self.low * scale
            sizes = np.bincount(groups, ~self.is_zero, count)
            total = Bounded.of(
                np.zeros(count), 0.0, np.bincount(groups, self.radius * scale, count) + STEP_ERROR * sizes, top
            )
            for level in range(1, 5):
                shifter = 1.5 * 2.0 ** (52 - _PIECE_BITS * level)
                piece, low_piece = (high + shifter) - shifter, (low + shifter) - shifter
                high, low = high - piece, low - low_piece
                total += Bounded.of(np.bincount(groups, piece + low_piece, count), 0.0, 0.0, top)
        return total.unless(sizes > 2**_PIECE_BITS)


@in_chunks
def _of_short_integers(integers: Ints) -> Bounded:
    return Bounded.of((integers >> 32) * 2.0**32, (integers & (2**32 - 1)).astype(np.float64))


def _power_of_two(exponent: Ints) -> Floats:
    """Past 2^±400 it is only that, which no sum can tell from the truth."""
    return np.asarray(((np.clip(exponent, -400, 400) + 1023) << 52).view(np.float64))


def _pair(number: Decimal) -> tuple[float, float]:
    return float(number), float(WORKING.subtract(number, Decimal(float(number))))


@cache
def _log_of_two() -> Bounded:
    return Bounded.of(*_pair(WORKING.ln(2)), STEP_ERROR)


@cache
def _roots_of_two() -> tuple[tuple[Floats, Floats], float, float]:
    """The powers of 2^(1/2^14) below 2, and the logarithm of that root: all as pairs."""
    count = 2**_ROOT_BITS
    step = WORKING.divide(WORKING.ln(2), count**2)
    root = WORKING.exp(step)
    coarse, fine = (np.array([_pair(WORKING.power(root, k * by)) for k in range(count)]).T for by in (count, 1))
    high, low = two_product(coarse[0][:, None], fine[0])
    high, low = two_sum(high, low + (coarse[0][:, None] * fine[1] + coarse[1][:, None] * fine[0]))
    return (high.ravel(), low.ravel()), *_pair(step)
