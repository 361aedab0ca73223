"""Splitting the question of every posterior, where unobserved descendants make one tree for them all too wide."""

from collections.abc import Sequence

import numpy as np

from mcl.engines.networks.junction.plan import JunctionPlan, require_fit
from mcl.engines.networks.junction.planning import plan_for
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.problem import Problem, reduced
from mcl.errors import IntractableError
from mcl.runtime import thresholds
from mcl.runtime.context import progress

EXACT_DISCOUNT = 1000  # an exact multiplication is that much dearer


def cheaper_parts(
    network: Network, evidence: Sequence[Finding], whole: JunctionPlan, exact: bool
) -> list[list[int]] | None:
    """Sets of targets whose ancestors cover the network at less cost than `whole`; None if `whole` is the better way.

    Raises IntractableError where neither fits.
    """
    overhead = (thresholds.WORK_PER_TREE + thresholds.WORK_PER_NODE * len(network)) / (EXACT_DISCOUNT if exact else 1)
    try:
        require_fit(whole.cells, whole.operations, exact)
        budget = whole.work
    except IntractableError:
        budget = np.inf
    if budget < 10 * overhead:
        return None
    core = reduced(network, evidence, (), exact)
    assert core is not None  # the whole problem passed the same propagation
    parts = _parts(network, core)
    if len(parts) == 1 or len(parts) * overhead > budget:
        return None
    elimination_ops, least, spent, counted = np.zeros(len(network), np.int64), 0.0, 0.0, 0.0
    for done, targets in enumerate(parts):
        progress("planning a junction tree for each part", done / len(parts))
        problem = reduced(network, evidence, targets, exact)
        assert problem is not None
        plan = plan_for(network, problem, elimination_ops, marginals=True)
        least = least or plan.work + overhead  # every part holds the first
        spent, counted = spent + plan.work + overhead, counted + plan.operations + overhead
        if spent + least * (len(parts) - done - 1) > budget:
            return None
        try:
            require_fit(plan.cells, counted + least * (len(parts) - done - 1), exact, plan.whole_cells)
        except IntractableError:
            if budget < np.inf:
                return None
            raise
    return parts


def _parts(network: Network, core: Problem) -> list[list[int]]:
    """The last nodes outside the ancestors of the evidence, grouped where they hang from one node by single arcs.

    The first group hangs from those ancestors themselves. The others come deepest first, as the deepest are widest.
    """
    sizes = core.sizes.tolist()
    anchors = [-1] * len(network)
    barren = [node for node in network.parents_first if sizes[node] == 0]
    for node in barren:
        open_parents = [parent for parent in network.parents[node] if sizes[parent] != 1]
        if open_parents:
            anchors[node] = node if len(open_parents) > 1 else anchors[open_parents[0]]
    covered = {parent for node in barren for parent in network.parents[node]}
    groups: dict[int, list[int]] = {-1: []}
    for node in reversed(barren):
        if node not in covered:
            groups.setdefault(anchors[node], []).append(node)
    return list(groups.values())
