"""Carrying out a plan: small fronts in a compiled loop, large ones on BLAS, and subtrees side by side.

How the work is cut up depends on the plan alone, so the factor is the same on any number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.solve import fronts
from mcl.engines.chains.solve.fronts import Matrix, Pair
from mcl.engines.chains.solve.plan import EliminationPlan
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide
from mcl.runtime import thresholds
from mcl.runtime.context import progress
from mcl.runtime.kernel import allocating_kernel
from mcl.runtime.threads import Mapper, thread_pool


class OutOfRange(Exception):
    """Doubles will not do."""


def pair(numbers: Numbers, wide: bool) -> Pair:
    """Numbers as the kernels take them. They are copied only if `wide` is set."""
    if wide:
        copy = numbers.copy() if isinstance(numbers, Wide) else Wide(numbers)
        return copy.mantissa.ravel(), copy.exponent.ravel()
    assert not isinstance(numbers, Wide)
    return numbers.ravel(), np.empty(0, dtype=np.int64)


def _blank(size: int, wide: bool) -> Pair:
    return np.empty(size), np.empty(size if wide else 0, dtype=np.int64)


def _in_turn(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [work(item) for item in items]


@contextmanager
def _workers(operations: float) -> Iterator[Mapper]:
    if operations < thresholds.ELIMINATION_THREADS:
        yield _in_turn
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), thread_pool() as each:
        yield each


class Factor:
    """I − Q, eliminated in doubles if every product stays in range, and else with the exponents carried.

    Those cannot use BLAS. If they are needed and `may_widen` is not set, this raises `OutOfRange`.
    """

    def __init__(self, rows: CsrMatrix, leak: Numbers, plan: EliminationPlan, may_widen: bool) -> None:
        self.tree, self.operations = plan.tree, plan.operations
        self.widest = int(np.diff(plan.tree.bounds).max())
        self.steps = 3 * plan.fill + 10 * rows.size + len(rows.indices)
        plain = not isinstance(rows.data, Wide) and not isinstance(leak, Wide)
        for self.wide in (False, True) if plain else (True,):
            _require(may_widen or not self.wide)
            self.matrix: Matrix = rows.indptr, rows.indices, pair(rows.data, self.wide), pair(leak, self.wide)
            self.values = _blank(plan.fill, self.wide)
            try:
                _require(self.wide or self.matrix[2][0].min(initial=1) >= fronts.LOW)
                _Elimination(self, plan).run()
                return
            except OutOfRange:
                continue

    def solve(self, given: Numbers, left: bool) -> Numbers:
        substitute = fronts.substitute.unsliced(self.steps)
        with np.errstate(all="ignore"):
            if not self.wide and not isinstance(given, Wide):
                vector = pair(given.copy(), False)
                if substitute(self.matrix, self.tree, self.values, vector, left, _blank(self.widest, False)):
                    return vector[0]
            vector = pair(given, True)
            substitute(self.matrix, self.tree, self.values, vector, left, _blank(self.widest, True))
        return Wide(*vector).narrowed()


def _require(in_range: bool) -> None:
    if not in_range:
        raise OutOfRange


class _Elimination:
    """One run of a plan, which fills the factor."""

    def __init__(self, factor: Factor, plan: EliminationPlan) -> None:
        self.factor, self.tree, self.work = factor, plan.tree, plan.work
        count = len(plan.tree.pivots)
        self.lanes, self.slots = np.zeros(count, dtype=np.int32), np.zeros(count, dtype=np.int64)
        share = plan.operations / thresholds.SUBTREES if plan.operations >= thresholds.ELIMINATION_THREADS else 0.0
        tree = plan.tree
        schedule = _schedule.unsliced(5 * count)
        room = schedule(tree.pivots, tree.bounds, tree.child, tree.sibling, plan.work, share, self.lanes, self.slots)
        self.stack = _blank(room, factor.wide)
        self.steps = 3 * plan.operations + factor.steps
        self.large = np.diff(self.work) > (thresholds.LARGE_WIDE_FRONT if factor.wide else thresholds.LARGE_FRONT)
        self.done: list[float] = []
        self.abandoned = False

    def run(self) -> None:
        """Each subtree has a lane of its own. Lane 0 holds the fronts above them, which go last."""
        edges = [0, *(np.flatnonzero(self.lanes[1:] != self.lanes[:-1]) + 1).tolist(), len(self.lanes)]
        subtrees = [[run] for run in pairwise(edges) if self.lanes[run[0]]]
        subtrees.sort(key=lambda runs: self.work[runs[0][0]] - self.work[runs[0][1]])
        with _workers(self.work[-1]) as each:
            try:
                each(lambda runs: self._eliminate(runs, _in_turn), subtrees)
            except BaseException:
                self.abandoned = True  # so that the other threads stop soon, and Ctrl-C with them
                raise
            self._eliminate([run for run in pairwise(edges) if not self.lanes[run[0]]], each)

    def _eliminate(self, runs: list[tuple[int, int]], each: Mapper) -> None:
        factor, tree = self.factor, self.tree
        widest = max((int(np.diff(tree.bounds[begin : end + 1]).max()) for begin, end in runs), default=0)
        dense = _blank(widest * (widest + 1), factor.wide)
        places = np.zeros(len(tree.component) + widest + 1, dtype=np.int32)
        shared = factor.matrix, tree, self.stack, self.slots
        spent = 0.0
        with np.errstate(all="ignore"):
            for begin, end in self._slices(runs):
                if self.abandoned:
                    return
                if self.large[begin]:
                    size, pivots = int(tree.bounds[end] - tree.bounds[begin]), int(tree.pivots[begin])
                    fronts.assemble.sized(size * size)(*shared, begin, dense, places)
                    halved = self.work[end] - self.work[begin] > thresholds.WORTH_HALVING
                    (_in_panels if factor.wide else _on_blas)(dense, size, pivots, each if halved else _in_turn)
                    store = fronts.store.sized(size * size)
                    store(dense, size, pivots, factor.values, tree.offsets[begin], self.stack, self.slots[begin])
                else:
                    _require(fronts.eliminate_run.sized(self.steps)(*shared, begin, end, dense, places, factor.values))
                spent += self.work[end] - self.work[begin]
                if spent >= thresholds.ELIMINATION_SLICE:
                    self.done.append(spent)
                    spent = 0.0
                    progress("eliminating states", sum(self.done) / self.work[-1])

    def _slices(self, runs: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Each large front alone, and the small ones between them in batches."""
        for begin, end in runs:
            large = begin + np.flatnonzero(self.large[begin:end])
            marks = np.arange(self.work[begin], self.work[end], thresholds.ELIMINATION_SLICE)
            pauses = begin + np.searchsorted(self.work[begin:end], marks)  # The last mark may round to past the end.
            yield from pairwise(sorted({begin, end, *large.tolist(), *(large + 1).tolist(), *pauses.tolist()}))


