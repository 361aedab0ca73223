"""The most probable states of some nodes, with the others summed out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.inference import joint, possible_states, probability, propagated
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.ordering import MAXIMISED, SUMMED
from mcl.errors import IntractableError
from mcl.numerics.wide import Numbers, as_floats
from mcl.runtime.context import limits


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
    try:
        cells = propagated(network, evidence, nodes, elimination_ops, exact)
    except IntractableError:
        # Summed nodes cannot be sliced under a maximum, but they can under a joint distribution.
        if exact or math.prod(network.sizes[list(nodes)].tolist()) > limits().result:
            raise
        table = joint(network, nodes, evidence)
        best = np.unravel_index(place := as_floats(table).argmax(), table.shape)
        return Explanation(dict(zip(nodes, map(int, best), strict=True)), table.reshape(-1)[[place]].reshape(()))
    states = {node: int(possible_states(network, cells.problem, node)[cells.chosen.get(node, 0)]) for node in nodes}
    del cells
    event = [
        Finding(node, np.eye(1, network.sizes[node], state, object if exact else float)[0], "")
        for node, state in states.items()
    ]
    return Explanation(states, probability(network, event, evidence, exact))
