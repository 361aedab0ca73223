"""A preconditioner for x = b + G x: Gauss–Seidel sweeps, with corrections from ever coarser systems between them.

Sweeps settle what changes from one state to the next, and are slow on the rest: a long way across a lattice, or the
shares of clusters with weak links. So states with strong flows between them are merged (Horton and Leutenegger, 1994;
Notay, 2012), and a cluster is one state of a coarse system before any weak link counts as strong.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.solve.breadth import has_level_over
from mcl.engines.chains.solve.iterative.sweeps import Triangles, split
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Wide, in_units, sum_by
from mcl.runtime import thresholds
from mcl.runtime.context import progress
from mcl.runtime.kernel import allocating_kernel

STRONG, WEAK = 0.5, 0.01  # a link's share of a state's largest flow
SHAPING_SWEEPS = 12  # on each level, to find how the solution varies among the states that will be merged
THINNING = 0.85  # the most that a level's visits may cost, beside those of the level above
SLOWEST = 1e-15  # the share of its flow that a merged state is taken to lose, where rounding leaves less
FAINTEST = 1e-100


class Level(NamedTuple):
    """A system and, but for the coarsest, the correction that a residual needs according to those below."""

    matrix: Triangles
    correction: Callable[[Floats], Floats] | None = None
    coarse_work: int = 0

    @property
    def work(self) -> int:
        return self.matrix.work * (2 if self.correction else 1) + self.coarse_work

    def swept(self, residual: Floats) -> Floats:
        """(I − L)⁻¹ residual: the form in which `step` takes residuals and gives them (Eisenstat, 1981)."""
        return self.matrix.lower.solve(residual.copy())

    def step(self, swept: Floats) -> tuple[Floats, Floats]:
        """A step towards the solution, and what it takes from the residual."""
        corrected = self._corrected(swept)
        step = self.matrix.upper.solve(corrected.copy())
        taken = self.matrix.lower.solve(corrected - step)
        return step, np.add(step, taken, out=taken)

    def solve(self, residual: Floats, twice: bool) -> Floats:
        swept = self.swept(residual)
        if not twice:
            return self.matrix.upper.solve(self._corrected(swept))
        step, taken = self.step(swept)
        return step + self.matrix.upper.solve(self._corrected(swept - taken))

    def _corrected(self, swept: Floats) -> Floats:
        if not self.correction:
            return swept
        residual = self.matrix.upper.add_product(np.zeros(len(swept)), swept)
        return self.matrix.lower.add_product(swept.copy(), self.correction(residual))


def multilevel(matrix: Triangles, given: Floats, estimate: Floats, weights: Wide) -> tuple[Level, Floats]:
    """The preconditioner; and the estimate, with each merged state scaled as the coarser levels say.

    `weights` are those of the equations: summed with them, the flows between any two merged states balance.
    """
    return _coarsened(matrix, given, estimate, weights, matrix.work)


def _coarsened(
    matrix: Triangles, given: Floats, shape: Floats, weights: Wide, allowance: float
) -> tuple[Level, Floats]:
    """`allowance` is the work that this level may take at each visit."""
    from scipy import sparse

    progress("merging states")
    size = matrix.size
    shape = np.maximum(matrix.smoothed(given, shape, SHAPING_SWEEPS), FAINTEST)
    links = _to_scipy(matrix)
    links.data *= shape[links.indices]
    group = _groups(links, weights)
    merged = np.flatnonzero(group >= 0)
    if not len(merged):
        return Level(matrix), shape
    group, count = group[merged], int(group.max()) + 1
    totals = Wide.of(sum_by(group, (weights * shape)[merged], count))
    restrict: Any = sparse.csr_array(((weights[merged] / totals[group]).floats(), (group, merged)), (count, size))
    spread: Any = sparse.csr_array((np.ones(len(merged)), (merged, group)), (size, count))
    coarse = (restrict @ links @ spread).tocsr()
    leaving = np.maximum(1 - coarse.diagonal(), SLOWEST)
    restrict, spread.data = sparse.diags_array(1 / leaving) @ restrict, shape[merged]
    below = split(CsrMatrix(*_arrays(coarse)), np.arange(count), transposed=False).scaled_rows(1 / leaving)
    allowance *= THINNING
    solve: Callable[[Floats], Floats]
    bounds, neighbours, _ = _arrays(coarse + coarse.T)
    if has_level_over(bounds, neighbours, np.zeros(count, dtype=np.int32), thresholds.COARSEST * allowance / count):
        visits = 2 if 2 * (below.work + thresholds.VISIT_WORK) <= allowance else 1
        level, factors = _coarsened(below, restrict @ given, np.ones(count), totals * leaving, allowance / visits)
        solve, work = partial(level.solve, twice=visits == 2), visits * level.work
    else:
        solve, work = _direct(below), below.work
        factors = np.abs(solve(restrict @ given))
    shape[merged] *= np.fmin(np.fmax(factors[group], FAINTEST), 1 / FAINTEST)
    shape = np.maximum(matrix.smoothed(given, shape, 1), FAINTEST)
    return Level(matrix, lambda residual: spread @ solve(restrict @ residual), work), shape


def _groups(links: Any, weights: Wide) -> Ints:
    """A link that takes little from its source never merges two states, though it may be all that feeds the other.

    That other may lie in a cluster whose own flows the guess has yet to build up.
    """
    flows, most = links.copy(), np.zeros(len(weights))
    flows.data *= np.maximum(in_units(weights, weights.exponent.max()), FAINTEST).repeat(np.diff(links.indptr))
    np.maximum.at(most, flows.indices, flows.data)
    flows.data *= flows.data >= WEAK * most[flows.indices]
    flows = (flows + flows.T).tocsr()
    return _aggregate.sized(3 * flows.nnz)(*_arrays(flows))


def _direct(matrix: Triangles) -> Callable[[Floats], Floats]:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    system = sparse.csc_array((1 + SLOWEST) * sparse.eye_array(matrix.size) - _to_scipy(matrix))
    try:
        return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    except RuntimeError:  # It is singular to a double's precision, so the iteration is going to fail and say so.
        return np.zeros_like


def _to_scipy(matrix: Triangles) -> Any:
    from scipy import sparse

    rows, columns, data = (np.concatenate([np.asarray(one), other]) for one, other in zip(*matrix[:2], strict=True))
    return sparse.csr_array((data, (rows, columns)), (matrix.size, matrix.size))


def _arrays(matrix: Any) -> tuple[Ints, Ints, Floats]:
    """In the types that the kernels are compiled for."""
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False), matrix.data


@allocating_kernel
def _aggregate(indptr: Ints, indices: Ints, flows: Floats) -> Ints:
    """A group for each state, or -1 for one with no links. The flows are symmetric.

    A state gathers the neighbours for which it is a strong link, if half of them are still free. Then each state
    that is left follows its strongest link.
    """
    size, count = len(indptr) - 1, 0
    group, strongest, most = np.full(size, -1), np.full(size, -1), np.zeros(size)
    for state in range(size):
        for entry in range(indptr[state], indptr[state + 1]):
            if flows[entry] > most[state]:
                strongest[state], most[state] = indices[entry], flows[entry]
    for last_call in range(2):
        for state in range(size):
            if group[state] >= 0 or strongest[state] < 0:
                continue
            if last_call and group[strongest[state]] >= 0:
                group[state] = group[strongest[state]]
                continue
            free = taken = 0
            for entry in range(indptr[state], indptr[state + 1]):
                if flows[entry] >= STRONG * most[indices[entry]]:
                    free, taken = (free + 1, taken) if group[indices[entry]] < 0 else (free, taken + 1)
            if last_call or free >= max(taken, 1):
                for entry in range(indptr[state], indptr[state + 1]):
                    if group[indices[entry]] < 0 and flows[entry] >= STRONG * most[indices[entry]]:
                        group[indices[entry]] = count
                if last_call:
                    group[strongest[state]] = count
                group[state], count = count, count + 1
    return group
