"""Solving with I − Q, where Q is a chain's matrix on some of its states, and the choice of method."""

from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain
from mcl.engines.chains.matvec import links_into, select_rows
from mcl.engines.chains.solve.band import Band, band_factor, is_narrow
from mcl.engines.chains.solve.breadth import is_tangled
from mcl.engines.chains.solve.elimination import Factor
from mcl.engines.chains.solve.ordering import ComponentGraph, OrderingMethod
from mcl.engines.chains.solve.plan import EliminationPlan, make_plan
from mcl.engines.chains.structure import classes, components
from mcl.errors import LimitError
from mcl.numerics.accuracy import PROMISED, ROUNDING
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import narrowed, over, plus, positive, summed, times, where, zeros_like
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.checks import require_agreement
from mcl.numerics.wide import Numbers, Wide, as_floats
from mcl.runtime import thresholds
from mcl.runtime.caches import RecentCache
from mcl.runtime.context import limits

if TYPE_CHECKING:
    from mcl.engines.chains.solve.iterative.iteration import Iteration

PER_STATE = 3 * ROUNDING  # what each state of a line can add to the relative error
CHECKED_ROWS = 32  # equations, evenly spaced, that each solution is put back into
STORED = 1e-11  # the most that an iteration's bound allows for the rounding of the probabilities themselves

# From a vector and its side to the solution and its bound, which is 0 where elimination keeps the promised digits.
Method = Callable[[Numbers, bool], tuple[Numbers, float] | None]


def transient_states(chain: Chain, stop: Bools) -> Bools:
    """The states outside `stop` from which a path is sure to reach it, or else a closed class that lacks it."""
    component, closed = classes(chain)
    trap = closed.copy()
    trap[component[stop]] = False
    return np.asarray(~(stop | trap[component]))


def scalar(number: int | Fraction, chain: Chain) -> Numbers:
    """One number of the chain's type, which broadcasts."""
    exact = np.array([Fraction(number)])
    return exact if chain.is_exact else Wide.of(exact).narrowed()


class Solver:
    """N = (I − discount × Q)⁻¹ for one query, on vectors over all the states that are nowhere negative.

    Entries outside `inside` are ignored, and come back as 0. Every state inside must be able to leave.
    Without `jumps`, a damped chain's jump counts as leaving. `solves` is about how many vectors will be given: the
    more, the dearer an elimination that is worth its cost. With 0, only a small system is eliminated first.
    """

    def __init__(
        self, chain: Chain, inside: Bools, discount: int | Fraction = 1, jumps: bool = True, solves: int = 1
    ) -> None:
        self.chain, self.inside, self.discount = chain, inside, discount
        self.jump, self._solves = chain.jump if jumps else None, solves
        self._methods: Iterator[Method] | None = None
        self._method: Method = lambda given, left: None
        self.bound = 0.0  # of the least accurate solve so far
        self._returns: dict[bool, Numbers] = {}
        self._key = np.packbits(inside).tobytes(), discount, limits().fill, limits().operations
        self._systems: RecentCache[Hashable, _SparseSystem] = chain.remember(
            "systems", lambda: RecentCache(thresholds.KEPT_SYSTEMS, thresholds.KEPT_FILL)
        )

    def right(self, values: Numbers) -> Numbers:
        """N values: from each state, the sum of the values met before leaving."""
        return self._solve(values, False)

    def left(self, mass: Numbers) -> Numbers:
        """mass N: the visits that it pays to each state before leaving."""
        return self._solve(mass, True)

    def is_eliminated(self) -> bool:
        """Whether elimination is the first choice. To find out is to carry it out."""
        return not self.inside.any() or any(self._system.quick_eliminations(self._solves))

    def error(self, solves: int) -> float | None:
        """The bound on a product or quotient that rests on this many solves, if any has a bound."""
        spread = self.bound * solves * (4 if self.jump else 1)
        return spread / (1 - spread) if spread else None

    def answer(self, numbers: Numbers, solves: int) -> Answer:
        return Answer.bounded(narrowed(numbers), self.error(solves))

    @cached_property
    def _system(self) -> "_SparseSystem":
        system = self._systems.get(self._key) or _SparseSystem(self.chain, self.inside, self.discount)
        self._systems.put(self._key, system, system.fill)  # which frees a large old factor before this one is made
        return system

    def _without_jumps(self, given: Numbers, left: bool) -> Numbers:
        given = narrowed(where(self.inside, given, 0))
        if not positive(given).any():
            return given
        self._methods = self._methods or self._system.methods(given, self._solves)
        while (found := self._method(given, left)) is None:
            self._method = next(self._methods)
        solution, bound = found
        self._systems.put(self._key, self._system, self._system.fill)
        self._system.check(given, solution, left, bound)
        self.bound = max(self.bound, bound)
        return solution

    def _solve(self, given: Numbers, left: bool) -> Numbers:
        """The jump is a term of rank one, put back by the formula of Sherman and Morrison."""
        direct = self._without_jumps(given, left)
        if self.jump is None or not positive(direct).any():
            return direct
        chance, target = times(self.jump.chance, scalar(self.discount, self.chain)), self.jump.target
        if left not in self._returns:
            # 1 − target N chance, without the subtraction: the probability of leaving between one jump and the next.
            leaving = plus(self._system.exits, scalar(1 - self.discount, self.chain))
            after_jump = self._without_jumps(target if left else chance, left)
            lost = times(after_jump, leaving) if left else times(target, self._without_jumps(leaving, False))
            self._returns[left] = over(after_jump, plus(summed(lost), summed(target[~self.inside])))
        return narrowed(plus(direct, times(self._returns[left], summed(times(direct, chance if left else target)))))


