"""Trading work for memory: tables that the way back needs are dropped, and made again from checkpoints.

The steps are halved until a part fits, so n tables need the room of about log n: Griewank, "Achieving logarithmic
growth of temporal and spatial complexity in reverse automatic differentiation", 1992.
"""

import math
from collections.abc import Iterator

import numpy as np

from mcl.engines.networks.buckets import Buckets
from mcl.engines.networks.junction.layout import LEFT, OUT, PLACE, RIGHT, SIZE, WORK, place_tables
from mcl.engines.networks.junction.plan import JunctionPlan
from mcl.engines.networks.ordering import KEPT
from mcl.engines.networks.problem import Problem
from mcl.numerics.arrays import Ints
from mcl.runtime import thresholds

_PART_SHARES = (1 / 2, 1 / 4, 1 / 16)  # of the room, that the tables of one part may take


def depth_first(problem: Problem, order: Ints, elimination_ops: Ints) -> Ints:
    """An order with the same cliques that finishes one branch before the next, so that few tables wait at once."""
    sizes, kept = problem.sizes.tolist(), order[elimination_ops[order] == KEPT].tolist()
    buckets = Buckets[tuple[int, set[int]]](order.tolist())
    for scope in problem.scopes():
        buckets.add((-1, set(scope)), scope)
    below, cells, peak = dict[int, list[int]](), dict[int, int](), dict[int, int]()
    for node, messages in buckets:
        message = {other for _, scope in messages for other in scope} - {node}
        buckets.add((node, message), message)
        # First the branch that needs the most room beyond what it leaves behind (Liu's rule for multifrontal methods).
        below[node] = sorted((sender for sender, _ in messages if sender >= 0), key=lambda n: cells[n] - peak[n])
        cells[node] = math.prod(sizes[other] for other in message)
        peak[node] = max([cells[node], *(peak[sender] for sender in below[node])])
    backwards, waiting = [], [sender for sender, _ in buckets.constants if sender >= 0]
    while waiting:
        backwards.append(waiting.pop())
        waiting += below[backwards[-1]]
    return np.array([node for node in reversed(backwards) if elimination_ops[node] != KEPT] + kept, np.int64)


def recomputing(plan: JunctionPlan, room: float) -> JunctionPlan | None:
    """A plan with the same outcome in `room` cells, if one is found."""
    if plan.reserved + plan.tables[plan.steps[:, : RIGHT + 1], SIZE].sum(axis=1).max() > room:
        return None
    schedule = _Schedule(plan)
    for share in _PART_SHARES:
        tables, steps, root = _renumbered(plan, list(schedule.reversing(0, schedule.forward, share * room)))
        large = min(thresholds.WORTH_REUSING, int(room / 8 / len(steps)))
        cells = place_tables.sized(100 * len(steps))(tables, steps, root, plan.reserved, large)
        if cells <= room:
            return plan._replace(tables=tables, steps=steps, root=root, cells=cells, work=int(steps[:, WORK].sum()))
    return None


class _Schedule:
    """The first `forward` steps lead to the root. The others undo them, last first, and read what they read."""

    def __init__(self, plan: JunctionPlan) -> None:
        steps, unit = plan.steps, plan.steps.item(0, OUT) - 1
        self.forward = forward = plan.root - unit
        reader = np.full(len(plan.tables), forward)
        reader[steps[:forward, LEFT]] = reader[steps[:forward, RIGHT]] = np.arange(forward)
        reader[unit] = forward
        self._undone = np.minimum.accumulate(reader[steps[forward:, LEFT : RIGHT + 1]].min(axis=1, initial=forward - 1))
        made = plan.tables[steps[:forward, OUT], SIZE]
        self._made = np.append(0, np.cumsum(made))  # cells made before each step
        self._waiting = self._made - np.cumsum(np.bincount(reader[steps[:forward, OUT]] + 1, made, forward + 2))[:-1]

    def reversing(self, first: int, last: int, room: float) -> Iterator[int]:
        """The steps that undo those from `first` up to `last`, given the tables that wait at `first`."""
        start, cells = self._made[first], self._made[last] - self._made[first]
        if cells <= room or last - first == 1:
            yield from range(first, last)
            yield from (self.forward + np.flatnonzero((first <= self._undone) & (self._undone < last))).tolist()
            return
        # Near the middle, where the least is waiting.
        near = np.clip(self._made.searchsorted([start + 0.3 * cells, start + 0.6 * cells]), first + 1, last - 1)
        middle = int(near[0] + self._waiting[near[0] : near[1] + 1].argmin())
        yield from range(first, middle)
        yield from self.reversing(middle, last, room)
        yield from self.reversing(first, middle, room)


def _renumbered(plan: JunctionPlan, sequence: list[int]) -> tuple[Ints, Ints, int]:
    """Tables, steps and root for a sequence of the plan's steps. Each run of a step makes a table of its own."""
    given, originals = plan.steps.item(0, OUT), plan.steps.tolist()
    # From the end, leave out the runs whose outcome is never read. Later steps, and the root, are wanted once.
    wanted, runs = set(range(plan.root, len(plan.tables))), []
    for index in reversed(sequence):
        if originals[index][OUT] in wanted:
            wanted.remove(originals[index][OUT])
            wanted.update(originals[index][LEFT : RIGHT + 1])
            runs.append(index)
    steps, latest = plan.steps[runs[::-1]], list(range(len(plan.tables)))
    tables = np.concatenate([plan.tables[:given], plan.tables[steps[:, OUT]]])
    tables[tables[:, PLACE] >= plan.reserved, PLACE] = -1
    for table, step in enumerate(steps, given):
        out, left, right = step[: RIGHT + 1].tolist()
        step[: RIGHT + 1], latest[out] = (table, latest[left], latest[right]), table
    return tables, steps, latest[plan.root]
