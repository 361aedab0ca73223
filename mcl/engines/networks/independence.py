"""Whether the graph alone makes two sets of nodes independent given a third: d-separation, or plain separation."""

from collections import deque
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

from mcl.engines.networks.network import Network

Visit: TypeAlias = tuple[int, bool]  # a node, and whether it was entered from a parent


def bayes_ball(
    parents: Sequence[Sequence[int]],
    parents_first: Sequence[int],
    starts: Iterable[int],
    blocking: Container[int],
    found: Iterable[int],
) -> dict[Visit, Visit | None]:
    """Every visit along an open path from the starts, nearest first, with the visit before it (Shachter 1998).

    No path goes through a `blocking` node, except where it is a collider. A collider is open if something is `found`
    about it, or about a descendant.
    """
    children: list[list[int]] = [[] for _ in parents]
    revealing = set(found)
    for node in reversed(parents_first):
        for parent in parents[node]:
            children[parent].append(node)
            if node in revealing:
                revealing.add(parent)

    came_from: dict[Visit, Visit | None] = {(node, False): None for node in starts}
    queue = deque(came_from)
    while queue:
        visit = node, from_parent = queue.popleft()
        onward = [] if node in blocking else [(child, True) for child in children[node]]
        if node in revealing if from_parent else node not in blocking:
            onward += [(parent, False) for parent in parents[node]]
        for following in onward:
            if following not in came_from:
                came_from[following] = visit
                queue.append(following)
    return came_from


def open_path(network: Network, first: Sequence[int], second: Sequence[int], given: Sequence[int]) -> list[int] | None:
    """A shortest path from `first` to `second` that `given` leaves open, or None if there is none.

    A node that is given is independent of everything. Any other depends on itself, by a path of one node.
    """
    # A factor joins its nodes as an observed child of them all would.
    parents, factors = network.parents + network.scopes, range(len(network), len(network) + len(network.factors))
    known = {*given, *factors}
    came_from = bayes_ball(parents, (*network.parents_first, *factors), first, known, known)
    goals, path = set(second) - known, []
    visit = next((visit for visit in came_from if visit[0] in goals), None)
    while visit:
        path.append(visit[0])
        visit = came_from[visit]
    return [node for node in reversed(path) if node not in factors] or None


def path_text(network: Network, path: Sequence[int]) -> str:
    """`A -> B <- C`, with `--` between nodes that share a factor."""
    words = [network.nodes[path[0]].name]
    for before, after in pairwise(path):
        sign = "->" if before in network.parents[after] else "<-" if after in network.parents[before] else "--"
        words += [sign, network.nodes[after].name]
    return " ".join(words)
