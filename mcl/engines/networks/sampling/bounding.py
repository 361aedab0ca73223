"""How large the mini-buckets should be, and how long to tighten them: while that costs less than the draws it saves."""

import math
from functools import partial
from typing import NamedTuple

from mcl.engines.networks.sampling.mini_buckets import MiniBuckets
from mcl.engines.networks.sampling.program import program_of
from mcl.engines.networks.sampling.proposal import Proposal
from mcl.engines.networks.sampling.tallying import pilot_total
from mcl.engines.networks.sampling.target import Target
from mcl.runtime import thresholds
from mcl.runtime.context import limits
from mcl.runtime.stopwatch import STOPWATCH

# In variable-draws: the cost of a cell, and of a mini-bucket, in one round.
_CELL_COST, _BUCKET_COST = 4, 6000
_GROWTH = 8  # in cells, from one split to the next
_SHRINKING = 0.5  # about what that leaves of the gap between the bound and the truth, in nats
_MOST_ROUNDS, _USUAL_ROUNDS = 10, 3


class Effort(NamedTuple):
    """What a bound is worth, in draws of a variable."""

    most: float  # that finding it may take
    price: float  # of the draws to come, were the bound exact; they cost as many times more as it is too high
    hope: float  # the most nats by which it may be too high, and still be of use


def tightest(target: Target, total: float, effort: Effort, deadline: float) -> Proposal:
    """The proposal for every variable with the least bound that is worth finding.

    `total` is the logarithm of an estimate of what is bounded. It may be far too low, so each new proposal has a pilot.
    """
    room, spent = min(thresholds.MOST_CELLS, limits().cells / 3) / 2, 0.0
    best: Proposal | None = None
    cells, leaves = min(thresholds.FIRST_BOUND_CELLS, room), 1

    def is_worthwhile(cost: float, bound: float) -> bool:
        saving = effort.price * math.expm1(min(bound - total, 700))
        return cost < min(saving, effort.most - spent) and STOPWATCH.now() < deadline

    while True:
        split, leaves = _largest_split(target, leaves, cells)
        cost = _CELL_COST * split.cells + _BUCKET_COST * split.count
        for _ in range(_MOST_ROUNDS):
            before = split.bound
            spent += cost * split.tighten()
            if split.bound == -math.inf or split.is_exact or not is_worthwhile(cost, split.bound):
                break
            if before - split.bound < 0.03 * min(split.bound - total, 10 * effort.hope):
                break
        if best is None or split.bound < best.constant:
            best = target.completed(split.proposal())
        steps_left = math.log(max(min(room, (effort.most - spent) / _CELL_COST / _USUAL_ROUNDS), 1) / cells, _GROWTH)
        cells *= _GROWTH ** min(steps_left, 1)
        if split.is_exact or steps_left < 0.3 or not is_worthwhile(_USUAL_ROUNDS * _CELL_COST * cells, best.constant):
            break
        total = max(total, pilot_total(program_of(target, best)))
        if total > -math.inf and (best.constant - total) * _SHRINKING ** math.ceil(steps_left) > effort.hope:
            break
        if not is_worthwhile(_USUAL_ROUNDS * _CELL_COST * cells, best.constant):
            break
    return best._replace(hurried=STOPWATCH.now() > deadline)


def _largest_split(target: Target, leaves: int, cells: float) -> tuple[MiniBuckets, int]:
    """The split with the highest limit on a message, of at least `leaves`, that has about so many cells at most."""
    split_at = partial(MiniBuckets, target.tables, target.sizes.tolist(), target.order)
    states = max(int(target.sizes[target.order].sum()), 1)
    split = split_at(leaves := max(leaves, 2 ** int(math.log2(max(cells / 2 / states, 1)))))
    while not split.is_exact and (larger := split_at(2 * leaves)).cells <= max(cells, split.cells):
        split, leaves = larger, 2 * leaves
    return split, leaves
