"""Fitting a plan into less memory, by recomputing tables and by slicing.

To slice is to fix a few nodes, and add up the answers over their states: Pearl's cutset conditioning, with the nodes
chosen as in Gray and Kourtis, "Hyper-optimized tensor network contraction", 2021.
"""

import numpy as np

from mcl.engines.networks.junction.layout import AXES, LEFT, OUT, RIGHT, SCOPE, SIZE, WORK
from mcl.engines.networks.junction.plan import FITTED_WORK, JunctionPlan, laid_out
from mcl.engines.networks.junction.recomputing import depth_first, recomputing
from mcl.engines.networks.junction.slices import Slicer
from mcl.engines.networks.ordering import COUNTABLE, MAXIMISED, SUMMED, order_from
from mcl.engines.networks.problem import Problem
from mcl.numerics.arrays import Array, Bools, Ints
from mcl.runtime import thresholds
from mcl.runtime.context import limits, progress

_MOVES_PER_ROUND = 1_000_000  # of annealing, after each node that is sliced
_ROOT_COPIES, _SMALL_ROOT = 12, 1000  # adding up the slices holds so many, which is nothing for so few cells
_WORK_PER_STEP = 200  # multiplications that starting a step is worth


def fitted(problem: Problem, whole: JunctionPlan, elimination_ops: Ints, marginals: bool, room: float) -> JunctionPlan:
    """The plan of least work that was found to fit in `room` cells, or `whole` if none was."""
    # A maximum over slices of a sum is right, but a sum over slices of a maximum is not.
    sliceable = elimination_ops == (MAXIMISED if MAXIMISED in elimination_ops[whole.order] else SUMMED)
    best, plan, slices, sliced = None, whole, 1.0, list[int]()

    def total(plan: JunctionPlan) -> float:
        return slices * (plan.work + thresholds.WORK_PER_SLICE + _WORK_PER_STEP * len(plan.steps))

    while len(plan.steps):
        progress("fitting the junction tree into memory")
        part = Slicer(problem, sliced).shape
        hopeful = total(plan) * FITTED_WORK < 10 * limits().operations
        order = order_from(part, elimination_ops, plan.order, slices, _MOVES_PER_ROUND * hopeful)
        order = order._replace(nodes=depth_first(part, order.nodes, elimination_ops))
        plan = laid_out(part, order, elimination_ops, marginals)
        if total(plan) >= (best.work if best else COUNTABLE):
            break
        free = room - _ROOT_COPIES * max(plan.tables[plan.root, SIZE] - _SMALL_ROOT, 0) * bool(sliced)
        smaller = plan if plan.cells <= free else recomputing(plan, free)
        if smaller and not (best and best.work <= total(smaller)):
            best = smaller._replace(work=total(smaller), whole_cells=whole.cells, sliced=tuple(sliced))
        if smaller is plan or free < 0 or (node := _next_sliced(part.sizes, plan, sliceable)) is None:
            break
        sliced.append(node)
        slices *= part.sizes[node]
    return best or whole


def _next_sliced(sizes: Ints, plan: JunctionPlan, sliceable: Bools) -> int | None:
    """The node that shrinks the large tables most, for the work that is then repeated in each slice."""
    tables, steps = plan.tables, plan.steps
    candidates = np.flatnonzero(sliceable & (sizes > 1))
    if not len(candidates):
        return None

    def memberships(rows: Ints) -> Ints:
        """A code for each pair of a step and a node of its table."""
        axes = tables[rows, AXES]
        places = np.arange(axes.sum()) + np.repeat(tables[rows, SCOPE] - np.cumsum(axes) + axes, axes)
        codes: Ints = np.repeat(np.arange(len(rows)), axes) * len(sizes) + plan.scopes[places]
        return codes

    def shares(codes: Ints, amounts: Array) -> Array:
        """For each candidate, the share of the amounts that is in the steps which have it."""
        step, node = np.divmod(codes, len(sizes))
        return np.bincount(node, (amounts / amounts.sum())[step], len(sizes))[candidates]

    worked = shares(np.union1d(memberships(steps[:, LEFT]), memberships(steps[:, RIGHT])), steps[:, WORK])
    held = shares(memberships(steps[:, OUT]), tables[steps[:, OUT], SIZE] ** 2.0)
    lengths = sizes[candidates]
    shrinking = -np.log(1 - held + held / lengths**2) / 2
    repeating = np.log(worked + (1 - worked) * lengths)
    return int(candidates[np.argmax(shrinking / (repeating + 0.02 * np.log(lengths)))])
