"""The inverse CDF of every row, with a guide table (Chen and Asau), and the loops that follow it.

A row's guide cuts [0, 1) into equal cells, with one more for u = 1. A cell inside one state's interval holds that state.
Any other holds ~k, where the search starts at the row's k-th entry. A row that can jump has no guide, and is bisected.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcl.chains.chain import Chain, Start
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.numerics.kernel import Kernel, inlined, kernel
from mcl.numerics.wide import as_floats

LANES = 8  # stretches of one path that advance in turn, so that their loads overlap
ENDED = -1
_CELLS = 2**15  # a small chain gets up to this many, to make the search and its unpredictable branch rare


class Table(NamedTuple):
    cells: Ints  # where each row's guide starts
    guide: Ints
    indptr: Ints
    indices: Ints
    cumulative: Floats
    chance: Floats  # of a jump; empty without damping
    landing: Floats  # the CDF of a jump's target, up to its last possible state


def table_of(chain: Chain) -> Table:
    return chain.remember("inverse CDF", lambda: _table(chain))


def first_states(start: Start, uniforms: Floats) -> Ints:
    if start.weights is None:
        return np.full(len(uniforms), start.states[0])
    edges = np.cumsum(as_floats(start.weights))[:-1]
    return start.states[np.where(uniforms < 1, np.searchsorted(edges, uniforms, side="right"), len(edges))]


def runner(loop: Kernel[..., Any], table: Table, steps: float) -> Callable[..., Any]:
    """The loop with its table. The interpreter indexes a memoryview several times faster than an array."""
    run = loop.sized(steps / 2)
    if run is not loop.function:
        return lambda *rest: run(*table, *rest)
    return lambda *rest: run(*(part.data if isinstance(part, np.ndarray) else part for part in (*table, *rest)))


def _table(chain: Chain) -> Table:
    indptr, indices, data = chain.rows
    degrees = np.diff(indptr)
    widths = np.exp2(np.ceil(np.log2(np.maximum(degrees, 1) * np.clip(_CELLS // (len(indices) + 1), 1, 64))))
    widths = np.where(degrees > 1, widths, 1).astype(np.int64) + 1
    chance = landing = np.empty(0)
    if chain.jump is not None:
        chance = as_floats(chain.jump.chance)
        landing = np.cumsum(as_floats(chain.jump.target))[: np.flatnonzero(chain.jump.target > 0)[-1] + 1]
        widths[chance > 0] = 0
    cells = np.append(0, np.cumsum(widths))
    guide, cumulative = np.empty(cells[-1], dtype=np.int32), np.empty(len(indices))
    _fill.sized(len(guide) + len(indices))(cells, guide, indptr, indices, cumulative, as_floats(data))
    return Table(cells, guide, indptr, np.ascontiguousarray(indices), cumulative, chance, landing)


@kernel
def _fill(cells: Ints, guide: Ints, indptr: Ints, indices: Ints, cumulative: Floats, data: Floats) -> None:
    for row in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry]
            cumulative[entry] = total
        width = cells[row + 1] - cells[row] - 1
        if width < 0:
            continue
        entry, last = indptr[row], indptr[row + 1] - 1
        cumulative[last] = 2.0  # Rounding never carries a search past the row.
        for cell in range(width):
            while cumulative[entry] * width <= cell:
                entry += 1
            guide[cells[row] + cell] = (
                indices[entry] if cumulative[entry] * width >= cell + 1 else indptr[row] - entry - 1
            )
        guide[cells[row] + width] = indices[last]


@kernel
def _bisect(
    indptr: Ints, indices: Ints, cumulative: Floats, chance: float, landing: Floats, state: int, u: float
) -> int:
    """The first state at which the links' CDF plus chance × the jump's exceeds u: among the links, then between two."""
    first, stop, last = indptr[state], indptr[state + 1], len(landing) - 1
    low, high = (first if u < 1 else stop), stop
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] + chance * landing[min(indices[middle], last)] > u:
            high = middle
        else:
            low = middle + 1
    links = cumulative[low - 1] if low > first else 0.0
    left = indices[low - 1] + 1 if low > first else 0
    right = indices[low] if low < stop else max(last, left - 1)
    while left < right and u < 1:
        middle = (left + right) // 2
        if links + chance * landing[min(middle, last)] > u:
            right = middle
        else:
            left = middle + 1
    return int(right)


@inlined
def _draw(
    cells: Ints,
    guide: Ints,
    indptr: Ints,
    indices: Ints,
    cumulative: Floats,
    chance: Floats,
    landing: Floats,
    state: int,
    u: float,
) -> int:
    """Ψ(state, u). A negative u stands for the state ~u, with which a new path starts."""
    if u < 0:
        found = ~int(u)
    elif cells[state] == cells[state + 1]:
        found = _bisect(indptr, indices, cumulative, chance[state], landing, state, u)
    else:
        found = guide[cells[state] + int(u * (cells[state + 1] - cells[state] - 1))]
        if found < 0:
            entry = indptr[state] + ~found
            while cumulative[entry] <= u:
                entry += 1
            found = indices[entry]
    return found


@kernel
def follow(
    cells: Ints,
    guide: Ints,
    indptr: Ints,
    indices: Ints,
    cumulative: Floats,
    chance: Floats,
    landing: Floats,
    state: int,
    uniforms: Floats,
    path: Ints,
    until_met: bool,
) -> bool:
    """Write the path on from `state`. With `until_met`, stop where it meets the one already there, and say so."""
    for step in range(len(path)):
        state = _draw(cells, guide, indptr, indices, cumulative, chance, landing, state, uniforms[step])
        if until_met and path[step] == state:
            return True
        path[step] = state
    return False


@kernel
def guess(
    cells: Ints,
    guide: Ints,
    indptr: Ints,
    indices: Ints,
    cumulative: Floats,
    chance: Floats,
    landing: Floats,
    state: int,
    uniforms: Floats,
    path: Ints,
) -> None:
    """Write LANES stretches of equal length, each as if it followed `state`."""
    length = len(path) // LANES
    for step in range(length):
        for lane in range(LANES):
            place = lane * length + step
            before = path[place - 1] if step else state
            path[place] = _draw(cells, guide, indptr, indices, cumulative, chance, landing, before, uniforms[place])


@kernel
def advance(
    cells: Ints,
    guide: Ints,
    indptr: Ints,
    indices: Ints,
    cumulative: Floats,
    chance: Floats,
    landing: Floats,
    stop: Bools,
    states: Ints,
    uniforms: Floats,
    trail: Ints,
) -> None:
    """Move many paths side by side, a row of the flat `trail` for each step. One that enters `stop` is then ENDED."""
    for row in range(0, len(trail), len(states)):
        for path in range(len(states)):
            state = states[path]
            if state != ENDED:
                state = _draw(cells, guide, indptr, indices, cumulative, chance, landing, state, uniforms[row + path])
                states[path] = ENDED if stop[state] else state
            trail[row + path] = state
