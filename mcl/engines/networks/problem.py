"""A network and its evidence, reduced to the factors that a question needs.

Interventions cut arcs, barren nodes go, impossible states are found by propagation, and each table is sliced down to
the states that are left. The product of the factors is P(x, evidence).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.network import Factor, Finding, Network
from mcl.engines.networks.reduction import reduce_tables
from mcl.errors import MclError, listing
from mcl.numerics.arrays import Array, Bools, Ints
from mcl.runtime.context import progress


class Problem(NamedTuple):
    """Factors in flat arrays. Variables are the network's own node indices; a variable's states are its possible ones.

    Factor f is over `scope[scope_start[f]:scope_start[f + 1]]`, last axis fastest, and its entries are
    `values[value_start[f]:value_start[f + 1]]`. A scope holds only nodes of size 2 or more, so it may be empty, and
    each such node is in some scope. A table also loses the axis of any parent that it no longer depends on.
    """

    sizes: Ints  # per node, how many states are possible: 1 where it is settled, 0 where it is barren
    possible: Bools  # laid out by network.offsets
    scope_start: Ints
    scope: Ints
    value_start: Ints
    values: Array
    owners: Ints  # per factor, the node whose table it is, parents first; then -1 for each finding's weights

    def scopes(self) -> list[list[int]]:
        scope = self.scope.tolist()
        return [scope[start:end] for start, end in pairwise(self.scope_start.tolist())]


class _Families(NamedTuple):
    """The structure of a network in flat arrays, for the kernels."""

    start: Ints
    members: Ints  # a node's parents, then itself
    table_start: Ints
    parents_first: Ints


def reduced(
    network: Network, evidence: Sequence[Finding], targets: Sequence[int] | None = None, exact: bool = False
) -> Problem | None:
    """The factors that bear on the evidence and the targets (None: every node); None if propagation finds a conflict.

    `network` is decomposed. Propagation looks at one table at a time, so evidence that passes may still be impossible.
    """
    families, factors, tables, states = network.remember(
        "flat in fractions" if exact else "flat",
        lambda: (_families(network), _factor_nodes(network), _tables(network, exact), int(network.offsets[-1])),
    )
    count = len(network.nodes)
    # The empty slice sets the number type, and stands in where there are no findings.
    weights = np.concatenate([tables[:0], *[finding.likelihood for finding in evidence]], dtype=tables.dtype)
    found = np.array([~f.node if f.intervention else f.node for f in evidence], dtype=np.int64)
    wanted = np.arange(count) if targets is None else np.array([*targets, *factors], dtype=np.int64)
    most = count + len(found)
    sizes, possible = np.zeros(count, np.int64), np.zeros(states, np.bool_)
    scope_start, value_start, owners = (
        np.zeros(most + 1, np.int64),
        np.zeros(most + 1, np.int64),
        np.empty(most, np.int64),
    )
    scope = np.empty(len(families.members) + len(found), np.int64)
    values = np.empty(len(tables) + len(weights), tables.dtype)
    run = reduce_tables.function if exact else reduce_tables.sized(4 * len(values) + 100 * most)
    made = run(
        network.offsets, *families, tables, found, weights, wanted,
        sizes, possible, scope_start, scope, value_start, values, owners,
    )  # fmt: skip
    if made < 0:
        return None
    scope, values = scope[: scope_start.item(made)], values[: value_start.item(made)]
    return Problem(sizes, possible, scope_start[: made + 1], scope, value_start[: made + 1], values, owners[:made])


def _families(network: Network) -> _Families:
    members: list[int] = []
    start, table_start = [0], [0]
    for index, node in enumerate(network.nodes):
        members += network.parents[index]
        members.append(index)
        start.append(len(members))
        table_start.append(table_start[-1] + node.table.size)
    return _Families(*[np.array(each, np.int64) for each in (start, members, table_start, network.parents_first)])


def _factor_nodes(network: Network) -> list[int]:
    """They bear on every question, as findings do."""
    return [index for index, node in enumerate(network.nodes) if isinstance(node, Factor)]


def _tables(network: Network, exact: bool) -> Array:
    return np.concatenate([node.exact_table() if exact else node.table for node in network.nodes], axis=None)


def minimal_conflict(
    network: Network,
    evidence: Sequence[Finding],
    impossible: Callable[[Sequence[Finding]], bool] | None = None,
    exact: bool = False,
) -> MclError:
    """The error for impossible evidence. It names findings that conflict, none of which can be left out.

    Propagation is tried first, because it is cheap. `impossible` is a complete test, for what propagation misses.
    """

    def refuted(findings: Sequence[Finding]) -> bool:
        return reduced(network, findings, (), exact) is None

    if _factor_nodes(network) and (not evidence or refuted([]) or (impossible and impossible([]))):
        return MclError(
            "the product of the factors is 0 in every configuration, so this network has no distribution",
            "the zeros of some factors contradict each other",
        )

    # An intervention that is left out still cuts its arcs, or leaving it out could create a new conflict.
    cuts = [f._replace(likelihood=np.ones_like(f.likelihood)) for f in evidence if f.intervention]

    def narrowed(suspects: list[int], test: Callable[[Sequence[Finding]], bool]) -> list[int]:
        def conflict(chosen: list[int]) -> bool:
            progress("looking for the findings at odds")
            return test([*cuts, *(evidence[place] for place in chosen)])

        return _minimal(suspects, [], conflict)

    suspects = list(range(len(evidence)))
    if refuted(evidence):
        suspects = narrowed(suspects, refuted)
    if impossible:
        suspects = narrowed(suspects, impossible)
    texts = [evidence[place].text for place in suspects]
    if len(texts) == 1:
        return MclError(f"the evidence is impossible: {texts[0]} has probability 0", "remove or change that finding")
    return MclError(
        f"the evidence is impossible: {listing(texts, most=40)} cannot hold together",
        "remove or change one of these findings",
    )


def _minimal(suspects: list[int], given: list[int], conflict: Callable[[list[int]], bool]) -> list[int]:
    """A minimal part of `suspects` that conflicts with `given`, by halving (Junker's QuickXplain)."""
    if len(suspects) <= 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    second = [] if conflict(given + first) else _minimal(second, given + first, conflict)
    first = [] if second and conflict(given + second) else _minimal(first, given + second, conflict)
    return first + second
