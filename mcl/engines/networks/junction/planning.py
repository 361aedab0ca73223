"""Finding the plan for a problem, and remembering it."""

from collections.abc import Hashable

from mcl.engines.networks.junction.plan import JunctionPlan, laid_out
from mcl.engines.networks.network import Network
from mcl.engines.networks.ordering import COUNTABLE, find_order
from mcl.engines.networks.problem import Problem
from mcl.numerics.arrays import Ints
from mcl.runtime import thresholds
from mcl.runtime.caches import RecentCache
from mcl.runtime.context import limits


def plan_for(
    network: Network, problem: Problem, elimination_ops: Ints, marginals: bool = False, words: int = 1
) -> JunctionPlan:
    """The plan that sums, maximises or keeps each node as its op says. With `marginals`, it also finds every node's.

    Unless it is in fractions, it is fitted into the limit on cells if it can be. An entry takes so many `words`.
    """
    plans: RecentCache[Hashable, JunctionPlan] = network.remember(
        "plans", lambda: RecentCache(4 + thresholds.REMEMBERED_NODES // len(network))
    )
    shape = problem.sizes.tobytes(), problem.scope_start.tobytes(), problem.scope.tobytes()
    key = shape, elimination_ops.tobytes(), marginals
    if (plan := plans.get(key)) is None:
        order = find_order(problem, elimination_ops, bound=COUNTABLE)
        plans.put(key, plan := laid_out(problem, order, elimination_ops, marginals))
    if plan.cells * words <= limits().cells or not len(plan.steps) or problem.values.dtype == object:
        return plan
    from mcl.engines.networks.junction.fitting import fitted

    room = limits().cells / words
    if (smaller := plans.get(within := (key, room, limits().operations))) is None:
        plans.put(within, smaller := fitted(problem, plan, elimination_ops, marginals, room))
    return smaller
