"""A cheap guess at the cost of elimination: the states at one distance from a root end up in one dense front."""

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.numerics.arrays import Bools, Ints, evenly_scattered
from mcl.runtime import thresholds
from mcl.runtime.kernel import allocating_kernel, unsigned

SAMPLED_LINKS = 200


def is_tangled(rows: CsrMatrix, component: Ints, transitions: int) -> bool:
    """Whether elimination is likely to cost more than iterating over this many transitions."""
    most = max(thresholds.SMALL_LEVEL, (thresholds.LEVEL_CUBE_PER_TRANSITION * transitions) ** (1 / 3))
    return has_level_over(rows.indptr, rows.indices, component, most) and not _is_tree_like(rows, component >= 0)


def _is_tree_like(rows: CsrMatrix, inside: Bools) -> bool:
    """A tree has wide levels, and yet no fill. It shows in the mean degree, with links taken both ways."""
    states = np.flatnonzero(inside)
    lengths = np.diff(rows.indptr)[states]
    if lengths.mean() >= thresholds.TREE_LIKE + 1:
        return False
    ends = np.cumsum(lengths)
    picks = (evenly_scattered(SAMPLED_LINKS) * ends[-1]).astype(np.int64)
    places, neighbours = np.searchsorted(ends, picks, side="right"), 0
    for state, back in zip(states[places].tolist(), (ends[places] - picks).tolist(), strict=True):
        other = int(rows.indices[rows.indptr[state + 1] - back])
        if other != state and inside[other]:
            neighbours += 1 if state in rows.indices[rows.indptr[other] : rows.indptr[other + 1]] else 2
    return bool(lengths.mean() * neighbours / SAMPLED_LINKS < thresholds.TREE_LIKE)


def has_level_over(indptr: Ints, indices: Ints, component: Ints, most: float) -> bool:
    """Whether a breadth-first search of some component finds more states than `most` at one distance.

    States of component -1 are left out, and so are the links out of a hub, which is eliminated last at little cost.
    The search stops at the first wide level, so on a tangle it reads little.
    """
    return len(component) > most and depth(indptr, indices, component, most) < 0


def depth(indptr: Ints, indices: Ints, component: Ints, most: float = np.inf) -> int:
    """The most levels in the search of any component; -1 if a level has more states than `most`."""
    hub = thresholds.HUB_DEGREE * max(len(component) ** 0.5, len(indices) / len(component))
    return _search.sized(len(component) + len(indices))(indptr, indices, component.astype(np.int32), float(most), hub)


@allocating_kernel
def _search(indptr: Ints, indices: Ints, unseen: Ints, most: float, hub: float) -> int:
    queue, deepest = np.empty(len(unseen), dtype=np.int32), 0
    for root in range(len(unseen)):
        owner = unseen[root]
        if owner < 0:
            continue
        queue[0], unseen[root] = root, -1
        head, tail, level_end, levels = 0, 1, 1, 1
        while head < tail:
            if head == level_end:
                level_end, levels = tail, levels + 1
            first, last = indptr[queue[head]], indptr[queue[head] + 1]
            for entry in range(unsigned(first), unsigned(last if last - first <= hub else first)):
                if unseen[unsigned(indices[entry])] == owner:
                    queue[tail], unseen[unsigned(indices[entry])] = indices[entry], -1
                    tail += 1
            head += 1
            if tail - level_end > most:
                return -1
        deepest = max(deepest, levels)
    return deepest
