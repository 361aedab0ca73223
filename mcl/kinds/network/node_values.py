"""What the names of a network mean in an expression."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeGuard

import numpy as np

from mcl.core.labels import label_of
from mcl.core.states import States, Variable
from mcl.engines.networks.network import Network
from mcl.errors import MclError
from mcl.kinds.network.build import NodesBinding
from mcl.kinds.network.quantities import Failure, Quantity
from mcl.language.environment.frames import Frame, ModelNames
from mcl.language.environment.scope import Env
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.names import CONSTANTS
from mcl.language.queries.evidence import undefined_over_nodes
from mcl.language.values.types import MISSING, Value, simplest
from mcl.syntax import tree

_NUMBER = re.compile(r"-?[0-9]{1,400}(\.[0-9]{1,99})?(e[+-][0-9]{1,3})?|-?[0-9]{1,400}/[1-9][0-9]{0,400}")


class NodeValues:
    """A node's name evaluates to itself, so that constants and loops can hold it. Operators then read its state."""

    def __init__(self, network: Network, title: str, env: Env) -> None:
        self.network, self.title, self._env = network, title, env
        self.states = network.remember("state names", lambda: {s: None for node in network for s in node.states})
        self._quantities: dict[str, Quantity] = {}

    def is_node(self, value: Value) -> TypeGuard[str]:
        return type(value) is str and value in self.network.index

    def states_of(self, node: Value) -> Sequence[str]:
        """Empty for anything but a node."""
        return self.network[node].states if self.is_node(node) else ()

    def named(self, name: tree.Name, frame: Frame, beside: Value = None) -> Value:
        """The value of a word. `beside` is what it is compared with."""
        text = name.text
        if (local := frame.local(name.constant)) is not MISSING:
            return local
        is_node = self.is_node(text)
        if frame.env.has(name.constant):
            value = evaluate(name, frame)
            if (is_node or text in self.states_of(beside)) and not (isinstance(value, str) and value == text):
                kind = f"a node of {self.title}" if is_node else f"a state of {beside}"
                way_out = f'write "{text}" in quotes for the first, or rename one of them'
                raise MclError(f"{text} is both {kind} and a constant set by let", way_out, name.span)
            return value
        if is_node or text in self.states:
            return text
        if name.quoted or text in CONSTANTS or text in frame.env.scope.names:
            return evaluate(name, frame)
        nodes = {node.name: node.states for node in self.network}
        raise undefined_over_nodes(name, self.title, nodes, beside if self.is_node(beside) else None, frame.env)

    @property
    def is_any_read(self) -> bool:
        return bool(self._quantities)

    def refuse_numbered(self, *values: Value) -> None:
        """Where a node would make sense and a plain number would not: in a finding, 2 does mean the node named 2."""
        for value in values:
            if type(value) is int and (name := label_of(value)) in self.network.index:
                way_out = f'for the node, write "{name}" in quotes; work out plain numbers beforehand, with let'
                raise MclError(f"{name} could be a number here, or the node {name} of {self.title}", way_out)

    def quantity(self, name: str) -> Quantity:
        if name not in self._quantities:
            index, values = self.network.index[name], self._values(name)
            self._quantities[name] = Quantity((index,), np.arange(len(values)), values, index)
        return self._quantities[name]

    def _values(self, name: str) -> list[Value]:
        """As a child's rules see them. A network that was loaded or fitted has only their text."""
        for binding in self._env.scope.models:
            if binding.name == self.title and isinstance(binding, NodesBinding):
                values = binding.nodes[name].states.value(self._env)
                return list(values.tolist() if isinstance(values, np.ndarray) else values)
        return list(map(_from_text, self.network[name].states))

    def for_functions(self, frame: Frame) -> Frame:
        """A frame in which the body of a function can name the states of any node."""
        names = self.network.remember("state words", lambda: Variable(None, list(self.states)))
        inner = frame.subset(None)
        inner.model = ModelNames(self.title, States([]), names)
        return inner

    def describe(self, failure: Failure, case: Sequence[int]) -> MclError:
        """The error for a failure, where the nodes of its scope have these states. Any will do if none are given."""
        error = failure.errors[int(failure.combinations[tuple(case)])] if case else next(iter(failure.errors.values()))
        nodes = self.network.nodes
        known = [(nodes[node], state) for node, state in zip(failure.scope, case, strict=False) if node < len(nodes)]
        given = ", ".join(f"{node.name}={node.states[state]}" for node, state in known)
        message = f"{error.message} given {given}" if given else error.message
        return MclError(message, error.help, error.span or failure.span)


def _from_text(text: str) -> Value:
    """A state is a number if that number would print as it does."""
    return number if _NUMBER.fullmatch(text) and label_of(number := simplest(Fraction(text))) == text else text
