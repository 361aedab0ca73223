"""A network's tables estimated from cases, by counting."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcl.core.model import Score
from mcl.data.columns import Column
from mcl.data.table import Table
from mcl.engines.learning.counts import logliks, row_weights, smoothed, tally
from mcl.engines.learning.options import FitOptions
from mcl.engines.learning.states import known_states
from mcl.engines.networks.network import Network, Node
from mcl.engines.networks.noisy import NoisyNode
from mcl.errors import MclError, counted, listing
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import decimals
from mcl.runtime.context import note


def fit_network(table: Table, options: FitOptions, shape: Network) -> Network:
    """The nodes of `shape` with new tables. A case counts for each family that it covers."""
    noisy = [node for node in shape if isinstance(node, NoisyNode)]
    for each in noisy:
        each.require_table("fit estimates whole tables, so give it fewer parents")
    columns = _node_columns(table, shape)
    weights = row_weights(table, options, columns)
    cases = [
        known_states(column.cells, table.line, node.states, node.name, options)
        for node, column in zip(shape, columns, strict=True)
    ]
    nodes, loglik = [], 0.0
    for index, node in enumerate(shape):
        counts = _family_counts(shape, index, cases, weights)
        nodes.append(_estimated(shape, node, smoothed(counts, options.prior)))
        loglik += logliks(counts, nodes[-1].table).sum()
    if noisy:
        which = "is no longer a noisy node" if len(noisy) == 1 else "are no longer noisy nodes"
        note(f"fit estimates whole tables, so {listing(node.name for node in noisy)} {which}")
    fitted = Network(nodes)
    if incomplete := np.count_nonzero(np.logical_or.reduce([states < 0 for states in cases])):
        note(
            f"{table.source}: some tables leave out the {counted(int(incomplete), 'row')} with a missing value, "
            "which is unbiased only if values are missing completely at random"
        )
    else:
        parameters = sum(math.prod(node.shape[:-1]) * (node.shape[-1] - 1) for node in shape)
        fitted.score = Score(float(loglik), parameters, table.height if weights is None else float(weights.sum()))
    return fitted


def _node_columns(table: Table, shape: Network) -> list[Column]:
    columns = [table.column(node.name) for node in shape]
    uses = Counter(columns)
    for node, column in zip(shape, columns, strict=True):
        if uses[column] > 1 and column.name != node.name:
            raise table.header_fault(f"there is no column {node.name}")
    return columns


def _family_counts(shape: Network, index: int, cases: Sequence[Ints], weights: Floats | None) -> Floats:
    """`cases` has for each node its state in every case, or -1 where that is missing."""
    cells, covered = np.zeros(len(cases[index]), dtype=np.int64), np.ones(len(cases[index]), dtype=bool)
    for member in (*shape.parents[index], index):
        cells *= shape.sizes[member]
        cells += cases[member]
        covered &= cases[member] >= 0
    sizes = shape.nodes[index].shape
    counts = tally(cells[covered], None if weights is None else weights[covered], math.prod(sizes))
    return counts.reshape(sizes)


def _estimated(shape: Network, node: Node, weights: Floats) -> Node:
    totals = weights.sum(axis=-1, keepdims=True)
    for row in np.argwhere(totals == 0)[:1]:
        given = ", ".join(f"{name}={shape[name].states[state]}" for name, state in zip(node.parents, row, strict=False))
        raise MclError(
            f"no case shows {node.name}{' with ' + given if given else ''}, so that row cannot be estimated",
            "add prior=1, which makes such a row uniform",
        )
    return Node(node.name, node.states, weights / totals, node.parents, lambda: decimals(weights))
