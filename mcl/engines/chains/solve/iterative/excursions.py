"""Iteration on the states of a system that are not anchors: which unknowns a vector reaches, and in what order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.transpose import csr_transpose
from mcl.engines.chains.solve.iterative.bicgstab import Effort
from mcl.engines.chains.solve.iterative.equations import Equations
from mcl.engines.chains.solve.iterative.refinement import Refinement
from mcl.engines.chains.structure import reachable
from mcl.numerics.arithmetic import positive, scattered, times
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.numerics.wide import Numbers, as_floats


@dataclass
class Excursions:
    """Paths until they leave `inside`. Sweeps take the chain's classes in the order of `component`, if it is known."""

    rows: CsrMatrix
    leak: Numbers
    inside: Bools
    component: Ints | None
    effort: Effort
    _latest: dict[bool, Equations] = field(default_factory=dict, init=False)  # for each side
    _jumps: tuple[Ints, Floats] | None = field(default=None, init=False)  # the latest, with their states

    def solve(self, given: Numbers, left: bool, target: float) -> tuple[Numbers, float]:
        """An entry is 0 just where the graph has no path between it and what is given."""
        reached = self.inside & positive(given)
        if not reached.any():
            return np.zeros(self.rows.size), 0.0
        if not np.array_equal(reached, self.inside):
            reached = reachable(self.rows if left else self._columns, np.flatnonzero(reached), self.inside)
        states = self.in_order(reached)
        solution, bound = self._refinement(states, given[states], left).proved(target)
        return scattered(solution, states, self.rows.size), bound

    def in_order(self, chosen: Bools) -> Ints:
        states = np.flatnonzero(chosen)
        return states if self.component is None else states[np.argsort(self.component[states], kind="stable")]

    def rough_jumps(self, states: Ints) -> Floats:
        """About how often each of some states is left, if one path starts from each and ends on leaving them all."""
        if self._jumps is None or not np.array_equal(self._jumps[0], states):
            refinement = self._refinement(states, np.ones(len(states)), left=True)
            self._jumps = states, np.maximum(as_floats(times(refinement.rough(), refinement.equations.leaving)), 1)
        return self._jumps[1]

    @cached_property
    def _columns(self) -> CsrMatrix:
        return csr_transpose(self.rows)

    def _refinement(self, states: Ints, given: Numbers, left: bool) -> Refinement:
        """Equations for mass are merged by adding them. Those for values count as often as their states are left."""
        if left not in self._latest or not np.array_equal(self._latest[left].states, states):
            self._latest[left] = Equations(self.rows, self.leak, states, left)
        equations = self._latest[left]
        return Refinement(
            equations, given, lambda: equations.leaving if left else self.rough_jumps(states), self.effort
        )
