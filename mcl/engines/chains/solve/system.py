"""Solving with I − Q, where Q is a chain's matrix on some of its states."""

from collections.abc import Hashable, Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcl.engines.chains.chain import Chain
from mcl.engines.chains.solve.methods import Method, SparseSystem, scalar
from mcl.engines.chains.structure import classes
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import narrowed, over, plus, positive, summed, times, where
from mcl.numerics.arrays import Bools
from mcl.numerics.wide import Numbers
from mcl.runtime import thresholds
from mcl.runtime.caches import RecentCache
from mcl.runtime.context import limits


def transient_states(chain: Chain, stop: Bools) -> Bools:
    """The states outside `stop` from which a path is sure to reach it, or else a closed class that lacks it."""
    component, closed = classes(chain)
    trap = closed.copy()
    trap[component[stop]] = False
    return np.asarray(~(stop | trap[component]))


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
        self._systems: RecentCache[Hashable, SparseSystem] = chain.remember(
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
    def _system(self) -> SparseSystem:
        system = self._systems.get(self._key) or SparseSystem(self.chain, self.inside, self.discount)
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
