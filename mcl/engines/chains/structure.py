"""What the graph of a chain decides alone: classes, periods and reachability."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, overload

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain
from mcl.numerics.arithmetic import concatenated
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.wide import Numbers
from mcl.runtime.kernel import allocating_kernel


class Classes(NamedTuple):
    """The communicating classes, numbered so that no transition leads to a higher number."""

    component: Ints  # per state
    closed: Bools  # per component


class Groups(Sequence[Ints]):
    """Sets of states, ordered by their first state. Each is cut from one array when it is asked for."""

    def __init__(self, component: Ints, chosen: Bools) -> None:
        states = np.flatnonzero(chosen[component])
        first = np.full(len(chosen), len(component))
        np.minimum.at(first, component[states], states)
        self.components = component[np.sort(first[chosen])]
        rank = np.full(len(chosen), -1)
        rank[self.components] = np.arange(len(self.components))
        self.of_state: Ints = rank[component]  # -1 for a state in none
        self.members = states[np.argsort(self.of_state[states], kind="stable")]
        self.bounds = np.append(0, np.cumsum(np.bincount(self.of_state[states])))

    def __len__(self) -> int:
        return len(self.components)

    def totals(self, numbers: Numbers) -> Numbers:
        """Of a number for each state. Doubles are added in pairs, so that a million like terms do not drift."""
        return CsrMatrix(self.bounds, self.members, numbers[self.members]).totals()

    def __iter__(self) -> Iterator[Ints]:
        return (self.members[first:last] for first, last in pairwise(self.bounds.tolist()))

    @overload
    def __getitem__(self, index: int) -> Ints: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ints]: ...
    def __getitem__(self, index: int | slice) -> Ints | list[Ints]:
        picked = range(len(self))[index]
        if isinstance(picked, range):
            return [self[each] for each in picked]
        return self.members[self.bounds[picked] : self.bounds[picked + 1]]


def classes(chain: Chain) -> Classes:
    return chain.remember("classes", lambda: _classes(chain))


def closed_classes(chain: Chain) -> Groups:
    return chain.remember("closed classes", lambda: Groups(*classes(chain)))


def periods(chain: Chain) -> Ints:
    """The period of each component, or 0 where it has no cycle."""
    return chain.remember("periods", lambda: _periods(chain))


def reachable(rows: CsrMatrix, seeds: Ints, within: Bools | None = None) -> Bools:
    """The states that some path from a seed visits, the seeds included. Given a set, seeds and paths are within it."""
    seen = np.zeros(rows.size, dtype=bool)
    seen[seeds] = True
    free = ~seen if within is None else within & ~seen
    _spread.unsliced(rows.size + len(rows.indices))(rows.indptr, rows.indices, seen, free)
    return seen


def components(rows: CsrMatrix, inside: Bools) -> Classes:
    """The strongly connected components of the graph on `inside`; other states get -1."""
    component = np.full(rows.size, -1, dtype=np.int32)
    closed = np.ones(rows.size, dtype=bool)
    search = _tarjan.unsliced(6 * rows.size + len(rows.indices))
    count = search(rows.indptr, rows.indices, np.where(inside, np.int32(0), np.int32(-1)), component, closed)
    return Classes(component, closed[:count].copy())


def component_periods(rows: CsrMatrix, component: Ints, hub: int = -1) -> Ints:
    """A step out of `hub` takes no time. One more entry, the last, is for the states whose component is -1."""
    found = np.zeros(int(component.max()) + 2, dtype=np.int64)
    _cycle_divisors.unsliced(rows.size + 3 * len(rows.indices))(rows.indptr, rows.indices, component, hub, found)
    return found


def with_hub(chain: Chain) -> CsrMatrix:
    """The rows, with every jump passing through one more state, which takes no time."""
    if chain.jump is None:
        return chain.rows
    (indptr, indices, data), (chance, target) = chain.rows, chain.jump
    jumps, lands = chance > 0, np.flatnonzero(target > 0)
    bounds = indptr + np.append(0, np.cumsum(jumps))
    count = bounds[-1] + len(lands)
    is_link = np.arange(count) < bounds[-1]
    is_link[bounds[1:][jumps] - 1] = False
    columns = np.full(count, len(chain), dtype=np.int32)
    columns[is_link], columns[bounds[-1] :] = indices, lands
    through_hub = concatenated([chance[jumps], target[lands]])
    numbers = concatenated([data, through_hub])
    numbers[np.flatnonzero(is_link)], numbers[np.flatnonzero(~is_link)] = data, through_hub
    return CsrMatrix(np.append(bounds, count), columns, numbers)


def _jumps_everywhere(chain: Chain) -> bool:
    return chain.jump is not None and all((part > 0).all() for part in chain.jump)


def _classes(chain: Chain) -> Classes:
    if _jumps_everywhere(chain):
        return Classes(np.zeros(len(chain), dtype=np.int32), np.ones(1, dtype=bool))
    rows = with_hub(chain)
    component, closed = components(rows, np.ones(rows.size, dtype=bool))
    if chain.jump is None:
        return Classes(component, closed)
    component, hub = component[:-1], component[-1]
    if (component == hub).any():
        return Classes(component, closed)
    return Classes(component - (component > hub), np.delete(closed, hub))


def _periods(chain: Chain) -> Ints:
    component, closed = classes(chain)
    if _jumps_everywhere(chain):
        return np.ones(1, dtype=np.int64)
    rows = with_hub(chain)
    if chain.jump is not None:
        # The hub lies in the one class that holds both a state that jumps and a state that is jumped to.
        shared = np.intersect1d(component[chain.jump.chance > 0], component[chain.jump.target > 0])
        component = np.append(component, shared[0] if len(shared) else len(closed)).astype(np.int32)
    return component_periods(rows, component, hub=len(chain))[: len(closed)]


@allocating_kernel
def _spread(indptr: Ints, indices: Ints, seen: Bools, free: Bools) -> None:
    """Breadth-first search: mark every free state that can be reached from a marked one."""
    queue = np.empty(len(seen), dtype=np.int32)
    head = tail = 0
    for state in range(len(seen)):
        if seen[state]:
            queue[tail] = state
            tail += 1
    while head < tail:
        for entry in range(indptr[queue[head]], indptr[queue[head] + 1]):
            if free[indices[entry]]:
                seen[indices[entry]], free[indices[entry]] = True, False
                queue[tail] = indices[entry]
                tail += 1
        head += 1


@allocating_kernel
def _tarjan(indptr: Ints, indices: Ints, low: Ints, component: Ints, closed: Bools) -> int:
    """Tarjan's search ("Depth-first search and linear graph algorithms", 1972), without recursion.

    `low` is 0 before a visit, -1 when done, and else a height on the stack.
    """
    size = len(low)
    stack, path = np.empty(size + 1, dtype=np.int32), np.empty(size, dtype=np.int32)
    resume = np.empty(size, dtype=np.int64)
    leaks = np.zeros(size, dtype=np.bool_)
    count = 0
    # Where counters only rise, one sweep down settles every state. Unlike the search, it reads memory in order.
    for state in range(size - 1, -1, -1):
        entry, end = indptr[state], indptr[state + 1]
        while entry < end and (indices[entry] == state or low[indices[entry]] < 0):
            entry += 1
        if entry == end and low[state] == 0:
            component[state], low[state] = count, -1
            closed[count] = end == indptr[state] or (end == indptr[state] + 1 and indices[end - 1] == state)
            count += 1
    for root in range(size):
        if low[root] != 0:
            continue
        depth, height = 0, 1
        path[0], resume[0], stack[1], low[root] = root, indptr[root], root, 1
        while depth >= 0:
            state = path[depth]
            entry, end, least, leaves = resume[depth], indptr[state + 1], low[state], leaks[state]
            while entry < end:
                mark = low[indices[entry]]
                if mark == 0:
                    break
                if mark < 0:
                    leaves = np.True_
                elif mark < least:
                    least = mark
                entry += 1
            low[state], leaks[state] = least, leaves
            if entry < end:
                resume[depth] = entry
                child = indices[entry]
                depth += 1
                height += 1
                path[depth], resume[depth], stack[height], low[child] = child, indptr[child], child, height
                continue
            depth -= 1
            if stack[least] == state:
                for place in range(least, height + 1):
                    member = stack[place]
                    component[member], low[member] = count, -1
                    if leaks[member]:
                        closed[count] = False
                height = int(least) - 1
                count += 1
    return count


@allocating_kernel
def _cycle_divisors(indptr: Ints, indices: Ints, component: Ints, hub: int, found: Ints) -> None:
    """The period divides what each edge adds to the depths of a spanning tree, and is the greatest such divisor."""
    size = len(component)
    depth, queue = np.full(size, -1), np.empty(size, dtype=np.int32)
    for root in range(size):
        if depth[root] >= 0:
            continue
        depth[root], queue[0] = 0, root
        head, tail, period = 0, 1, 0
        while head < tail:
            state = queue[head]
            head += 1
            onward = depth[state] + (0 if state == hub else 1)
            for entry in range(indptr[state], indptr[state + 1]):
                other = indices[entry]
                if component[other] != component[root]:
                    continue
                if depth[other] < 0:
                    depth[other], queue[tail] = onward, other
                    tail += 1
                gap = 0 if period == 1 else abs(onward - depth[other])
                while gap:
                    period, gap = gap, period % gap
        found[component[root]] = period
