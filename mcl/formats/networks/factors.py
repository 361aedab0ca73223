"""A Markov network as a file describes it: nodes, and tables of weights over some of them."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from mcl.data.faults import Fault, excerpt
from mcl.engines.networks.network import MOST_PARENTS, Factor, Network, Node
from mcl.errors import counted
from mcl.formats.networks.blueprint import Blueprint, is_number
from mcl.numerics.wide import SMALLEST

_NONZERO = re.compile(r"[^eE]*[1-9]")


class FactorBlueprint(Blueprint):
    """Nodes are declared first, and have no tables of their own."""

    def __init__(self, text: str, line_of: Callable[[int], int]) -> None:
        super().__init__(text, line_of)
        self._factors: list[Factor] = []

    def shape(self, name: str, scope: Sequence[str], at: int) -> tuple[int, ...]:
        """That of a factor over these nodes, which are checked, with room for its weights set aside."""
        self.require_declared(scope, at)
        if len(scope) > MOST_PARENTS:
            raise self.fault(at, f"{name} is over {len(scope):,} nodes, and a table can be over {MOST_PARENTS}")
        self.require_distinct(name, "node", scope, at)
        shape = tuple(len(self.states[node]) for node in scope)
        self.reserve(math.prod(shape), name)
        return shape

    def add(self, name: str, scope: Sequence[str], shape: tuple[int, ...], words: Sequence[str], at: int) -> None:
        """The first of `words` is at `at`, and each of the others one place further."""
        if len(words) != (needed := math.prod(shape)):
            raise self.fault(at - 1, f"{name} has {counted(len(words), 'weight')}, but needs {needed:,}")
        try:
            weights = np.fromiter(map(float, words), np.float64, needed)
        except ValueError:
            weights = np.array([float(word) if is_number(word) else math.nan for word in words])
        for place in np.flatnonzero(~((weights >= SMALLEST) & (weights < math.inf))).tolist():
            if (word := words[place]) != "0" and (weights[place] != 0 or _NONZERO.match(word)):
                raise self._not_a_weight(name, word, at + place)
        if not weights.any():
            raise self.fault(at, f"every weight of {name} is 0, so no configuration is possible")
        self._factors.append(Factor(name, scope, weights.reshape(shape)))

    def _not_a_weight(self, name: str, word: str, at: int) -> Fault:
        holds = f"{name} holds {excerpt(word)}"
        if not (is_number(word) and _NONZERO.match(word)):
            return self.fault(at, f"{holds}, which is not a finite number")
        if word.startswith("-"):
            return self.fault(at, f"{holds}, which is negative", "mcl reads weights, not their logarithms")
        way_out = "scale the weights of that factor, which changes no probability"
        return self.fault(at, f"{holds}, but a weight lies between 1e-307 and 1e308, or is 0", way_out)

    def build(self, file: str) -> Network:
        self._note_remark(file)
        nodes = [Node(name, states, np.full(len(states), 1 / len(states))) for name, states in self.states.items()]
        return Network(nodes, self._factors)
