"""The order in which states are eliminated, cut into fronts: runs of states that go together.

Components come one after another. A small or dense one is a single front, and a narrow one keeps its own order.
The rest are ordered by a method that looks at their undirected graph.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.numerics.arrays import Bools, Ints
from mcl.runtime import thresholds
from mcl.runtime.kernel import allocating_kernel


class Graph(NamedTuple):
    """An undirected graph, without loops or repeated edges."""

    indptr: Ints
    indices: Ints


class StateOrder(NamedTuple):
    states: Ints
    opens: Bools  # for each place in `states`, whether a front starts there


# Orders the vertices of a graph that are not left out, or gives up when the work would pass a budget.
OrderingMethod = Callable[[Graph, Bools, float], StateOrder | None]


class ComponentGraph:
    """The components in order, and the graph of those that need a method."""

    def __init__(self, rows: CsrMatrix, component: Ints) -> None:
        self.component = component
        count = int(component.max()) + 1
        self.bounds = np.zeros(count + 1, dtype=np.int64)
        self.states = np.empty(np.count_nonzero(component >= 0), dtype=np.int32)
        self.opens = np.zeros(len(self.states), dtype=bool)
        tangled = np.zeros(len(self.states), dtype=bool)
        steps = 4 * rows.size + 2 * len(rows.indices)
        _classify_components.unsliced(steps)(
            rows.indptr, rows.indices, component, self.bounds, self.states, self.opens, tangled
        )
        self.places = np.flatnonzero(tangled)
        self.graph: Graph | None = None
        if len(self.places):
            indptr = np.zeros(len(self.places) + 1, dtype=np.int64)
            indices = np.empty(2 * len(rows.indices), dtype=np.int32)
            _undirected.unsliced(3 * steps)(
                rows.indptr, rows.indices, component, self.states[self.places], indptr, indices
            )
            self.graph = Graph(indptr, indices[: indptr[-1]])

    @property
    def mean_degree(self) -> float:
        return len(self.graph.indices) / len(self.places) if self.graph else 0.0

    def order(self, method: OrderingMethod, budget: float) -> StateOrder | None:
        if self.graph is None:
            return StateOrder(self.states, self.opens)
        tangled = self.states[self.places]
        owner = self.component[tangled]
        # A hub would put every state two steps from every other, so hubs go last, together.
        usual = np.maximum(np.sqrt(np.diff(self.bounds))[owner], self.mean_degree)
        hubs = np.diff(self.graph.indptr) > thresholds.HUB_DEGREE * usual
        found = method(self.graph, hubs, budget)
        if found is None:
            return None
        vertices = np.append(found.states, np.flatnonzero(hubs))
        fronts = np.append(np.cumsum(found.opens), np.zeros(len(hubs) - len(found.states), dtype=np.int64))
        if owner[0] != owner[-1]:
            grouped = np.argsort(owner[vertices], kind="stable")
            vertices, fronts = vertices[grouped], fronts[grouped]
        states, opens = self.states.copy(), self.opens.copy()
        states[self.places] = tangled[vertices]
        opens[self.places[1:]] |= fronts[1:] != fronts[:-1]
        return StateOrder(states, opens)


@allocating_kernel
def _classify_components(
    indptr: Ints, indices: Ints, component: Ints, bounds: Ints, states: Ints, opens: Bools, tangled: Bools
) -> None:
    """Sort the states by component. `opens` marks where a front begins, and `tangled` the states to reorder.

    A small or dense component is one front, and one whose entries lie near the diagonal keeps its order. That
    leaves out a few hubs, such as a state to which all others reset; they go last.
    """
    for owner in component:
        if owner >= 0:
            bounds[owner] += 1
    for owner in range(1, len(bounds)):
        bounds[owner] += bounds[owner - 1]
    place_of, earliest = np.empty(len(component), dtype=np.int32), np.empty(len(states), dtype=np.int32)
    degree = np.zeros(len(component), dtype=np.int32)
    for state in range(len(component) - 1, -1, -1):
        if component[state] >= 0:
            place = bounds[component[state]] - 1
            bounds[component[state]], states[place], place_of[state], earliest[place] = place, state, place, place
    for owner in range(len(bounds) - 1):
        first, last = bounds[owner], bounds[owner + 1]
        size = last - first
        opens[first] = True
        if size <= thresholds.SMALL_COMPONENT:
            continue
        edges = 0
        for place in range(first, last):
            for entry in range(indptr[states[place]], indptr[states[place] + 1]):
                if component[indices[entry]] == owner:
                    degree[states[place]] += 1
                    degree[indices[entry]] += 1
                    edges += 1
        hub, profile = thresholds.HUB_DEGREE * max(size**0.5, 2 * edges / size), 0
        for place in range(first, last):
            for entry in range(indptr[states[place]], indptr[states[place] + 1]):
                if component[indices[entry]] == owner and max(degree[states[place]], degree[indices[entry]]) <= hub:
                    other = place_of[indices[entry]]
                    earliest[max(place, other)] = min(earliest[max(place, other)], place, other)
        for place in range(first, last):
            profile += size if degree[states[place]] > hub else place - int(earliest[place])
        if profile <= thresholds.NARROW_COMPONENT * size:
            kept = first
            for place in range(first, last):  # Each swap leaves the others in their order, and moves a hub on.
                if degree[states[place]] <= hub:
                    states[kept], states[place] = states[place], states[kept]
                    kept += 1
            for place in range(first, last, max(4, profile // size)):
                opens[place] = True
        elif edges * thresholds.DENSE_COMPONENT < size * size:
            for place in range(first, last):
                tangled[place] = True


@allocating_kernel
def _undirected(indptr: Ints, indices: Ints, component: Ints, states: Ints, bounds: Ints, neighbours: Ints) -> None:
    """The pattern of A + A^T among `states`, without loops, repeats or edges between components."""
    vertex_of = np.empty(len(component), dtype=np.int32)
    for vertex in range(len(states)):
        vertex_of[states[vertex]] = vertex
    for filling in range(2):  # The first pass counts.
        for vertex in range(len(states)):
            state = states[vertex]
            for entry in range(indptr[state], indptr[state + 1]):
                if indices[entry] == state or component[indices[entry]] != component[state]:
                    continue
                other = vertex_of[indices[entry]]
                bounds[vertex] += 1 - 2 * filling
                bounds[other] += 1 - 2 * filling
                if filling:
                    neighbours[bounds[vertex]], neighbours[bounds[other]] = other, vertex
        if not filling:
            for vertex in range(len(states)):
                bounds[vertex + 1] += bounds[vertex]
    listed_by = np.full(len(states), -1, dtype=np.int32)
    kept = 0
    for vertex in range(len(states)):
        first, bounds[vertex] = bounds[vertex], kept
        for entry in range(first, bounds[vertex + 1]):
            if listed_by[neighbours[entry]] != vertex:
                listed_by[neighbours[entry]], neighbours[kept] = vertex, neighbours[entry]
                kept += 1
    bounds[len(states)] = kept
