"""Residuals in double-double arithmetic (Dekker, 1971), with a bound on their own rounding.

The diagonal is the sum of what leaves each state, to the same precision. Rounded to a double, it would be a leak of
1e-16 at each step, which swamps a rare way out.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.solve.iterative.sweeps import Triangles
from mcl.numerics.accuracy import ROUNDING
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.error_free import two_product, two_sum
from mcl.runtime import thresholds
from mcl.runtime.kernel import inlined, kernel, unsigned
from mcl.runtime.threads import in_parallel

Item = TypeVar("Item")

UNDERFLOW = 1e-290  # more than all the terms of a row can lose to it


class DoubleDouble(NamedTuple):
    """Each row of `pairs` is a double, and a second one within the rounding of the first."""

    pairs: Floats

    @staticmethod
    def of(high: Floats) -> "DoubleDouble":
        pairs = np.zeros((len(high), 2))
        pairs[:, 0] = high
        return DoubleDouble(pairs)

    @property
    def high(self) -> Floats:
        return self.pairs[:, 0].copy()

    def add(self, other: Floats) -> None:
        _add.sized(len(other))(self.pairs, other)


def leaving_sums(rows: CsrMatrix, leak: Floats, states: Ints) -> DoubleDouble:
    """For each of some states, its leak and its transitions to all others."""
    found, add = np.empty((len(states), 2)), _add_rows.sized(2 * len(rows.indices))
    matrix, spans = (rows.indptr, rows.indices, np.asarray(rows.data)), pairwise(len(states) * k // 8 for k in range(9))
    _share(lambda span: add(*matrix, leak, states, found, *span), list(spans), len(rows.indices))
    return DoubleDouble(found)


def residual(
    matrix: Triangles, diagonal: DoubleDouble, given: Floats, estimate: DoubleDouble, longest: int
) -> tuple[Floats, Floats]:
    """(given + matrix × estimate) / diagonal − estimate, and a bound on its error if the estimate is nowhere negative.

    No row of the matrix, and no sum on the diagonal, has more terms than `longest`. Each loses under 4 ROUNDING² of
    the row's total. The bound leaves out the few roundings of the residual itself to a double.
    """
    sums, add = np.zeros((2, matrix.size, 2)), _add_products.sized(5 * matrix.work)
    halves = [
        (half.rows, half.columns, np.asarray(half.data), total) for half, total in zip(matrix[:2], sums, strict=True)
    ]
    _share(lambda half: add(*half, estimate.pairs), halves, matrix.work)
    found, error = np.empty(matrix.size), np.empty(matrix.size)
    share = 8 * (longest + 16) * ROUNDING**2
    _finish.sized(10 * matrix.size)(sums[0], sums[1], given, diagonal.pairs, estimate.pairs, share, found, error)
    return found, error


def _share(work: Callable[[Item], None], items: Sequence[Item], entries: int) -> None:
    if entries > thresholds.ITERATION_THREADS:
        in_parallel(work, items)
    else:
        for item in items:
            work(item)


@inlined
def _plus(high: float, low: float, other: float, other_low: float) -> tuple[float, float]:
    high, lost = two_sum(high, other)
    return two_sum(high, lost + (low + other_low))


@kernel
def _add(pairs: Floats, other: Floats) -> None:
    for row in range(len(other)):
        pairs[row, 0], pairs[row, 1] = _plus(pairs[row, 0], pairs[row, 1], other[row], 0.0)


@kernel
def _add_rows(
    indptr: Ints, indices: Ints, data: Floats, leak: Floats, states: Ints, sums: Floats, first: int, last: int
) -> None:
    for place in range(first, last):
        state = states[place]
        high, low = leak[state], 0.0
        for entry in range(unsigned(indptr[state]), unsigned(indptr[state + 1])):
            high, low = _plus(high, low, data[entry] if indices[entry] != state else 0.0, 0.0)
        sums[place, 0], sums[place, 1] = high, low


@kernel
def _add_products(rows: Ints, columns: Ints, data: Floats, sums: Floats, vector: Floats) -> None:
    for entry in range(len(rows)):
        row, column = unsigned(rows[entry]), unsigned(columns[entry])
        term, small = two_product(data[entry], vector[column, 0])
        sums[row, 0], sums[row, 1] = _plus(sums[row, 0], sums[row, 1], term, small + data[entry] * vector[column, 1])


@kernel
def _finish(
    lower: Floats,
    upper: Floats,
    given: Floats,
    diagonal: Floats,
    vector: Floats,
    share: float,
    found: Floats,
    errors: Floats,
) -> None:
    for row in range(len(given)):
        high, low = _plus(lower[row, 0], lower[row, 1], upper[row, 0], upper[row, 1])
        inflow, low = _plus(high, low, given[row], 0.0)
        outflow, small = two_product(diagonal[row, 0], vector[row, 0])
        small += diagonal[row, 0] * vector[row, 1] + diagonal[row, 1] * vector[row, 0]
        found[row] = _plus(inflow, low, -outflow, -small)[0] / diagonal[row, 0]
        lost = share * max(abs(inflow), abs(outflow)) + UNDERFLOW
        errors[row] = lost / diagonal[row, 0]
