"""I − Q without its jumps, and the choice among the ways to solve with it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain
from mcl.engines.chains.matvec import links_into, select_rows
from mcl.engines.chains.solve.band import Band, band_factor, is_line
from mcl.engines.chains.solve.breadth import depth, is_tangled
from mcl.engines.chains.solve.elimination import Factor, OutOfRange
from mcl.engines.chains.solve.ordering import ComponentGraph, OrderingMethod
from mcl.engines.chains.solve.plan import EliminationPlan, make_plan
from mcl.engines.chains.structure import classes, components
from mcl.errors import LimitError
from mcl.numerics.accuracy import PROMISED, ROUNDING
from mcl.numerics.arithmetic import narrowed, plus, positive, summed, times, zeros_like
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.checks import require_agreement
from mcl.numerics.wide import Numbers, Wide, as_floats
from mcl.runtime import thresholds
from mcl.runtime.context import limits

if TYPE_CHECKING:
    from mcl.engines.chains.solve.iterative.iteration import Iteration

PER_STATE = 3 * ROUNDING  # what each state of a line can add to the relative error
CHECKED_ROWS = 32  # equations, evenly spaced, that each solution is put back into
STORED = 1e-11  # what an iteration's bound allows for the rounding of the probabilities, unless paths are long

# From a vector and its side to the solution and its bound, which is 0 where elimination keeps the promised digits.
Method = Callable[[Numbers, bool], tuple[Numbers, float] | None]


def scalar(number: int | Fraction, chain: Chain) -> Numbers:
    """One number of the chain's type, which broadcasts."""
    exact = np.array([Fraction(number)])
    return exact if chain.is_exact else Wide.of(exact).narrowed()


