"""The binomial and Poisson distributions in `Bounded` numbers, where exact ones would have thousands of digits."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.bounded import STEP_ERROR, Bounded, in_chunks

SMALL_COUNT = 200  # from which Stirling's series, cut after the terms below, is right to 1e-33
STIRLING = [
    Fraction(*pair) for pair in ((1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360), (1, 156))
]
LOG_ROOT_OF_TWO_PI = Fraction("0.91893853320467274178032973640561763986139747363778")
TAIL = 120  # terms that each halve the last, after which the rest of a tail is lost in its rounding


def exactly(number: int | Fraction) -> Bounded:
    return Bounded.of_integers(number.numerator) / Bounded.of_integers(number.denominator)


@cache
def _small_log_factorials() -> Bounded:
    return Bounded.of_integers([math.factorial(count) for count in range(SMALL_COUNT)]).log()


@cache
def _constants() -> tuple[Bounded, ...]:
    return tuple(map(exactly, (LOG_ROOT_OF_TWO_PI, *STIRLING)))


@in_chunks
def _log_factorials(counts: Ints) -> Bounded:
    n, (constant, *terms) = Bounded.of_integers(np.maximum(counts, SMALL_COUNT)), _constants()
    series, inverse_square = terms[-1], Bounded.of(1) / (n * n)
    for term in reversed(terms[:-1]):
        series = term + series * inverse_square
    large = (n + Bounded.of(0.5)) * n.log() - n + constant + series / n
    return large.where(counts >= SMALL_COUNT, _small_log_factorials()[np.minimum(counts, SMALL_COUNT - 1)])


class LogFactorials:
    """ln n! for about `calls` values of n up to `most`: from a table, if that is the shorter."""

    def __init__(self, most: int, calls: int) -> None:
        self._table = _log_factorials(np.arange(most + 1)) if most <= calls else None

    def __call__(self, counts: Ints) -> Bounded:
        return _log_factorials(counts) if self._table is None else self._table[counts]


def choose(n: Ints, k: Ints) -> Bounded:
    """n is not negative."""
    log, within = LogFactorials(int(n.max()), len(n)), np.clip(k, 0, n)
    return (log(n) - log(within) - log(n - within)).exp() * Bounded.of(within == k)


class Counts(NamedTuple):
    """Several distributions, with ln P(k) = offset + k slope − ln k! − ln (tries − k)! from `least` to `most`.

    A Poisson has no last term. A count that is certain is pinned down by `least` and `most`.
    """

    offset: Bounded
    slope: Bounded
    least: Ints
    most: Ints
    tries: Ints | None

    @staticmethod
    def binomial(tries: Ints, success: Bounded, failure: Bounded) -> "Counts":
        up, down = (Bounded.of(1).where(chance.is_zero, chance).log() for chance in (success, failure))
        offset = LogFactorials(int(tries.max()), len(tries))(tries) + Bounded.of_integers(tries) * down
        return Counts(offset, (up - down).spread(len(tries)), tries * failure.is_zero, tries * ~success.is_zero, tries)

    @staticmethod
    def poisson(mean: Bounded) -> "Counts":
        slope = Bounded.of(1).where(mean.is_zero, mean).log()
        return Counts(-mean, slope, np.zeros(len(mean), dtype=np.int64), 2**62 * ~mean.is_zero, None)

    def probabilities(self, counts: Ints, which: Ints) -> Bounded:
        """Of each count, under the distribution that `which` names for it."""
        most = min(int(self.most.max()), max(int(counts.max()), 0)) if self.tries is None else int(self.tries.max())
        log = LogFactorials(most, len(counts))

        @in_chunks
        def terms(counts: Ints, which: Ints) -> Bounded:
            within = np.clip(counts, self.least[which], self.most[which])
            total = self.offset[which] + Bounded.of_integers(within) * self.slope[which] - log(within)
            if self.tries is not None:
                total -= log(self.tries[which] - within)
            return total.exp() * Bounded.of(within == counts)

        return terms(counts, which)

    def others(self, counts: Ints, which: Ints, wanted: Bools, most_terms: float) -> Bounded:
        """For each wanted distribution, the probability of the counts that are not listed for it.

        That is a sum, so it keeps its digits however small it is. It is nan if it would take too many terms.
        """
        listed = wanted[which] & (counts >= 0) & (counts <= self.most[which])
        counts, which = counts[listed], which[listed]
        with np.errstate(all="ignore"):
            ratio = np.exp(np.ldexp(self.slope.high, np.clip(self.slope.exponent, -999, 999).astype(np.int32)))
            ends = np.fmin(2 * ratio * (1 if self.tries is None else self.tries), 2.0**61).astype(np.int64)
        np.maximum.at(ends, which, counts)  # From here on each term is at most half the one before.
        lengths = np.minimum(ends + TAIL, self.most) + 1
        is_short = np.cumsum(lengths * wanted, dtype=np.float64) <= most_terms
        lengths *= wanted & is_short
        firsts = np.cumsum(lengths) - lengths
        missing = np.ones(lengths.sum(), dtype=bool)
        missing[(firsts[which] + counts)[is_short[which]]] = False
        owners = np.repeat(np.arange(len(lengths)), lengths)[missing]
        total = Bounded.of(np.zeros(len(lengths)))
        if len(owners):
            total = self.probabilities(np.flatnonzero(missing) - firsts[owners], owners).totals(owners, len(lengths))
        return (total * Bounded.of(1, 0.0, STEP_ERROR)).unless(~is_short)
