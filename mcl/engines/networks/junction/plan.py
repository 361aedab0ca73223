"""A plan: the steps that answer a problem, and what they cost. It depends on the problem's shape, never its numbers."""

from typing import NamedTuple

import numpy as np

from mcl.engines.networks.junction.layout import AXES, SCOPE, lay_out
from mcl.engines.networks.ordering import COUNTABLE, NodeOrder
from mcl.engines.networks.problem import Problem
from mcl.errors import IntractableError, LimitError
from mcl.numerics.arrays import Ints
from mcl.runtime.context import limits

# How many doubles one exact number stands for, in memory and in time.
EXACT_CELLS, EXACT_WORK = 20, 50_000
# What a multiplication counts for in a plan that had to be fitted into memory. Any network could be, given the time.
FITTED_WORK = 40
_HOPELESS_CELLS, _HOPELESS_OPERATIONS = 1e11, 1e17  # a terabyte, or weeks: a higher limit would be no way out


class JunctionPlan(NamedTuple):
    """The columns of `tables` and `steps` are described in `layout`.

    With `sliced` nodes, the steps are run once for each combination of their states, and `work` is that of all runs.
    """

    order: Ints
    tables: Ints
    scopes: Ints
    steps: Ints
    root: int  # the table that holds the product of all factors, over the nodes that are kept
    reserved: int  # cells that no step uses again
    cells: float
    work: float
    whole_cells: float = 0  # of a plan that takes more work in order to hold fewer cells: those that it would have held
    sliced: tuple[int, ...] = ()

    @property
    def is_fitted(self) -> bool:
        return self.whole_cells > 0

    @property
    def operations(self) -> float:
        """As the limit counts them."""
        return self.work * FITTED_WORK if self.is_fitted else self.work

    def nodes_of(self, table: int) -> list[int]:
        start = self.tables.item(table, SCOPE)
        nodes: list[int] = self.scopes[start : start + self.tables.item(table, AXES)].tolist()
        return nodes


def laid_out(problem: Problem, order: NodeOrder, elimination_ops: Ints, marginals: bool) -> JunctionPlan:
    """The plan that holds every table until its last use. One that is too costly to count has no steps."""
    if order.cost > COUNTABLE:
        nothing = np.zeros(0, np.int64)
        return JunctionPlan(nothing, nothing, nothing, nothing, 0, 0, order.cost, order.cost)
    products = len(problem.owners) + len(order.nodes) + 1
    most = 3 * products + len(elimination_ops) if marginals else 2 * products
    tables, steps = np.empty((len(problem.owners) + 1 + most, 4), np.int64), np.empty((most, 5), np.int64)
    # No clique has more nodes than the cost has bits.
    scopes = np.empty(len(problem.scope) + products * int(order.cost).bit_length(), np.int64)
    used = np.zeros(7, np.int64)
    lay_out.sized(600 * products if marginals else 200 * products)(
        problem.sizes, problem.scope_start, problem.scope, order.nodes, elimination_ops, marginals,
        tables, scopes, steps, used,
    )  # fmt: skip
    count, _, unit, root, reserved, cells, work = used.tolist()
    return JunctionPlan(order.nodes, tables[: unit + 1 + count], scopes, steps[:count], root, reserved, cells, work)


def require_fit(cells: float, operations: float, exact: bool, whole_cells: float = 0) -> None:
    """Raise IntractableError unless a plan of this size is within the limits."""
    what = "an exact answer from this network" if exact else "the junction tree of this network"
    instead = 'leave out "exact"' if exact else "observe more causes or fewer of their shared effects"
    if whole_cells:
        what = f"fitting a junction tree of {whole_cells:.2g} cells into memory, at {FITTED_WORK} for a multiplication,"
        instead = f"raise the limit on cells to {whole_cells:.0f}" if whole_cells < _HOPELESS_CELLS / 10 else instead
    try:
        limits().check("cells", cells * (EXACT_CELLS if exact else 1), what, instead)
        limits().check("operations", operations * (EXACT_WORK if exact else 1), what, instead)
    except LimitError as refusal:
        is_hopeless = cells > _HOPELESS_CELLS or operations > _HOPELESS_OPERATIONS
        raise IntractableError(refusal.message, instead if is_hopeless else refusal.help) from None
