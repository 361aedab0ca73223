"""Elimination for a chain whose every step is short, such as a queue or a walk on a line.

It needs no ordering and no plan, which on such a chain cost more than the arithmetic. As elsewhere, a pivot is the sum
of what leaves its state. It works in doubles only: where they will not do, the general elimination takes over.
"""

from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.solve.fronts import HIGH, LOW
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.runtime import thresholds
from mcl.runtime.context import limits
from mcl.runtime.kernel import inlined, kernel, unsigned


class Band(NamedTuple):
    """For each state: its multipliers, the inverse of its pivot, and its scaled steps to the `reach` next states."""

    values: Floats
    reach: int

    def solve(self, given: Floats, left: bool) -> Floats | None:
        vector = given.copy()
        with np.errstate(all="ignore"):
            return vector if _substitute.unsliced(2 * len(self.values))(self.values, self.reach, vector, left) else None


def band_factor(rows: CsrMatrix, leak: Floats, inside: Bools) -> Band | None:
    """None if some step is too long, or some number leaves the range in which products are safe."""
    steps = rows.size + len(rows.indices)
    reach = _reach(rows, inside)
    if reach > thresholds.WIDEST_BAND or rows.size * (2 * reach + 1) > limits().fill:
        return None
    values, exits = np.zeros(rows.size * (2 * reach + 1)), np.empty(rows.size)
    eliminate = _eliminate.unsliced(steps + rows.size * reach**2)
    with np.errstate(all="ignore"):
        safe = eliminate(rows.indptr, rows.indices, np.asarray(rows.data), leak, inside, reach, values, exits)
    return Band(values, reach) if safe else None


def is_line(rows: CsrMatrix, inside: Bools) -> bool:
    """Whether every step is short, but for those to a few states, as resets are."""
    if _reach(rows, inside) <= thresholds.WIDEST_BAND:
        return True
    is_far = np.zeros(rows.size, dtype=bool)
    is_far[rows.indices[np.abs(rows.indices - rows.sources()) > thresholds.WIDEST_BAND]] = True
    return int(np.count_nonzero(is_far & inside)) <= thresholds.NARROW_COMPONENT


def _reach(rows: CsrMatrix, inside: Bools) -> int:
    return _longest_step.sized(rows.size + len(rows.indices))(rows.indptr, rows.indices, inside)


@inlined
def _is_safe(value: float) -> bool:
    """Whether a product of two such numbers stays within the range of a double."""
    return (value == 0) | ((value >= LOW) & (value <= HIGH))


@kernel
def _longest_step(indptr: Ints, indices: Ints, inside: Bools) -> int:
    """Stops once that is past the widest band."""
    reach = 0
    for state in range(len(inside)):
        if inside[state]:
            for entry in range(unsigned(indptr[state]), unsigned(indptr[state + 1])):
                if abs(int(indices[entry]) - state) > reach and inside[indices[entry]]:
                    reach = abs(int(indices[entry]) - state)
            if reach > thresholds.WIDEST_BAND:
                break
    return reach


@kernel
def _eliminate(
    indptr: Ints, indices: Ints, data: Floats, leak: Floats, inside: Bools, reach: int, values: Floats, exits: Floats
) -> bool:
    """Factor I - Q, whose entries lie within `reach` of the diagonal. False if doubles lack the range.

    Each pivot is the sum of what leaves its row, and never 1 - Q[i, i], so nothing is subtracted.
    """
    width = 2 * reach + 1
    for state in range(len(inside)):
        if not inside[state]:
            exits[state] = 0.0
            continue
        own, leaving = state * width + reach, leak[state]
        for entry in range(unsigned(indptr[state]), unsigned(indptr[state + 1])):
            other = int(indices[entry])
            if inside[unsigned(other)]:
                values[unsigned(own + other - state)] = data[entry]
            else:
                leaving += data[entry]
        safe = True
        for back in range(min(reach, state), 0, -1):
            share = values[unsigned(own - back)]
            safe &= _is_safe(share)
            leaving += share * exits[unsigned(state - back)]
            for ahead in range(1, reach + 1):
                values[unsigned(own - back + ahead)] += share * values[unsigned(own - back * width + ahead)]
        pivot = leaving
        for ahead in range(1, reach + 1):
            pivot += values[unsigned(own + ahead)]
        values[unsigned(own)], exits[state] = 1 / pivot, leaving / pivot
        for ahead in range(1, reach + 1):
            values[unsigned(own + ahead)] /= pivot
            safe &= _is_safe(values[unsigned(own + ahead)])
        if not (safe and _is_safe(exits[state]) and pivot >= 1 / HIGH):
            return False
    return True


@kernel
def _substitute(values: Floats, reach: int, vector: Floats, left: bool) -> bool:
    """A sweep up and a sweep down. From the left, each reads a column of the band where the other reads a row."""
    size, width = len(vector), 2 * reach + 1
    stride, safe = width - 1 if left else 1, True
    latest = 0.0  # Each entry waits for the one before, which is therefore kept out of memory and added last.
    for state in range(size):
        own, total = state * width + reach, vector[state]
        for back in range(2, min(reach, state) + 1):
            total += values[unsigned(own - back * stride)] * vector[unsigned(state - back)]
        if reach and state:
            total += values[unsigned(own - stride)] * latest
        vector[state] = latest = total if left else total * values[unsigned(own)]
        safe &= _is_safe(latest)
    for state in range(size - 1, -1, -1):
        own, total = state * width + reach, vector[unsigned(state)]
        for ahead in range(2, min(reach, size - 1 - state) + 1):
            total += values[unsigned(own + ahead * stride)] * vector[unsigned(state + ahead)]
        if reach and state < size - 1:
            total += values[unsigned(own + stride)] * latest
        vector[unsigned(state)] = latest = total * values[unsigned(own)] if left else total
        safe &= _is_safe(latest)
    return safe
