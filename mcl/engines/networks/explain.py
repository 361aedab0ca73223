"""The most probable states of some nodes, with the others summed out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcl.engines.networks.inference import possible_states, probability, propagated
from mcl.engines.networks.junction.layout import ELIMINATION_OP, LEFT, MAXIMISED, PLACE, RIGHT, SUMMED
from mcl.engines.networks.junction.run import TableStore
from mcl.engines.networks.network import Finding, Network
from mcl.numerics.wide import Numbers, Wide


class Explanation(NamedTuple):
    states: dict[int, int]
    probability: Numbers  # of those states together, given the evidence


def explain(
    network: Network, nodes: Sequence[int] | None, evidence: Sequence[Finding], exact: bool = False
) -> Explanation:
    """None asks about every node that is not observed. Among equally probable answers, the same one is always given."""
    if nodes is None:
        observed = {finding.node for finding in evidence if np.count_nonzero(finding.likelihood) == 1}
        nodes = [node for node in range(len(network)) if node not in observed]
    network = network.decomposed
    elimination_ops = np.full(len(network), SUMMED, np.int64)
    elimination_ops[list(nodes)] = MAXIMISED
    cells = propagated(network, evidence, nodes, elimination_ops, exact)
    chosen = _trace_back(cells)
    states = {node: int(possible_states(network, cells.problem, node)[chosen.get(node, 0)]) for node in nodes}
    del cells
    event = [
        Finding(node, np.eye(1, network.sizes[node], state, object if exact else float)[0], "")
        for node, state in states.items()
    ]
    return Explanation(states, probability(network, event, evidence, exact))


def _trace_back(cells: TableStore) -> dict[int, int]:
    """Undo the steps that maximise, last first: each picks the states that gave the entry already chosen."""
    plan, sizes = cells.plan, cells.problem.sizes.tolist()
    chosen: dict[int, int] = {}
    for step in plan.steps[plan.steps[:, ELIMINATION_OP] == MAXIMISED][::-1].tolist():
        scopes = {table: plan.nodes_of(table) for table in (step[LEFT], step[RIGHT])}
        free = sorted({node for scope in scopes.values() for node in scope if node not in chosen})
        if not free:
            continue
        shape = [sizes[node] for node in free]
        grid = dict(zip(free, np.indices(shape, sparse=True), strict=True))
        product: Any = 1
        for table, scope in scopes.items():
            index: Any = 0
            for node in scope:
                index = index * sizes[node] + grid.get(node, chosen.get(node))
            product = product * cells.read(plan.tables[table, PLACE] + index)
        if isinstance(product, Wide):
            product = (product / product.sum()).floats()
        chosen.update(zip(free, map(int, np.unravel_index(product.argmax(), shape)), strict=True))
    return chosen
