"""Gauss–Seidel sweeps for x = b + (L + U) x, where L and U are the lower and upper triangles of a sparse matrix.

A triangle is a flat list of entries, in the order of the chain's own rows. That order solves the transposed triangle
just as well, so nothing is ever transposed, and the loop has no branch on a row's length to mispredict.
"""

from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide
from mcl.runtime.kernel import kernel, unsigned


class Triangle(NamedTuple):
    """No entry adds to a row that an earlier entry has read as its column."""

    rows: Ints
    columns: Ints
    data: Numbers

    def solve(self, vector: Floats) -> Floats:
        """Turn b into the x with x = b + T x, in place."""
        return self.add_product(vector, vector)

    def add_product(self, total: Floats, vector: Floats) -> Floats:
        """Add T vector to the total, in place."""
        _add_product.sized(len(self.rows))(self.rows, self.columns, np.asarray(self.data), vector, total)
        return total


class Triangles(NamedTuple):
    lower: Triangle
    upper: Triangle
    size: int

    @property
    def work(self) -> int:
        """About how many multiplications a sweep in each direction takes."""
        return len(self.lower.rows) + len(self.upper.rows) + 2 * self.size

    def scaled_rows(self, factors: Floats) -> "Triangles":
        def scaled(half: Triangle) -> Triangle:
            data = np.empty(len(half.rows))
            _scale.sized(len(data))(half.rows, np.asarray(half.data), factors, data)
            return half._replace(data=data)

        return Triangles(scaled(self.lower), scaled(self.upper), self.size)

    def smoothed(self, given: Floats, estimate: Floats, sweeps: int) -> Floats:
        """The estimate after some sweeps each way. Nothing is subtracted, so small entries keep their digits."""
        for _ in range(sweeps):
            estimate = self.lower.solve(self.upper.add_product(given.copy(), estimate))
            estimate = self.upper.solve(self.lower.add_product(given.copy(), estimate))
        return estimate


def split(matrix: CsrMatrix, states: Ints, transposed: bool) -> Triangles:
    """The matrix on some states, numbered in their order, without its diagonal."""
    indptr, indices, data = matrix
    place = np.full(matrix.size, -1, dtype=np.int32)
    place[states] = np.arange(len(states), dtype=np.int32)
    if len(states) == matrix.size and (place[1:] > place[:-1]).all():
        place = place[:0]  # which spares a read at random for each entry
    sources, targets, values = np.empty_like(indices), np.empty_like(indices), np.empty(len(indices))
    # The kernel moves only doubles, so for wide numbers it is given each entry's number to move.
    moved = np.arange(len(indices), dtype=np.float64) if isinstance(data, Wide) else data
    deal = _deal.unsliced(2 * len(indices))
    low, high = deal(indptr, indices, moved, states, place, transposed, sources, targets, values)

    def triangle(part: slice) -> Triangle:
        rows, columns = (targets[part], sources[part]) if transposed else (sources[part], targets[part])
        return Triangle(rows, columns, data[values[part].astype(np.intp)] if isinstance(data, Wide) else values[part])

    return Triangles(triangle(slice(low)), triangle(slice(high, None)), len(states))


@kernel
def _deal(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    states: Ints,
    place: Ints,
    transposed: bool,
    sources: Ints,
    targets: Ints,
    values: Floats,
) -> tuple[int, int]:
    """Fill in the lower triangle from the front and the upper from the back. Returns where they end."""
    low, high = 0, len(values)
    for source in range(len(states)):
        for entry in range(unsigned(indptr[states[source]]), unsigned(indptr[states[source] + 1])):
            target = place[unsigned(indices[entry])] if len(place) else indices[entry]
            if target >= 0 and target != source:
                is_lower = int((target < source) != transposed)
                low, high = low + is_lower, high - 1 + is_lower
                slot = unsigned(low - 1 if is_lower else high)
                sources[slot], targets[slot], values[slot] = source, target, data[entry]
    return low, high


@kernel
def _scale(rows: Ints, data: Floats, factors: Floats, scaled: Floats) -> None:
    for entry in range(len(rows)):
        scaled[entry] = data[entry] * factors[unsigned(rows[entry])]


@kernel
def _add_product(rows: Ints, columns: Ints, data: Floats, vector: Floats, total: Floats) -> None:
    for entry in range(len(rows)):
        total[unsigned(rows[entry])] += data[entry] * vector[unsigned(columns[entry])]
