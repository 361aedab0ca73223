"""BiCGStab (van der Vorst, 1992), in doubles. It proves nothing: its answer is only a candidate."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numpy as np

from mcl.engines.chains.solve.iterative.multigrid import Level
from mcl.numerics.accuracy import ROUNDING
from mcl.numerics.arrays import Floats, evenly_scattered
from mcl.runtime import thresholds
from mcl.runtime.context import limits, progress
from mcl.runtime.kernel import kernel

Outcome = TypeVar("Outcome")

SPARSE_PRICE = 30  # multiplications of an elimination that take as long as one of an iteration
SHORTEST = 0.7  # of a plain sweep, for the second half of a step


class Stalled(Exception):
    """The iteration is not getting there, or not within the limit on operations."""


class Effort:
    """The work that is left to one query's iterations, and whether sweeps alone have proved too slow for it."""

    def __init__(self) -> None:
        self._left = limits().operations / SPARSE_PRICE
        self.multilevel = False

    def spend(self, work: float) -> None:
        progress("iterating")
        self._left -= work
        if self._left < 0:
            raise Stalled

    def escalating(self, attempt: Callable[[], Outcome]) -> Outcome:
        """If an attempt stalls with sweeps alone, it is made again with coarse levels."""
        if not self.multilevel:
            with suppress(Stalled):
                return attempt()
        self.multilevel = True
        return attempt()


def bicgstab(level: Level, residual: Floats, tolerance: float, effort: Effort) -> tuple[Floats, float]:
    """A correction that takes the largest residual to the tolerance, or as near as doubles allow; and that residual.

    The second half of each step is never much shorter than a plain sweep. The length that minimises the residual,
    which hardly shows a slow mode, can shrink to nothing and stop the method (Sleijpen and van der Vorst, 1995).
    """
    remaining, size = level.swept(residual), level.matrix.size
    correction, direction = np.zeros(size), remaining.copy()
    shadow = evenly_scattered(size)  # The usual choice is the residual, which here may be a single spike.
    advance, overlap = _advance.sized(2 * size), _dot(shadow, remaining)
    # So many steps are allowed at first, and as many again for each few digits gained.
    patience, digits = (thresholds.MULTILEVEL_PATIENCE, 2) if effort.multilevel else (thresholds.SWEEP_PATIENCE, 6)
    steps, gained, start = 0, 0.0, np.abs(remaining).max()
    if not start:
        return correction, 0.0
    while steps < patience * (1 + gained / digits) and np.isfinite(overlap):
        effort.spend(2 * level.work)
        step, taken = level.step(direction)
        first = overlap / _dot(shadow, taken)
        largest, peak, _ = advance(correction, remaining, shadow, first, step, taken)
        if largest > max(tolerance, 3 * ROUNDING * peak):
            step, image = level.step(remaining)
            second = max(_dot(image, remaining) / _dot(image, image), SHORTEST)
            largest, peak, found = advance(correction, remaining, shadow, second, step, image)
        if largest <= max(tolerance, 3 * ROUNDING * peak):
            return correction, largest
        _redirect.sized(size)(direction, remaining, taken, found / overlap * first / second, second)
        steps, gained, overlap = steps + 1, max(gained, math.log10(start) - math.log10(largest)), found
    raise Stalled


def _dot(first: Floats, second: Floats) -> float:
    """Not by BLAS, whose rounding depends on its threads."""
    return cast(float, np.einsum("i,i", first, second))


@kernel
def _redirect(direction: Floats, remaining: Floats, taken: Floats, weight: float, length: float) -> None:
    for row in range(len(direction)):
        direction[row] = remaining[row] + weight * (direction[row] - length * taken[row])


@kernel
def _advance(
    correction: Floats, remaining: Floats, shadow: Floats, length: float, step: Floats, taken: Floats
) -> tuple[float, float, float]:
    """Take a step. Returns the largest residual, the largest correction, and the residual's product with the shadow."""
    largest = peak = overlap = 0.0
    for row in range(len(step)):
        correction[row] += length * step[row]
        remaining[row] -= length * taken[row]
        largest, peak = max(largest, abs(remaining[row])), max(peak, abs(correction[row]))
        overlap += shadow[row] * remaining[row]
    return largest, peak, overlap
