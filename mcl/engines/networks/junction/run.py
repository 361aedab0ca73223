"""Running a plan: in scaled doubles, in wide numbers where no scale is enough, or in integers for an exact answer."""

import math
from contextlib import ExitStack
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from mcl.engines.networks.junction.layout import ELIMINATION_OP, LEFT, OUT, PLACE, RIGHT, SIZE, TRACED, WORK
from mcl.engines.networks.junction.plan import JunctionPlan, require_fit
from mcl.engines.networks.junction.products import LOW, SCALE, UNMEASURED, run_piece, run_steps
from mcl.engines.networks.problem import Problem
from mcl.numerics.arithmetic import quotient
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.checks import TOLERANCE, require, require_agreement
from mcl.numerics.wide import Numbers, Wide, is_exact, sum_by
from mcl.runtime import thresholds
from mcl.runtime.context import limits, progress
from mcl.runtime.threads import Mapper, thread_pool

SHORT_DIGITS = 400  # a longer integer costs as much as several


class TableStore:
    """The tables of a plan, in one array. Each table is right up to a positive factor of its own."""

    def __init__(self, problem: Problem, plan: JunctionPlan, values: Array, powers: Ints | None = None) -> None:
        self.problem, self.plan = problem, plan
        self.exact = is_exact(values)
        self.cells = np.empty(int(plan.cells), values.dtype)
        self.cells[: len(values)], self.cells[len(values)] = values, 1
        self.powers = np.zeros(0 if powers is None else len(self.cells), np.int64)
        if powers is not None:
            self.powers[: len(powers)] = powers
        self.ranges = np.zeros((len(plan.tables) if powers is None and not self.exact else 0, 3), np.int64)
        self.ranges[: len(problem.owners), LOW] = UNMEASURED
        self.denominator = 1
        self.chosen: dict[int, int] = {}  # the best state of each node that is maximised, among its possible ones
        place = plan.tables.item(plan.root, PLACE)
        self._root = slice(place, place + plan.tables.item(plan.root, SIZE))
        self._arrays = (problem.sizes, plan.tables, plan.scopes)
        self._numbers = (self.cells, self.powers, 0 if self.exact else 0.0)
        self._steps = 3 * plan.work + 200 * len(plan.steps)  # to interpret

    def read(self, places: Any) -> Numbers:
        if self.exact:
            return np.asarray(self.cells[places] * Fraction(1))
        return Wide(self.cells[places], self.powers[places]) if len(self.powers) else self.cells[places]

    def root(self) -> Numbers:
        return self.read(self._root)

    def posteriors(self) -> Numbers:
        """Of each node in turn, over its possible states."""
        sizes, start = self.problem.sizes, len(self.problem.values) + 1
        nodes = np.arange(len(sizes)).repeat(sizes)
        weights = self.read(slice(start, start + len(nodes)))
        totals = sum_by(nodes, weights, len(sizes))
        _check_totals(totals[sizes > 1], self.root())
        return quotient(weights, totals[nodes])

    def is_zero(self) -> bool:
        return not np.count_nonzero(self.cells[self._root])

    def total(self) -> Fraction | Wide:
        """The true value of a root that has no nodes."""
        return Fraction(self.cells[self._root.start], self.denominator) if self.exact else self.true_root()[0]

    def true_root(self) -> Wide:
        root = self.root()
        return root if isinstance(root, Wide) else Wide(root, self.ranges[self.plan.root, SCALE])

    def fill(self) -> bool:
        """Run every step. False if doubles would leave their range."""
        steps, at = self.plan.steps, self._run_from(0)
        if 0 <= at < len(steps):
            done = np.cumsum(steps[:, WORK]) / steps[:, WORK].sum()
            with ExitStack() as cleanup:
                threads = cache(lambda: cleanup.enter_context(thread_pool()))
                while 0 <= at < len(steps):
                    if steps.item(at, ELIMINATION_OP) == TRACED:
                        at = self._trace_from(at)
                    else:
                        self._run_in_pieces(steps[at], threads(), float(done[at - 1]) if at else 0.0)
                        at += 1
                    at = self._run_from(at)
        return at >= 0

    def _trace_from(self, at: int) -> int:
        """Run the steps that trace, up to the next other. Each picks the states that gave the entry already chosen."""
        plan, sizes, chosen, is_zero = self.plan, self.problem.sizes, self.chosen, self.is_zero()
        while at < len(plan.steps) and plan.steps.item(at, ELIMINATION_OP) == TRACED:
            scopes = {table: plan.nodes_of(table) for table in plan.steps[at, LEFT : RIGHT + 1].tolist()}
            free = sorted({node for scope in scopes.values() for node in scope if node not in chosen})
            at += 1
            if is_zero or not free:
                continue
            shape = [sizes.item(node) for node in free]
            grid = dict(zip(free, np.indices(shape, sparse=True), strict=True))
            # A table that was made again has not been scaled for this product, as the first was.
            product: Any = Wide(1.0) if plan.is_fitted else 1
            for table, scope in scopes.items():
                index: Any = 0
                for node in scope:
                    index = index * sizes.item(node) + grid.get(node, chosen.get(node))
                product = product * self.read(plan.tables[table, PLACE] + index)
            if isinstance(product, Wide):
                product = (product / product.sum()).floats()
            chosen.update(zip(free, map(int, np.unravel_index(product.argmax(), shape)), strict=True))
        return at

    def _run_from(self, first: int) -> int:
        run = run_steps.function if self.exact else run_steps.sized(self._steps)
        return run(
            *self._arrays,
            self.plan.steps,
            *self._numbers,
            self.ranges,
            first,
            thresholds.EXACT_GRAIN if self.exact else thresholds.GRAIN,
        )

    def _run_in_pieces(self, step: Ints, each: Mapper, share: float) -> None:
        """The pieces depend on the step alone, so the bits are the same on any number of threads."""
        run = run_piece.function if self.exact else run_piece.sized(self._steps)
        size = int(self.plan.tables[step[OUT], SIZE])
        pieces = 2 + 2 * (int(step[WORK]) // (8 * (thresholds.EXACT_GRAIN if self.exact else thresholds.GRAIN)))
        blocks = size // max(thresholds.LARGEST_TILE, int(self.problem.sizes.max()))
        pieces = min(pieces, blocks) if blocks >= max(thresholds.GRAIN // thresholds.LARGEST_TILE, 1) else pieces
        # Only pieces that share no entry of the outcome may run together.
        at_once = thresholds.PIECES_AT_ONCE if blocks >= pieces and not self.exact else 1
        for first in range(0, pieces, at_once):
            progress("propagating the evidence", share)
            some = range(first, min(first + at_once, pieces))
            each(lambda piece: run(*self._arrays, step, *self._numbers, piece, pieces), some)


class NoRoomForExponents(Exception):
    """Doubles would leave their range, and wide numbers would take the plan past its room."""


def run_plan(problem: Problem, plan: JunctionPlan, room: float) -> TableStore:
    """One run of the steps, in at most `room` cells."""
    if is_exact(problem.values):
        return _run_exactly(problem, plan)
    store = TableStore(problem, plan, problem.values)
    if store.fill():
        return store
    del store
    if 2 * plan.cells > room:
        raise NoRoomForExponents
    wide = Wide(problem.values)
    store = TableStore(problem, plan, wide.mantissa, wide.exponent)
    store.fill()
    return store


def _run_exactly(problem: Problem, plan: JunctionPlan) -> TableStore:
    """Each factor is put over a common denominator, so that no step has a fraction to reduce."""
    values = problem.values.tolist()
    factors = [values[start:end] for start, end in pairwise(problem.value_start.tolist())]
    commons = [math.lcm(*(value.denominator for value in factor)) for factor in factors]
    digits = sum(map(math.log10, commons))
    limits().check("digits", digits, "an exact answer from this network", 'leave out "exact"')
    require_fit(plan.cells * (1 + digits / SHORT_DIGITS), plan.work * (1 + digits / SHORT_DIGITS), exact=True)
    whole = [int(value * common) for factor, common in zip(factors, commons, strict=True) for value in factor]
    store = TableStore(problem, plan, np.array(whole, dtype=object))
    store.denominator = math.prod(commons)
    store.fill()
    return store


def _check_totals(totals: Numbers, root: Numbers) -> None:
    """Every node's weights total the probability of the evidence, as the root does, but for a power of two."""
    what = "the nodes disagree on the probability of the evidence"
    if is_exact(root):
        return require_agreement(totals, root, what)
    found = totals.mantissa if isinstance(totals, Wide) else totals
    expected = root.mantissa if isinstance(root, Wide) else root
    # The ratios are moved to 3/4, the middle of a mantissa's range, where rounding cannot change their exponents.
    mantissas = np.frexp(found * (0.75 / math.frexp(expected.item())[0]))[0]
    return require(np.count_nonzero(np.abs(mantissas - 0.75) <= TOLERANCE) == len(mantissas), what)