class SparseSystem:
    """Which method answers depends on the system and the vector, never on history."""

    def __init__(self, chain: Chain, inside: Bools, discount: int | Fraction) -> None:
        self.inside, self.exact = inside.copy(), chain.is_exact
        self.rows: CsrMatrix = chain.rows._replace(data=narrowed(chain.rows.data))
        self.leak = narrowed(chain.jump.chance) if chain.jump else zeros_like(self.rows.data, len(chain))
        if discount != 1:
            self.rows = self.rows._replace(data=times(self.rows.data, scalar(discount, chain)))
            self.leak = plus(times(self.leak, scalar(discount, chain)), scalar(1 - discount, chain))
        self.classes = None if chain.jump else classes(chain)
        self.limits = limits()
        self.fill = len(self.rows.indices)
        # For each number of orders: the most solves for which a factor was sought, and any that was found.
        self._factors: dict[int, tuple[float, Factor | None]] = {}

    def quick_eliminations(self, solves: int, leaks_fast: bool = False) -> Iterator[Method]:
        """Those that are likely to beat iteration."""
        if self.exact:
            yield lambda given, left: (self._rational.solve(given, left), 0.0)
        if self._band:
            yield self._by_band
        if not leaks_fast and not is_tangled(self.rows, self._regions, self._transitions * solves):
            yield from self._eliminations(solves, orders=1)

    def methods(self, first: Numbers, solves: int) -> Iterator[Method]:
        """The ways to solve, the likeliest to be quick first. A query keeps to one until it fails."""
        yield from self.quick_eliminations(solves, leaks_fast=not self.exact and self._leaks_fast(first))
        from mcl.engines.chains.solve.iterative.iteration import Iteration

        iteration = Iteration(self.rows, self.leak, self.inside, self.classes and self.classes.component)
        yield partial(self._by_iteration, iteration)
        while iteration.escalate():
            if (anchors := len(iteration.anchors)) > thresholds.FEW_ANCHORS:
                yield from self._eliminations(solves + anchors, orders=2)
                if thresholds.CHEAP_PER_TRANSITION * self._transitions * anchors > self.limits.operations:
                    break
            yield partial(self._by_iteration, iteration)
        yield from self._eliminations(np.inf, orders=2)
        raise LimitError(
            f"eliminating these {np.count_nonzero(self.inside):,} states would pass the limit of {self.limits.fill:,} "
            f"entries or of {self.limits.operations:.3g} operations, and iteration could not prove an answer",
            "use a model with fewer states; or, given the memory and the time, raise the limits with "
            "--limit fill=N and --limit operations=N, or Limits(…) in Python",
        )

    @cached_property
    def _transitions(self) -> int:
        return int(np.diff(self.rows.indptr)[self.inside].sum())

    def _by_band(self, given: Numbers, left: bool) -> tuple[Numbers, float] | None:
        solution = self._band.solve(given, left) if self._band and not isinstance(given, Wide) else None
        return None if solution is None else (solution, self._drift)

    def _eliminations(self, solves: float, orders: int) -> Iterator[Method]:
        """By the best factor in the likeliest orders, if it costs less than this many slow iterations.

        No order depends on the budget, so a factor that is kept is the one that would be found again.
        """
        price = thresholds.CHEAP_PER_TRANSITION * self._transitions * solves if solves < np.inf else np.inf
        budget = min(max(thresholds.CHEAP_ELIMINATION, price), self.limits.operations)
        wide_budget = max(thresholds.CHEAP_ELIMINATION / 10, price / 4)
        tried, factor = self._factors.get(orders, (-1, None))
        if factor is None and solves > tried:
            if plan := self._best_plan(budget, orders):
                with suppress(OutOfRange):
                    factor = Factor(self.rows, self.leak, plan, may_widen=plan.operations <= wide_budget)
                    self.fill += plan.fill
            is_hopeless = plan is None and budget == self.limits.operations
            self._factors[orders] = np.inf if is_hopeless else solves, factor
        if factor and factor.operations <= min(budget, wide_budget if factor.wide else np.inf):
            yield lambda given, left: (factor.solve(given, left), self._drift)

    def _by_iteration(self, iteration: "Iteration", given: Numbers, left: bool) -> tuple[Numbers, float] | None:
        found = iteration.solve(given, left)
        return found and (found[0], found[1] + self._stored_error)

    def check(self, given: Numbers, solution: Numbers, left: bool, bound: float) -> None:
        """From the left, all the mass that is put in must leave. From the right, some of the equations must hold."""
        if self.exact:
            return
        if left:
            found, expected = summed(times(solution, plus(self.exits, self.leak))), summed(given)
        else:
            states = self._checked_states
            rows = select_rows(self.rows, states)
            onward = rows._replace(data=times(rows.data, solution[rows.indices])).totals()
            found, expected = solution[states], plus(given[states], onward)
        require_agreement(found, expected, "a solution does not satisfy its equations", bound)

    @cached_property
    def exits(self) -> Numbers:
        """For each state, its links to the states outside."""
        return links_into(self.rows, ~self.inside)

    @cached_property
    def _checked_states(self) -> Ints:
        states = np.flatnonzero(self.inside)
        return states[:: 1 + len(states) // CHECKED_ROWS].copy()

    @cached_property
    def _band(self) -> Band | None:
        if isinstance(self.rows.data, Wide) or isinstance(self.leak, Wide):
            return None
        band = band_factor(self.rows, self.leak, self.inside)
        self.fill += len(band.values) if band else 0
        return band

    @cached_property
    def _drift(self) -> float:
        """Along a line of millions of like states, the probabilities' own rounding can spoil the ninth digit."""
        error = PER_STATE * self.rows.size
        return error if error > PROMISED and is_line(self.rows, self.inside) else 0.0

    @cached_property
    def _stored_error(self) -> float:
        """An iteration's proof is about the probabilities as doubles. This allows for their own rounding.

        In a small chain it is the worst case. In a large one it is an estimate, which grows with the way across.
        """
        if (worst := 2 * PER_STATE * self.rows.size) <= STORED or not self.classes:
            return min(worst, STORED)
        return max(STORED, PER_STATE * depth(self.rows.indptr, self.rows.indices, self._regions))

    def _leaks_fast(self, given: Numbers) -> bool:
        """Whether every entry depends only on what is given within a few dozen steps."""
        return bool(
            len(self.rows.indices) > thresholds.MANY_TRANSITIONS
            and as_floats(self.leak)[self.inside].min() >= thresholds.STRONG_LEAK
            and 10 * np.count_nonzero(positive(given)) > np.count_nonzero(self.inside)
        )

    @property
    def _regions(self) -> Ints:
        """Sets of states between which no path comes back, as far as that is known without a search."""
        return np.where(self.inside, self.classes.component if self.classes else 0, -1)

    @cached_property
    def _rational(self) -> Any:
        from mcl.engines.chains.solve.rational import RationalFactor

        factor = RationalFactor(self.rows, self.inside)
        self.fill += factor.fill
        return factor

    @cached_property
    def _component(self) -> Ints:
        """The chain's own classes serve, unless `inside` cuts through one."""
        if self.classes:
            is_cut = np.zeros(len(self.classes.closed), dtype=bool)
            is_cut[self.classes.component[~self.inside]] = True
            if not (is_cut[self.classes.component] & self.inside).any():
                numbers = np.where(is_cut, np.int32(-1), np.cumsum(~is_cut, dtype=np.int32) - 1)
                return numbers[self.classes.component]
        return components(self.rows, self.inside).component

    def _best_plan(self, budget: float, orders: int) -> EliminationPlan | None:
        graph, best = ComponentGraph(self.rows, self._component), None
        for method in _methods(graph)[:orders]:
            order = graph.order(method, budget)
            plan = order and make_plan(self.rows, self._component, order, budget)
            if plan and plan.fill <= self.limits.fill:
                best, budget = plan, plan.operations
        return best


def _methods(graph: ComponentGraph) -> list[OrderingMethod]:
    """The likelier one first."""
    from mcl.engines.chains.solve.minimum_degree import minimum_degree_order
    from mcl.engines.chains.solve.nested_dissection import nested_dissection_order

    return (
        [minimum_degree_order, nested_dissection_order]
        if graph.mean_degree < thresholds.TREE_LIKE
        else [nested_dissection_order, minimum_degree_order]
    )
