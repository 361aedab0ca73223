"""A network's tables estimated from cases, by counting."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mcl.engines.learning.priors import smoothed
from mcl.engines.networks.network import Network, Node
from mcl.engines.networks.noisy import NoisyNode
from mcl.errors import MclError, listing
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import decimals
from mcl.runtime.context import note


def fit_tables(shape: Network, cases: Sequence[Ints], prior: Fraction) -> Network:
    """The nodes of `shape` with new tables. `cases` has for each node its state in every case, or -1 where unknown.

    A case counts for each family that it covers, and `prior` is added to every count.
    """
    noisy = [node for node in shape if isinstance(node, NoisyNode)]
    for each in noisy:
        each.require_table("fit estimates whole tables, so give it fewer parents")
    nodes = []
    for index, node in enumerate(shape):
        cells, covered = np.zeros(len(cases[index]), dtype=np.int64), np.ones(len(cases[index]), dtype=bool)
        for member in (*shape.parents[index], index):
            cells *= shape.sizes[member]
            cells += cases[member]
            covered &= cases[member] >= 0
        counts = np.bincount(cells[covered], minlength=math.prod(node.shape)).reshape(node.shape)
        nodes.append(_estimated(shape, node, smoothed(counts.astype(np.float64), prior)))
    if noisy:
        which = "is no longer a noisy node" if len(noisy) == 1 else "are no longer noisy nodes"
        note(f"fit estimates whole tables, so {listing(node.name for node in noisy)} {which}")
    return Network(nodes)


def _estimated(shape: Network, node: Node, weights: Floats) -> Node:
    totals = weights.sum(axis=-1, keepdims=True)
    for row in np.argwhere(totals == 0)[:1]:
        given = ", ".join(f"{name}={shape[name].states[state]}" for name, state in zip(node.parents, row, strict=False))
        raise MclError(
            f"no case shows {node.name}{' with ' + given if given else ''}, so that row cannot be estimated",
            "add prior=1, which makes such a row uniform",
        )
    return Node(node.name, node.states, weights / totals, node.parents, lambda: decimals(weights))
