"""From a problem to its outcome: plan, check the limits, and run."""

from typing import TYPE_CHECKING, TypeAlias

from mcl.engines.networks.junction.plan import FITTED_WORK, JunctionPlan, require_fit
from mcl.engines.networks.junction.planning import plan_for
from mcl.engines.networks.junction.run import NoRoomForExponents, TableStore, run_plan
from mcl.engines.networks.network import Network
from mcl.engines.networks.ordering import MAXIMISED
from mcl.engines.networks.problem import Problem
from mcl.numerics.arrays import Ints
from mcl.numerics.wide import is_exact
from mcl.runtime.context import limits

if TYPE_CHECKING:
    from mcl.engines.networks.junction.sliced_run import SlicedRun

Outcome: TypeAlias = "TableStore | SlicedRun"


def propagate(
    network: Network,
    problem: Problem,
    elimination_ops: Ints,
    marginals: bool = False,
    plan: JunctionPlan | None = None,
    words: int = 1,
) -> Outcome:
    """Raises IntractableError, before any memory is taken, if the plan is past the limits."""
    plan = plan or plan_for(network, problem, elimination_ops, marginals, words)
    most, exact = limits(), is_exact(problem.values)
    if exact or words * plan.cells > most.cells or plan.work * FITTED_WORK > most.operations:  # Most are far within.
        require_fit(words * plan.cells, plan.operations, exact, words * plan.whole_cells)
    try:
        if not plan.sliced:
            return run_plan(problem, plan, most.cells)
        from mcl.engines.networks.junction.sliced_run import SlicedRun

        return SlicedRun(problem, plan, marginals, elimination_ops[plan.sliced[0]] == MAXIMISED, most.cells)
    except NoRoomForExponents:
        pass
    return propagate(network, problem, elimination_ops, marginals, words=2)
