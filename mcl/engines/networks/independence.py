"""Whether the graph alone makes two sets of nodes independent given a third: d-separation, or plain separation."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from mcl.engines.networks.network import Network


def open_path(network: Network, first: Sequence[int], second: Sequence[int], given: Sequence[int]) -> list[int] | None:
    """A shortest path from `first` to `second` that `given` leaves open, or None if there is none.

    A node that is given is independent of everything. Any other depends on itself, by a path of one node.
    """
    # A factor joins its nodes as an observed child of them all would.
    parents, factors = network.parents + network.scopes, range(len(network), len(network) + len(network.factors))
    known, goals = {*given, *factors}, set(second)
    children: list[list[int]] = [[] for _ in parents]
    revealing = set(known)  # a collider is open if it is given, or has a descendant that is
    for node in reversed((*network.parents_first, *factors)):
        for parent in parents[node]:
            children[parent].append(node)
            if node in revealing:
                revealing.add(parent)

    # A visit is a node, and whether it was entered from a parent.
    came_from: dict[tuple[int, bool], tuple[int, bool] | None] = {(n, False): None for n in first if n not in known}
    queue = deque(came_from)
    while queue:
        visit = node, from_parent = queue.popleft()
        if node in goals and node not in known:
            path = [visit]
            while (before := came_from[path[-1]]) is not None:
                path.append(before)
            return [node for node, _ in reversed(path) if node not in factors]
        onward = [] if node in known else [(child, True) for child in children[node]]
        if node in revealing if from_parent else node not in known:
            onward += [(parent, False) for parent in parents[node]]
        for following in onward:
            if following not in came_from:
                came_from[following] = visit
                queue.append(following)
    return None


def path_text(network: Network, path: Sequence[int]) -> str:
    """`A -> B <- C`, with `--` between nodes that share a factor."""
    words = [network.nodes[path[0]].name]
    for before, after in pairwise(path):
        sign = "->" if before in network.parents[after] else "<-" if after in network.parents[before] else "--"
        words += [sign, network.nodes[after].name]
    return " ".join(words)
