"""What the writers of networks share."""

import re
from collections.abc import Iterator

from mcl.data.faults import excerpt
from mcl.engines.networks.network import Network, Node
from mcl.errors import MclError
from mcl.runtime.context import progress


def require_names(network: Network, format: str, nodes: str, states: str) -> None:
    """Refuse a network unless the names of its nodes and states match these patterns."""
    help = "rename it, or choose another format: .bifxml holds most names"
    for node in network:
        if not re.fullmatch(nodes, node.name):
            raise MclError(f"{format} cannot hold the name of the node {excerpt(node.name)}", help)
        for state in node.states:
            if not re.fullmatch(states, state):
                raise MclError(f"{format} cannot hold the name of the state {excerpt(state)} of {node.name}", help)


def row_texts(node: Node, separator: str) -> Iterator[str]:
    """Each row of the table, the last parent changing fastest, in digits that read back as the same doubles."""
    rows = node.table.reshape(-1, len(node.states))
    for first in range(0, len(rows), 4096):
        progress("writing")
        for row in rows[first : first + 4096].tolist():
            yield separator.join(map(repr, row))
