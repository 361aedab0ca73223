"""Minimum degree, for graphs whose levels are wide though they have small separators: trees, and graphs like them.

An eliminated vertex becomes an element, which stands for the clique of its neighbours, so no fill is ever listed.
Degrees are the upper bounds of Amestoy, Davis and Duff (1996).
"""

import numpy as np

from mcl.engines.chains.solve.ordering import Graph, StateOrder
from mcl.numerics.arrays import Bools, Ints
from mcl.runtime import thresholds
from mcl.runtime.context import progress
from mcl.runtime.kernel import allocating_kernel, inlined, kernel

# Each vertex has one record. Its list holds vertices and elements; once it is an element, its clique.
START, LENGTH, DEGREE, NEXT, PREVIOUS, PARENT, SEEN, OUTSIDE, KIND = range(9)
VERTEX, ELEMENT, GONE = range(3)
DONE, USED, STEPS, LEAST = range(4)
BUDGET_PER_STEP = 5000  # multiplications, of which a step takes as long as a tenth


def minimum_degree_order(graph: Graph, left_out: Bools, budget: float) -> StateOrder | None:
    size = len(left_out) - int(np.count_nonzero(left_out))
    records = np.full((len(left_out), 9), -1, dtype=np.int64)
    records[:, START], records[:, KIND] = graph.indptr[:-1], np.where(left_out, GONE, VERTEX)
    records[:, LENGTH] = records[:, DEGREE] = np.diff(graph.indptr)
    lists, heads = graph.indices, np.full(len(records) + 1, -1, dtype=np.int64)
    pivots, counters = np.empty(size, dtype=np.int64), np.array([0, len(lists), 0, 0])
    eliminate = _eliminate.sized(50 * len(lists))
    finished, usual = False, thresholds.DEGREE_EFFORT * len(graph.indices)
    while not finished and counters[STEPS] < usual + thresholds.DEGREE_LEAST_EFFORT:
        if counters[STEPS] > usual + max(budget, 0) / BUDGET_PER_STEP:
            return None
        progress("ordering the states")
        if counters[USED] + size > len(lists):
            lists = np.append(lists, np.empty(len(lists) + size, dtype=np.int32))
        finished = eliminate(records, lists, heads, pivots, counters)
    rest = np.flatnonzero(records[:, KIND] == VERTEX)
    if float(len(rest)) ** 3 / 3 > budget:
        return None
    vertices, opens = np.empty(size, dtype=np.int32), np.zeros(size, dtype=bool)
    _postorder.unsliced(10 * size)(records, pivots[: counters[DONE]], vertices, opens)
    vertices[counters[DONE] :] = rest
    opens[counters[DONE] : counters[DONE] + 1] = True
    return StateOrder(vertices, opens)


@inlined
def _enlist(records: Ints, heads: Ints, vertex: int) -> None:
    """Put a vertex at the head of the list of those with its degree."""
    head = heads[records[vertex, DEGREE]]
    records[vertex, NEXT], records[vertex, PREVIOUS], heads[records[vertex, DEGREE]] = head, -1, vertex
    if head >= 0:
        records[head, PREVIOUS] = vertex


@inlined
def _delist(records: Ints, heads: Ints, vertex: int) -> None:
    """Take a vertex off the list of those with its degree."""
    after, before = records[vertex, NEXT], records[vertex, PREVIOUS]
    if after >= 0:
        records[after, PREVIOUS] = before
    if before >= 0:
        records[before, NEXT] = after
    else:
        heads[records[vertex, DEGREE]] = after


@kernel
def _eliminate(records: Ints, lists: Ints, heads: Ints, pivots: Ints, counters: Ints) -> bool:
    """Eliminate for a slice, or until `lists` may be full. True once what remains, if anything, is nearly dense."""
    if counters[DONE] == 0:
        for vertex in range(len(records)):
            if records[vertex, KIND] == VERTEX:
                _enlist(records, heads, vertex)
    pause = counters[STEPS] + thresholds.DEGREE_SLICE
    while counters[STEPS] < pause and counters[USED] + len(pivots) <= len(lists):
        remaining = len(pivots) - counters[DONE]
        while remaining and heads[counters[LEAST]] < 0:
            counters[LEAST] += 1
        if 2 * counters[LEAST] >= remaining:
            return True
        pivot = heads[counters[LEAST]]
        _delist(records, heads, pivot)
        pivots[counters[DONE]] = pivot
        counters[DONE] += 1
        _make_element(records, lists, pivot, counters)
        _update_degrees(records, lists, heads, pivot, remaining, counters)
    return False


