"""A discrete Bayesian network, and findings about it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mcl.core.labels import label_of
from mcl.core.model import ROW_TOLERANCE, Model
from mcl.errors import MclError, did_you_mean
from mcl.numerics.arrays import Array, Floats, Fractions
from mcl.numerics.wide import decimals

MOST_PARENTS = 63  # of a table, since a numpy array has at most 64 axes


class CycleOfNodesError(MclError):
    """Nodes of which each is a parent of the next, and the last is the first again."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(f"the nodes form a cycle: {' -> '.join(names)}", "no node may be its own ancestor")
        self.names = names


def _frozen(values: Any) -> Floats:
    """A copy that cannot be written to, since a network remembers what it has worked out from its tables."""
    table = np.array(values, dtype=np.float64, order="C", ndmin=1)
    table.setflags(write=False)
    return table


class Node:
    """A variable and its table, which has one axis per parent and then the node's own.

    `rationals` gives the same table in Fractions. Without it, the doubles are read as the decimals that they print as.
    """

    is_noisy = False

    def __init__(
        self,
        name: str,
        states: Sequence[Any],
        table: Any,
        parents: Sequence[str] = (),
        rationals: Callable[[], Fractions] | None = None,
    ) -> None:
        self._declare(name, states, parents)
        try:
            self.table = _frozen(table)
        except (TypeError, ValueError):
            raise MclError(f"the table of {name} needs rows of equal length that hold only numbers") from None
        self._rationals = rationals

    def _declare(self, name: str, states: Sequence[Any], parents: Sequence[str]) -> None:
        self.name = name
        self.states = tuple(map(label_of, states))
        self.parents = tuple(parents)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its table, which a noisy node can tell without working it out."""
        return tuple(self.table.shape)

    def decompose(self, index: Mapping[str, int], spare_names: Iterator[str]) -> "list[Node]":
        """Nodes with plain tables, of which the last stands for this one. `index` places the nodes of its network."""
        return [self]

    def exact_table(self) -> Fractions:
        table = self._rationals() if self._rationals else decimals(self.table)
        exact: Fractions = table / table.sum(axis=-1, keepdims=True)
        return exact

    def __repr__(self) -> str:
        given = f" | {', '.join(self.parents)}" if self.parents else ""
        return f"<Node {self.name}{given}: {', '.join(self.states)}>"


class Factor(Node):
    """A weight for each combination of some nodes' states, as in a Markov network.

    To the engines it is a child of those nodes that has one state, and so is always observed.
    """

    def __init__(self, name: str, scope: Sequence[str], weights: Any) -> None:
        super().__init__(name, [""], np.expand_dims(weights, -1), scope)

    @property
    def weights(self) -> Floats:
        return self.table[..., 0]

    def exact_table(self) -> Fractions:
        return decimals(self.table)

    def __repr__(self) -> str:
        return f"<Factor over {', '.join(self.parents) or 'no nodes'}>"


class Finding(NamedTuple):
    """What is known of one node: a weight for each of its states, in doubles or, for exact answers, Fractions.

    An observation weighs one state 1 and the rest 0. So does an intervention, which also cuts the node's incoming arcs.
    """

    node: int
    likelihood: Array
    text: str  # as the user wrote it, for messages
    intervention: bool = False


class Network(Model):
    """Nodes, in the order given, that form no cycle. Engines refer to a node by its index.

    With `factors`, a configuration's probability is in proportion to the product of its tables and its factors.
    """

    kind = "network"

    def __init__(self, nodes: Iterable[Node], factors: Iterable[Factor] = ()) -> None:
        super().__init__()
        self.nodes, self.factors = tuple(nodes), tuple(factors)
        self.stated = len(self.nodes)  # how many of them the user knows of
        self._is_plain = not self.factors and not any(node.is_noisy for node in self.nodes)
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        if not self.nodes:
            raise MclError("a network needs at least one node")
        for index, node in enumerate(self.nodes):
            self._check(index, node)
        self.parents = tuple(tuple(self.index[parent] for parent in node.parents) for node in self.nodes)
        self.scopes = tuple(tuple(self.index[name] for name in factor.parents) for factor in self.factors)
        self.sizes = np.array([len(node.states) for node in self.nodes], dtype=np.int64)
        # Where each node's states lie in a flat array of all of them.
        self.offsets = np.append(0, np.cumsum(self.sizes))
        try:
            self.parents_first = tuple(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except CycleError as fault:
            raise CycleOfNodesError([self.nodes[index].name for index in fault.args[1]]) from None

    def _check(self, index: int, node: Node) -> None:
        if self.index[node.name] != index:
            raise MclError(f"the node {node.name} is declared twice")
        for names, kind in ((node.states, "state"), (node.parents, "parent")):
            if len(set(names)) < len(names):
                twice = next(name for place, name in enumerate(names) if name in names[:place])
                raise MclError(f"{node.name} lists the {kind} {twice} twice")
        for parent in node.parents:
            if parent not in self.index:
                raise MclError(f"{parent}, a parent of {node.name}, is not a node", did_you_mean(parent, self.index))
        shape = (*(len(self[parent].states) for parent in node.parents), len(node.states))
        if node.shape != shape or not node.states:
            raise MclError(f"the table of {node.name} has shape {node.shape}, but its family needs {shape}")
        if node.is_noisy:  # Its causes were checked where they were read.
            return
        totals = node.table.sum(axis=-1)
        miss = np.abs(totals - 1).max()
        if not (miss <= ROW_TOLERANCE and node.table.min() >= 0):
            wrong = np.argwhere(np.atleast_1d(~(np.abs(totals - 1) <= ROW_TOLERANCE) | (node.table.min(axis=-1) < 0)))[
                0
            ]
            given = ", ".join(f"{p}={self[p].states[s]}" for p, s in zip(node.parents, wrong, strict=False))
            raise MclError(f"the row of {node.name}{' given ' + given if given else ''} is not a distribution")
        if miss > 1e-14:
            node.table = _frozen(node.table / totals[..., None])

    @property
    def decomposed(self) -> "Network":
        """The same distribution in tables alone, for the engines. It has these nodes first, then auxiliary ones."""
        return self if self._is_plain else self.remember("decomposed", self._decomposition)

    def _decomposition(self) -> "Network":
        spare_names = (name for number in count() if (name := f"auxiliary {number}") not in self.index)
        chains = [node.decompose(self.index, spare_names) for node in self.nodes]
        links = [link for chain in chains for link in chain[:-1]]
        factors = [Factor(next(spare_names), factor.parents, factor.weights) for factor in self.factors]
        return Decomposition([*(chain[-1] for chain in chains), *links, *factors], self.stated)

    def require_rational(self) -> None:
        for node in self.decomposed.nodes:
            node.exact_table()

    def __getitem__(self, name: str) -> Node:
        return self.nodes[self.index[name]]

    def __contains__(self, name: object) -> bool:
        return name in self.index

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        links = f"{len(self.factors):,} factors" if self.factors else f"{sum(map(len, self.parents)):,} arcs"
        return f"<Network of {len(self):,} nodes and {links}>"


class Decomposition(Network):
    """Nodes that have been checked already. Those after the first `stated` are auxiliary: no answer shows them."""

    def __init__(self, nodes: Iterable[Node], stated: int) -> None:
        super().__init__(nodes)
        self.stated = stated

    def _check(self, index: int, node: Node) -> None:
        pass
