"""The problems that are left when a few nodes are fixed. Only their numbers differ, so one plan runs them all."""

import math
from collections.abc import Sequence

import numpy as np

from mcl.engines.networks.problem import Problem


class Slicer:
    """Slice k fixes the nodes at the k-th combination of their possible states, the last node fastest."""

    def __init__(self, problem: Problem, nodes: Sequence[int]) -> None:
        self.problem, self.nodes = problem, list(nodes)
        self.lengths: list[int] = problem.sizes[self.nodes].tolist()
        self.count = math.prod(self.lengths)
        sizes = problem.sizes.copy()
        sizes[self.nodes] = 1
        stays = sizes[problem.scope] > 1
        scope_start = np.append(0, np.cumsum(stays))[problem.scope_start]
        scopes = problem.scopes()
        self._cut = [(factor, scope) for factor, scope in enumerate(scopes) if not set(nodes).isdisjoint(scope)]
        cells = np.diff(problem.value_start)
        for factor, scope in self._cut:
            cells[factor] = sizes[scope].prod()
        # Any slice, but for its values.
        self.shape = problem._replace(
            sizes=sizes, scope_start=scope_start, scope=problem.scope[stays], value_start=np.append(0, np.cumsum(cells))
        )

    def states(self, index: int) -> dict[int, int]:
        return dict(zip(self.nodes, map(int, np.unravel_index(index, self.lengths)), strict=True))

    def slice(self, index: int) -> Problem:
        states, (values, starts) = self.states(index), (self.problem.values, self.problem.value_start)
        parts, done = [], 0
        for factor, scope in self._cut:
            table = values[starts[factor] : starts[factor + 1]].reshape(self.problem.sizes[scope])
            parts += [values[done : starts[factor]], table[tuple(states.get(node, slice(None)) for node in scope)]]
            done = starts[factor + 1]
        return self.shape._replace(values=np.concatenate([*parts, values[done:]], axis=None))