class _SparseSystem:
    """The system without its jumps. Which method answers depends on the system and the vector, never on history."""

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
        self._factors: dict[int, tuple[float, Factor | None]] = {}  # by the orders tried: the budget, and the outcome

    def quick_eliminations(self, solves: int, leaks_fast: bool = False) -> Iterator[Method]:
        """Those that are likely to beat iteration."""
        if self.exact:
            yield lambda given, left: (self._rational.solve(given, left), 0.0)
        if self._band:
            yield self._by_band
        if not leaks_fast and not is_tangled(self.rows, self._regions, self._transitions * solves):
            yield from self._eliminations(self._price(solves), orders=1)

    def methods(self, first: Numbers, solves: int) -> Iterator[Method]:
        """The ways to solve, the likeliest to be quick first. A query keeps to one until it fails."""
        yield from self.quick_eliminations(solves, leaks_fast=not self.exact and self._leaks_fast(first))
        from mcl.engines.chains.solve.iterative.iteration import Iteration

        iteration = Iteration(self.rows, self.leak, self.inside, self.classes and self.classes.component)
        yield partial(self._by_iteration, iteration)
        while iteration.escalate():
            if (anchors := len(iteration.anchors)) > thresholds.FEW_ANCHORS:
                yield from self._eliminations(self._price(solves + anchors), orders=2)
                if self._price(solves + anchors) > self.limits.operations:
                    break
            yield partial(self._by_iteration, iteration)
        yield from self._eliminations(np.inf, orders=2)
        raise LimitError(
            f"eliminating these {np.count_nonzero(self.inside):,} states would pass the limit of {self.limits.fill:,} "
            f"entries or of {self.limits.operations:.3g} operations, and iteration could not prove an answer",
            "raise the limits with --limit fill=N and --limit operations=N, or Limits(…) in Python",
        )

    @cached_property
    def _transitions(self) -> int:
        return int(np.diff(self.rows.indptr)[self.inside].sum())

    def _price(self, solves: int) -> float:
        """The elimination that is worth carrying out in place of this many slow iterations."""
        return max(thresholds.CHEAP_ELIMINATION, thresholds.CHEAP_PER_TRANSITION * self._transitions * solves)

    def _by_band(self, given: Numbers, left: bool) -> tuple[Numbers, float] | None:
        solution = self._band.solve(given, left) if self._band and not isinstance(given, Wide) else None
        return None if solution is None else (solution, self._drift)

    def _eliminations(self, budget: float, orders: int) -> Iterator[Method]:
        """By the best factor in the likeliest orders, if one is within the budget. No order depends on the budget."""
        budget = min(budget, self.limits.operations)
        tried, factor = self._factors.get(orders, (-np.inf, None))
        if factor is None and budget > tried:
            graph, best = ComponentGraph(self.rows, self._component), None
            for method in _methods(graph)[:orders]:
                best = self._plan(graph, method, best.operations if best else budget) or best
            del graph
            factor = best and Factor(self.rows, self.leak, best)
            self._factors[orders] = budget, factor
            self.fill += best.fill if best else 0
        if factor and factor.operations <= budget:
            yield lambda given, left: (factor.solve(given, left), self._drift)

    def _by_iteration(self, iteration: "Iteration", given: Numbers, left: bool) -> tuple[Numbers, float] | None:
        found = iteration.solve(given, left)
        return found and (found[0], found[1] + min(2 * PER_STATE * self.rows.size, STORED))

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
        return error if error > PROMISED and is_narrow(self.rows, self.inside) else 0.0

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

    def _plan(self, graph: ComponentGraph, method: OrderingMethod, budget: float) -> EliminationPlan | None:
        order = graph.order(method, budget)
        plan = order and make_plan(self.rows, self._component, order, budget)
        return plan if plan and plan.fill <= self.limits.fill else None


def _methods(graph: ComponentGraph) -> list[OrderingMethod]:
    """The likelier one first."""
    from mcl.engines.chains.solve.minimum_degree import minimum_degree_order
    from mcl.engines.chains.solve.nested_dissection import nested_dissection_order

    return (
        [minimum_degree_order, nested_dissection_order]
        if graph.mean_degree < thresholds.TREE_LIKE
        else [nested_dissection_order, minimum_degree_order]
    )
