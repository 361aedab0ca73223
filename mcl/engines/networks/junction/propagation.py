"""From a problem to its outcome: plan, check the limits, and run."""

from typing import TYPE_CHECKING, TypeAlias

from mcl.engines.networks.junction.plan import JunctionPlan, require_fit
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
    require_fit(words * plan.cells, plan.operations, is_exact(problem.values), words * plan.whole_cells)
    try:
        if not plan.sliced:
            return run_plan(problem, plan, limits().cells)
        from mcl.engines.networks.junction.sliced_run import SlicedRun

        return SlicedRun(problem, plan, marginals, elimination_ops[plan.sliced[0]] == MAXIMISED, limits().cells)
    except NoRoomForExponents:
        pass
    return propagate(network, problem, elimination_ops, marginals, words=2)
