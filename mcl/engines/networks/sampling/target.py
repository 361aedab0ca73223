"""The distribution to be sampled: the product of a network's tables at the evidence."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mcl.engines.networks.buckets import Buckets
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.ordering import find_order
from mcl.engines.networks.problem import Problem, reduced
from mcl.engines.networks.sampling.beliefs import balanced
from mcl.engines.networks.sampling.log_factors import LogFactor, log_factor, log_sum, multiplied, separated, softmax
from mcl.engines.networks.sampling.proposal import Draw, Potential, Proposal
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.numerics.estimates import NO_SCALE
from mcl.runtime import thresholds

Owned: TypeAlias = Sequence[tuple[int, LogFactor]]

_ORDER_STEPS, _ORDER_MOVES = 8e6, 1e6
_CELL_PRICE = 20  # of a proposal, in cells of a junction tree


class Target:
    """Variables are nodes, each with `sizes[node]` possible states; those with fewer than two are in no scope.

    `owned` pairs each table with the node whose conditional it is, parents first, or with -1.
    """

    def __init__(self, sizes: Ints, possible: Bools, owned: Owned, plain: bool) -> None:
        self.sizes, self.possible, self.owned = sizes, possible, owned
        self.tables: list[LogFactor] = []  # those that bear on the evidence
        self.forward: list[Draw] = []  # nodes with no evidence below them need no elimination, and are drawn last
        uses = Counter(variable for _, table in owned for variable in table.scope)
        for node, table in reversed(owned):
            if uses[node] == 1 and node in table.scope:
                draw, total = conditional_draw(node, [table])
                if np.abs(total.logs).max() < 1e-13:
                    self.forward.append(draw)
                    uses.subtract(table.scope)
                    continue
            self.tables.extend([table] if plain or len(table.scope) < 3 else separated(table))
        self.forward.reverse()

    @property
    def cells(self) -> int:
        return sum(table.logs.size for _, table in self.owned)

    @cached_property
    def order(self) -> list[int]:
        scope = np.array([variable for table in self.tables for variable in table.scope], dtype=np.int64)
        if not len(scope):
            return []
        starts = np.cumsum([0, *(len(table.scope) for table in self.tables)])
        sizes = np.zeros_like(self.sizes)
        sizes[scope] = self.sizes[scope]
        graph = Problem(sizes, self.possible, starts, scope, starts[:0], np.empty(0), starts[:0])
        order: list[int] = find_order(
            graph, most_steps=_ORDER_STEPS, most_moves=_ORDER_MOVES, runs=_CELL_PRICE
        ).nodes.tolist()
        return order

    @cached_property
    def messages(self) -> Floats:
        """The cells of each message of an exact elimination."""
        sizes, buckets = self.sizes.tolist(), Buckets[Collection[int]](self.order)
        for table in self.tables:
            buckets.add(table.scope, table.scope)
        cells = []
        for variable, scopes in buckets:
            message = {other for scope in scopes for other in scope} - {variable}
            buckets.add(message, message)
            cells.append(min(math.prod(sizes[other] for other in message), 10**100))
        return np.array(cells, dtype=np.float64)

    @cached_property
    def balanced(self) -> tuple[list[LogFactor], dict[int, Floats]]:
        return balanced(self.tables, self.sizes)

    @cached_property
    def components(self) -> list[int]:
        """For each variable, one that stands for all those tied to it by the tables."""
        leader = list(range(len(self.sizes)))

        def find(variable: int) -> int:
            while leader[variable] != variable:
                leader[variable] = leader[leader[variable]]
                variable = leader[variable]
            return variable

        for table in self.tables:
            for variable in table.scope[1:]:
                leader[find(variable)] = find(table.scope[0])
        return [find(variable) for variable in range(len(leader))]

    def completed(self, proposal: Proposal) -> Proposal:
        """A proposal for `tables`, extended to every variable."""
        return proposal._replace(draws=[*proposal.draws, *self.forward])


def target_of(network: Network, evidence: Sequence[Finding], nodes: Sequence[int] | None, plain: bool) -> Target | None:
    """The part of the network that bears on the evidence and the nodes (None: all). None if findings conflict.

    A plain target keeps every state that the findings themselves allow.
    """
    problem = reduced(network, evidence, nodes)
    if problem is None:
        return None
    sizes, possible, owned = _sliced(network, evidence, problem) if plain else _unpacked(problem)
    unasked = set(range(network.stated, len(network))).difference(nodes or ())
    return Target(sizes, possible, _without_links(owned, unasked, sizes), plain)


def _unpacked(problem: Problem) -> tuple[Ints, Bools, Owned]:
    logs = np.split(log_factor((), problem.values).logs, problem.value_start[1:-1])
    owned = [
        (owner, LogFactor(tuple(scope), part.reshape(problem.sizes[scope])))
        for owner, scope, part in zip(problem.owners.tolist(), problem.scopes(), logs, strict=False)
    ]
    return problem.sizes, problem.possible, owned


def _without_links(owned: Owned, auxiliary: set[int], sizes: Ints) -> Owned:
    """Sum out each auxiliary node that only links two tables, while their product is small. Its size becomes 1.

    The rigid ties along a noisy node's chain mislead belief propagation, and trap a Gibbs sampler.
    """
    uses = Counter(variable for _, table in owned for variable in table.scope if variable in auxiliary)
    tables: dict[int, tuple[int, LogFactor]] = {}
    homes: dict[int, int] = {}  # of each link that has been met, the place of its own table
    for place, (owner, table) in enumerate(owned):
        for link in [variable for variable in table.scope if variable in homes]:
            own = tables[homes[link]][1]
            scope = list(dict.fromkeys((link, *own.scope, *table.scope)))
            if math.prod(sizes[scope[1:]].tolist()) <= thresholds.MERGED_CELLS:
                table = LogFactor(tuple(scope[1:]), log_sum(multiplied([own, table], scope).logs))
                del tables[homes[link]]
                sizes[link] = 1
        tables[place] = owner, table
        if uses[owner] == 2 and owner in table.scope:
            homes[owner] = place
    return list(tables.values())


def _sliced(network: Network, evidence: Sequence[Finding], problem: Problem) -> tuple[Ints, Bools, Owned]:
    possible = np.repeat(problem.sizes > 0, network.sizes)
    allowed = np.split(possible, network.offsets[1:-1])
    for finding in evidence:
        allowed[finding.node] &= finding.likelihood > 0
    sizes = np.add.reduceat(possible, network.offsets[:-1], dtype=np.int64)

    def cut(family: Sequence[int], values: Floats) -> LogFactor:
        scope = [node for node in family if sizes[node] > 1]
        return log_factor(scope, values[np.ix_(*(allowed[node] for node in family))].reshape(sizes[scope]))

    owners = problem.owners[problem.owners >= 0].tolist()
    owned = [(node, cut((*network.parents[node], node), network.nodes[node].table)) for node in owners]
    weights = [(-1, cut((finding.node,), finding.likelihood)) for finding in evidence]
    return sizes, possible, owned + weights


def conditional_draw(variable: int, tables: Sequence[LogFactor]) -> tuple[Draw, LogFactor]:
    """A draw in proportion to the product of the tables, and that product with the variable summed out."""
    context = tuple(dict.fromkeys(other for table in tables for other in table.scope if other != variable))
    rows, total = softmax(multiplied(tables, (variable, *context)).logs)
    return Draw(variable, context, rows), LogFactor(context, total)


def weighting_proposal(target: Target) -> Proposal:
    """Likelihood weighting: parents first, each node from its own table. No weight exceeds exp(constant)."""
    own: dict[int, list[LogFactor]] = {}
    weights = []
    for node, table in target.owned:
        if node in table.scope or (node < 0 and table.scope):
            own.setdefault(table.scope[-1], []).append(table)
        else:
            weights.append(table)
    ranks = {node: place for place, (node, _) in enumerate(target.owned)}
    draws = []
    for node in sorted(own, key=lambda node: ranks.get(node, -1)):  # a node that is cut has no parents
        draw, total = conditional_draw(node, own[node])
        draws.append(draw)
        weights.append(total)
    terms: list[Potential] = []
    constant = 0.0
    for scope, logs in weights:
        top = float(logs.max())
        constant += top
        if top - 1e-13 > logs.min():
            terms.append(LogFactor(scope, logs - max(top, NO_SCALE)))
    return Proposal(draws, terms, constant, target.cells)
