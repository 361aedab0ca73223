"""Auxiliary nodes that are functions of others, so that a condition on several nodes is a finding on one."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.inference import probability
from mcl.engines.networks.network import Decomposition, Finding, Network, Node
from mcl.engines.networks.problem import reduced
from mcl.errors import IntractableError, MclError
from mcl.numerics.arithmetic import positive, zeros
from mcl.numerics.arrays import Ints
from mcl.runtime.context import limits, progress

_COPIES = 4  # of each table, by the time that an engine has it
_MOST_CASES = 64  # that are tried, in search of one to name in an error


class Undefined(NamedTuple):
    """A state of a node that stands for an error, such as a division by zero. It must be impossible."""

    node: int
    state: int
    scope: tuple[int, ...]  # the nodes that the failing operation read
    cases: Ints  # a row of their states for each way in which it fails
    error: Callable[[Sequence[int]], MclError]  # for one of those rows


class Derivation:
    """The nodes that one query adds to a network. Their indices follow those of `network.decomposed`."""

    def __init__(self, network: Network) -> None:
        self._base = network.decomposed
        self._functions: list[tuple[tuple[int, ...], Ints]] = []
        self._cells = 0
        self.sizes: list[int] = self._base.sizes.tolist()  # of all the nodes, old and new
        self.undefined: list[Undefined] = []

    def add(self, parents: tuple[int, ...], states: Ints, count: int, advice: str) -> int:
        """A node with `count` states. `states` has an axis for each parent, and says which of them it takes."""
        self._cells += states.size * count
        limits().check("cells", _COPIES * self._cells, "this expression", advice)
        self._functions.append((parents, states))
        self.sizes.append(count)
        return len(self.sizes) - 1

    def network(self, given: Sequence[Finding], exact: bool = False) -> Network:
        """The network with the new nodes. An expression that can fail under the findings raises its error here."""
        nodes = list(self._base.nodes)
        for parents, states in self._functions:
            count = self.sizes[len(nodes)]
            table = states[..., None] == np.arange(count)
            # No script can name a node with a line end.
            nodes.append(Node(f"\nderived {len(nodes)}", range(count), table, [nodes[each].name for each in parents]))
        whole = Decomposition(nodes, self._base.stated) if self._functions else self._base
        for error in _errors(whole, self.undefined, given, exact):
            raise error
        return whole


def _errors(
    network: Network, undefined: Sequence[Undefined], given: Sequence[Finding], exact: bool
) -> Iterator[MclError]:
    """Those that have a chance. Propagation rules out most others at once, as it does `1 / N` given `N != 0`."""

    def observation(node: int, state: int) -> Finding:
        likelihood = zeros(int(network.sizes[node]), exact)
        likelihood[state] += 1
        return Finding(node, likelihood, "")

    def may_hold(findings: list[Finding]) -> bool:
        progress("checking that the expression has a value")
        if reduced(network, [*given, *findings], (), exact) is None:
            return False
        try:
            return bool(positive(probability(network, [*given, *findings], [], exact)))
        except IntractableError:
            return True

    if not undefined or (problem := reduced(network, given, [each.node for each in undefined], exact)) is None:
        return
    for each in undefined:
        failing = observation(each.node, each.state)
        if problem.possible[network.offsets[each.node] + each.state] and may_hold([failing]):
            cases = each.cases[:_MOST_CASES].tolist()
            possible = (case for case in cases if may_hold([failing, *map(observation, each.scope, case)]))
            yield each.error(next(possible, ()))
