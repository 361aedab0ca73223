"""How large the mini-buckets should be, and how long to tighten them: while that costs less than the draws it saves."""

import math

from mcl.engines.networks.sampling.mini_buckets import MiniBuckets
from mcl.engines.networks.sampling.proposal import Proposal
from mcl.engines.networks.sampling.target import Target
from mcl.runtime import thresholds
from mcl.runtime.context import limits
from mcl.runtime.stopwatch import STOPWATCH

# In variable-draws: the cost of a cell, and of a mini-bucket, in one round.
_CELL_COST, _BUCKET_COST = 4, 6000
_GROWTH = 8  # in cells, from one split to the next
_SHRINKING = 0.5  # about what that leaves of the gap between the bound and the truth, in nats
_MOST_ROUNDS, _USUAL_ROUNDS = 10, 3


def tightest(target: Target, total: float, most: float, price: float, hope: float, deadline: float) -> Proposal:
    """The proposal with the least bound that is worth finding, in about `most` variable-draws.

    `total` is the logarithm of an estimate of what is bounded. The draws to come cost `price` times the bound over
    that estimate, and are of no use unless the gap between their logarithms is within `hope`.
    """
    room, spent = min(thresholds.MOST_CELLS, limits().cells / 3) / 2, 0.0
    best: Proposal | None = None
    cells, leaves = min(thresholds.FIRST_BOUND_CELLS, room), 1

    def is_worthwhile(cost: float, bound: float) -> bool:
        saving = price * math.expm1(min(bound - total, 700))
        return cost < min(saving, most - spent) and STOPWATCH.now() < deadline

    while True:
        split, leaves = _largest_split(target, leaves, cells)
        cost, bound = _CELL_COST * split.cells + _BUCKET_COST * split.count, math.inf
        for _ in range(_MOST_ROUNDS):
            before, bound, spent = bound, split.tighten(), spent + cost
            if bound == -math.inf or split.is_exact or not is_worthwhile(cost, bound):
                break
            if before - bound < 0.03 * min(bound - total, 10 * hope):
                break
        if best is None or bound < best.constant:
            best = split.proposal()
        steps_left = math.log(max(min(room, (most - spent) / _CELL_COST / _USUAL_ROUNDS), 1) / cells, _GROWTH)
        is_hopeful = total == -math.inf or (best.constant - total) * _SHRINKING ** math.ceil(steps_left) <= hope
        cells *= _GROWTH ** min(steps_left, 1)
        if (
            split.is_exact
            or steps_left < 0.3
            or not (is_hopeful and is_worthwhile(_USUAL_ROUNDS * _CELL_COST * cells, best.constant))
        ):
            return best._replace(hurried=STOPWATCH.now() > deadline)


def _largest_split(target: Target, leaves: int, cells: float) -> tuple[MiniBuckets, int]:
    """Double the limit on a message while the split stays within so many cells, or grows no larger."""
    sizes = target.sizes.tolist()
    leaves = max(leaves, 1 << int(cells / 8 / max(target.sizes[target.order].sum(), 1)).bit_length() >> 1)
    split = MiniBuckets(target.tables, sizes, target.order, leaves)
    while (
        split.cells > cells
        and leaves > 1
        and (smaller := MiniBuckets(target.tables, sizes, target.order, leaves // 2)).cells < split.cells
    ):
        split, leaves = smaller, leaves // 2
    while not split.is_exact:
        larger = MiniBuckets(target.tables, sizes, target.order, 2 * leaves)
        if larger.cells > max(cells, split.cells):
            break
        split, leaves = larger, 2 * leaves
    return split, leaves
