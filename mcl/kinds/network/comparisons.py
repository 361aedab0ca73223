"""Comparisons in an expression over nodes. One that could only be false, such as `A == yse`, is refused."""

from collections.abc import Callable, Sequence
from functools import partial

from mcl.errors import MclError, Span
from mcl.kinds.network.node_values import NodeValues
from mcl.kinds.network.quantities import Algebra, Failure, Quantity, Sum
from mcl.language.queries.evidence import not_a_node, not_a_node_state
from mcl.language.values import scalars
from mcl.language.values.operators import compare, contains, truth
from mcl.language.values.types import NUMBERS, TRUTHS, Opaque, Range, Set, Value, shown
from mcl.syntax.names import quoted


class Comparisons:
    """`read` turns a name, or a collection that holds names, into the quantity that it stands for."""

    def __init__(self, nodes: NodeValues, algebra: Algebra, read: Callable[[Value, Span], Value]) -> None:
        self._nodes, self._algebra, self._read = nodes, algebra, read

    def joined(self, word: str, truths: Sequence[Value], span: Span) -> Value:
        """`and` or `or`. A failure counts only where the operands before it leave the answer open."""
        settled = word == "or"

        def step(so_far: Value, following: Value) -> Value:
            return so_far if so_far is settled or type(so_far) is Failure else following

        return self._algebra.fold(step, truths, span, guards=True) if truths else not settled

    def negated(self, holds: Value, span: Span) -> Value:
        return self._algebra.apply(lambda single: not single, [holds], span)

    def compared(self, sign: str, left: Value, right: Value, span: Span) -> Value:
        sides = [part for side in (left, right) for part in (side if isinstance(side, tuple) else [side])]
        if not any(isinstance(side, Quantity | Sum) or self._nodes.is_node(side) for side in sides):
            self._nodes.refuse_numbered(*sides)
        if sign in ("!=", "not in"):
            return self.negated(self.compared("==" if sign == "!=" else "in", left, right, span), span)
        if sign == "in":
            return self._among(left, right, span)
        if sign == "==":
            return self._equal(left, right, span)
        for side in (left, right):
            if self._nodes.is_node(side) and are_names(self._nodes.quantity(side).values):
                some = ", ".join(map(quoted, self._nodes.states_of(side)[-2:]))
                way_out = f"list those that you mean, as in {quoted(side)} in {{{some}}}"
                raise MclError(f"the states of {side} are names, which have no order", way_out, span)
        return self._ordered(sign, self._read(left, span), self._read(right, span), span)

    def _ordered(self, sign: str, left: Value, right: Value, span: Span) -> Value:
        holds = self._algebra.compared(sign, left, right, span)
        return self._algebra.apply(partial(_holds, sign), (left, right), span) if holds is None else holds

    def _equal(self, left: Value, right: Value, span: Span) -> Value:
        nodes = self._nodes
        if isinstance(left, tuple) and isinstance(right, tuple):
            if len(left) != len(right):
                raise MclError(f"one side has {len(left)} parts and the other {len(right)}", span=span)
            return self.joined("and", [self._equal(*pair, span) for pair in zip(left, right, strict=True)], span)
        for node, other in ((left, right), (right, left)):
            if nodes.is_node(node) and isinstance(other, Set | Range):
                raise MclError("this is a set, which no node equals", 'write "in"', span)
            if nodes.is_node(node) and type(other) is str and other in nodes.states_of(node):
                if other != node and not set(nodes.states_of(node)).isdisjoint(nodes.states_of(other)):
                    way_out = 'for the state, write "in {…}"; to compare the two nodes, put each in […]'
                    raise MclError(f"{other} is both a state of {node} and a node", way_out, span)
                return self._algebra.apply(partial(_holds, "=="), (nodes.quantity(node), other), span)
        first, second = self._read(left, span), self._read(right, span)
        if nodes.is_node(left) and not isinstance(second, Opaque):
            self._require_state(left, second, span)
        elif nodes.is_node(right) and not isinstance(first, Opaque):
            self._require_state(right, first, span)
        else:
            self._require_comparable(first, second, span)
            self._require_comparable(second, first, span)
        return self._ordered("==", first, second, span)

    def _require_comparable(self, value: Value, other: Value, span: Span) -> None:
        nodes = self._nodes
        if type(value) is Quantity and type(other) is Quantity and are_names(value.values):
            if set(map(scalars.identity, value.values)).isdisjoint(map(scalars.identity, other.values)):
                raise MclError("these two have no state in common, so they are never equal", span=span)
        elif type(value) is str and value not in nodes.states:
            if type(other) is Quantity and value not in other.values:
                raise MclError(f"{value} is not a state of any node of {nodes.title}", span=span)
            if isinstance(other, (*NUMBERS, Sum)) or (type(other) is str and other in nodes.states):
                raise not_a_node(value, nodes.title, nodes.network.index, span)

    def _require_state(self, node: str, state: Value, span: Span) -> None:
        """A number may lie outside those that a node takes, as in a rule."""
        values = self._nodes.quantity(node).values
        is_checked = isinstance(state, str | tuple) or (isinstance(state, NUMBERS) and are_names(values))
        if is_checked and scalars.identity(state) not in map(scalars.identity, values):
            raise not_a_node_state(shown(state), node, self._nodes.states_of(node), span)

    def _among(self, left: Value, right: Value, span: Span) -> Value:
        nodes, algebra = self._nodes, self._algebra
        if isinstance(right, Range):
            ends = sorted((right.first, right.first + (right.count - 1) * right.step))
            number = algebra.total_within(self._read(left, span), *ends)
            return algebra.apply(partial(contains, right), [number], span)
        if isinstance(right, Opaque):
            return algebra.apply(contains, (self._read(right, span), self._read(left, span)), span)
        members = right.parts if isinstance(right, Set) else list(right) if isinstance(right, list | dict) else [right]
        own = nodes.states_of(left)
        states: list[Value] = [each for each in members if type(each) is str and each in own]
        tests = [algebra.apply(partial(contains, states), [self._read(left, span)], span)] if states else []
        for member in members:
            if not (type(member) is str and member in own):
                options = member.values if type(member) is Quantity else [member]
                test = self._among if any(isinstance(each, Range | Set) for each in options) else self._equal
                tests.append(test(left, member, span))
        return self.joined("or", tests, span)


def _holds(sign: str, first: Value, second: Value) -> Value:
    return truth(compare(sign, first, second))


def are_names(values: Sequence[Value]) -> bool:
    return all(type(value) is str and value not in TRUTHS for value in values)
