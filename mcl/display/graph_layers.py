"""Hints that keep a layered graph from becoming a strip. Left alone, Graphviz puts a node's 40 children in one row."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from mcl.display.graphs import Graph


def spread_layers(graph: Graph) -> dict[str, int] | None:
    """A layer for each node, or None if no layer is crowded and the choice is better left to Graphviz.

    Leaves move down out of a full layer, and roots move up, since no other node has to move with them.
    """
    parents = graph.parents
    children: dict[str, list[str]] = {node: [] for node in parents}
    for node in parents:
        for parent in parents[node]:
            children[parent].append(node)
    natural = _short_arcs(parents, children)
    layers, most = dict(natural), max(8, math.ceil(1.3 * math.sqrt(len(parents))))
    filled = Counter(layers[node] for node in parents if parents[node] and children[node])
    ends = [node for node in parents if bool(parents[node]) != bool(children[node])]
    # Those with the most arcs choose first, so that few arcs are made longer.
    for node in sorted(ends, key=lambda node: -len(parents[node]) - len(children[node])):
        while filled[layers[node]] >= most:
            layers[node] += 1 if parents[node] else -1
        filled[layers[node]] += 1
    return None if layers == natural else layers


def _short_arcs(parents: Mapping[str, Sequence[str]], children: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Each node just under its parents, or just over its children if they are more."""
    layers: dict[str, int] = {}
    for node in parents:
        layers[node] = 1 + max((layers[parent] for parent in parents[node]), default=0)
    for node in reversed(layers):
        if len(children[node]) > len(parents[node]):
            layers[node] = min(layers[child] for child in children[node]) - 1
    for node in parents:
        if parents[node] and len(children[node]) <= len(parents[node]):
            layers[node] = 1 + max(layers[parent] for parent in parents[node])
    return layers


def stacked_pairs(graph: Graph) -> list[tuple[str, str]]:
    """The unconnected nodes as a square block: the second of each pair goes under the first."""
    joined = {node for group in (*graph.parents.values(), *graph.factors) for node in group}
    alone = [node for node, parents in graph.parents.items() if not parents and node not in joined]
    return list(zip(alone, alone[math.ceil(math.sqrt(len(alone))) :], strict=False))