def _in_panels(dense: Pair, size: int, pivots: int, each: Mapper) -> None:
    """Eliminate a large front whose exponents are carried."""
    invert, update = fronts.invert_panel.sized(pivots * size**2), fronts.update_rows.sized(pivots * size**2)

    def update_part(span: tuple[int, int, int, int]) -> None:
        with np.errstate(all="ignore"):
            update(*dense, size + 1, *span)

    for first in range(0, pivots, thresholds.PANEL):
        progress("eliminating states")
        last = min(first + thresholds.PANEL, pivots)
        invert(*dense, size + 1, first, last)
        each(update_part, [(first, last, *rows) for rows in pairwise((last, (last + size) // 2, size))])


def _on_blas(dense: Pair, size: int, pivots: int, each: Mapper) -> None:
    """Eliminate a large front of doubles. Each part is brought up to date just before it is used, in one product."""
    front, none = dense[0][: size * (size + 1)].reshape(size, size + 1), dense[1]
    admit, invert = fronts.admit.sized(2 * pivots * size), fronts.invert_panel.sized(pivots * thresholds.PANEL**2)

    def catch_up(part: tuple[slice, slice, int]) -> None:
        rows, columns, known = part
        if known:
            front[rows, columns] += front[rows, :known] @ front[:known, columns]

    def require_safe(block: Floats) -> None:
        _require(admit(block.ravel(), none, 0, block.size))

    for first in range(0, pivots, thresholds.PANEL):
        last = min(first + thresholds.PANEL, pivots)
        panel, rest = slice(first, last), slice(last, None)
        if first:
            progress("eliminating states")
            each(catch_up, [(panel, slice(first, None), first), (rest, panel, first)])
        block = front[panel, first : last + 1].copy()
        block[:, -1] = front[panel, rest].sum(axis=1)
        _require(invert(block.ravel(), none, last - first + 1, 0, last - first))
        front[panel, panel] = block[:, :-1]
        solved = block[:, :-1] @ front[panel, rest]
        for operand in front[panel, rest], front[rest, panel], solved:
            require_safe(operand)
        front[panel, rest] = solved
    cuts = np.linspace(pivots, size, 2 * (1 + (size - pivots) // thresholds.BORDER_ROWS) + 1).astype(int).tolist()
    each(catch_up, [(slice(*rows), slice(pivots, None), pivots) for rows in pairwise(cuts)])


@allocating_kernel
def _schedule(
    pivots: Ints, bounds: Ints, child: Ints, sibling: Ints, work: Floats, share: float, lanes: Ints, slots: Ints
) -> int:
    """Deal whole subtrees into lanes of about `share` work, and find each front its slot on its lane's stack.

    Returns the room that the stacks need.
    """
    count = len(pivots)
    if share > 0:
        earliest = np.empty(count, dtype=np.int64)
        for front in range(count):
            earliest[front] = front if child[front] < 0 else earliest[child[front]]
        front, lane, end = count - 1, 0, -1
        while front >= 0:
            if work[front + 1] - work[earliest[front]] > share:
                front, end = front - 1, -1
                continue
            if end < 0 or work[end] - work[earliest[front]] > share:
                lane, end = lane + 1, front + 1
            for member in range(earliest[front], front + 1):
                lanes[member] = lane
            front = earliest[front] - 1
    room = 0
    for top in range(2):
        lane, height = -1, room
        for front in range(count):
            if (lanes[front] == 0) != (top == 1):
                continue
            if lanes[front] != lane:
                lane, height = lanes[front], room
            below = child[front]
            while below >= 0:
                if lanes[below] == lane:
                    height = min(height, slots[below])
                below = sibling[below]
            border = bounds[front + 1] - bounds[front] - pivots[front]
            slots[front] = height
            height += border * (border + 1)
            room = max(room, height)
    return room