@kernel
def _make_element(records: Ints, lists: Ints, pivot: int, counters: Ints) -> None:
    """The pivot's clique is its neighbours and the cliques of its elements, which it absorbs."""
    used = counters[USED]
    records[pivot, KIND] = ELEMENT
    for entry in range(records[pivot, START], records[pivot, START] + records[pivot, LENGTH]):
        other, first, last = lists[entry], entry, entry + 1
        if records[other, KIND] == ELEMENT:
            records[other, KIND], records[other, PARENT] = GONE, pivot
            first, last = records[other, START], records[other, START] + records[other, LENGTH]
        counters[STEPS] += last - first
        for place in range(first, last):
            member = lists[place]
            if records[member, KIND] == VERTEX and records[member, SEEN] != pivot:
                records[member, SEEN], lists[used] = pivot, member
                used += 1
    records[pivot, START], records[pivot, LENGTH] = counters[USED], used - counters[USED]
    counters[USED] = used


@kernel
def _update_degrees(records: Ints, lists: Ints, heads: Ints, pivot: int, remaining: int, counters: Ints) -> None:
    """Bound the degree of each member of the pivot's clique L.

    The bound is |L| - 1, plus its neighbours outside L, plus |E - L| for each other element E that holds it.
    """
    first, last = records[pivot, START], records[pivot, START] + records[pivot, LENGTH]
    for place in range(first, last):  # Count the members that each other element has outside this clique.
        vertex = lists[place]
        counters[STEPS] += records[vertex, LENGTH]
        for entry in range(records[vertex, START], records[vertex, START] + records[vertex, LENGTH]):
            other = lists[entry]
            if records[other, KIND] == ELEMENT:
                if records[other, SEEN] != pivot:
                    records[other, SEEN], records[other, OUTSIDE] = pivot, records[other, LENGTH]
                records[other, OUTSIDE] -= 1
    for place in range(first, last):
        vertex = lists[place]
        kept, degree = records[vertex, START], records[pivot, LENGTH] - 1
        for entry in range(kept, kept + records[vertex, LENGTH]):
            other = lists[entry]
            if records[other, KIND] == ELEMENT and other != pivot:
                degree += records[other, OUTSIDE]
            elif records[other, KIND] == VERTEX and records[other, SEEN] != pivot:
                degree += 1
            else:
                continue
            lists[kept] = other
            kept += 1
        lists[kept] = pivot  # There is room: the pivot, or an element that it absorbed, has just been dropped.
        _delist(records, heads, vertex)
        records[vertex, LENGTH], records[vertex, DEGREE] = kept + 1 - records[vertex, START], min(degree, remaining)
        _enlist(records, heads, vertex)
        counters[LEAST] = min(counters[LEAST], records[vertex, DEGREE])


@allocating_kernel
def _postorder(records: Ints, pivots: Ints, vertices: Ints, opens: Bools) -> None:
    """Put each subtree of elements in one run. A parent joins its last child's front if that adds few zeros."""
    sizes, ends = np.ones(len(records), dtype=np.int64), np.empty(len(records), dtype=np.int64)
    for pivot in pivots:
        if records[pivot, PARENT] >= 0:
            sizes[records[pivot, PARENT]] += sizes[pivot]
    free = len(pivots)
    for step in range(len(pivots) - 1, -1, -1):
        pivot = pivots[step]
        parent = records[pivot, PARENT]
        if parent < 0:
            ends[pivot] = free - 1
            free -= sizes[pivot]
        else:
            ends[pivot] = ends[parent] - 1
            ends[parent] -= sizes[pivot]
        vertices[ends[pivot]] = pivot
    width = opening = 0
    for place in range(len(pivots)):
        width += 1
        length = records[vertices[place], LENGTH]
        follows = place > 0 and records[vertices[place - 1], PARENT] == vertices[place]
        if not follows or width + length > opening + 3 + opening // 8:
            opens[place], width, opening = True, 1, length + 1
