"""An expression over nodes, compiled into a finding or into the summands of a mean.

This walks the syntax as the evaluator does, and leaves each single operation to the evaluator's own operators.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial, reduce
from itertools import pairwise
from typing import final

import numpy as np

from mcl.core.results import Result
from mcl.engines.networks.derived import Derivation, Undefined
from mcl.engines.networks.network import Finding, Network
from mcl.errors import MclError, Span
from mcl.kinds.network.comparisons import Comparisons, are_names
from mcl.kinds.network.node_values import NodeValues
from mcl.kinds.network.quantities import TOO_LARGE, Algebra, Failure, Quantity, Sum
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Env, Function
from mcl.language.expressions.calls import body_of, key_of
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.names import require_arity
from mcl.language.values import scalars
from mcl.language.values.functions import BUILT_IN, entry, has_key
from mcl.language.values.operators import arithmetic, truth
from mcl.language.values.result_values import contents, plain, require_digits
from mcl.language.values.types import MISSING, Opaque, Set, Value, items_of, walked
from mcl.language.values.vectors import as_numbers, item, varies, vector_of
from mcl.numerics.wide import Numbers
from mcl.runtime.context import check_time, limits
from mcl.syntax import tree
from mcl.syntax.names import quoted

_CALCULATING = ("+", "-", "*", "/", "//", "mod", "^")
_ASKING = (tree.Query, tree.Overridden)  # these need each combination of the nodes as plain values
_NEUTRAL = {"sum": 0, "len": 0, "prod": 1}


@final
class _Selection(Opaque):
    """A list of which the nodes decide which items it has."""

    noun = "a list that depends on nodes"

    def __init__(self, guards: Sequence[Value], items: Sequence[Value]) -> None:
        self.guards, self.items = guards, items


class ExpressionCompiler:
    """The expressions of one query. The nodes that they need gather in `derivation`."""

    def __init__(self, network: Network, title: str, env: Env, exact: bool) -> None:
        self.derivation, self._exact = Derivation(network), exact
        self._nodes = NodeValues(network, title, env)
        self._algebra = Algebra(self.derivation, self._nodes.describe)
        self._comparisons = Comparisons(self._nodes, self._algebra, self._read)

    def finding(self, syntax: tree.Expression, frame: Frame) -> Finding:
        # Where it fails it counts as true, so that the evidence cannot hide its own error.
        node, likelihood = self._on_one_node(self._truth(syntax, frame), failed=1)
        return Finding(node, np.asarray(likelihood), syntax.span.text)

    def summands(self, syntax: tree.Expression, frame: Frame) -> list[tuple[int, Numbers]]:
        if isinstance(syntax, tree.Word):
            raise MclError("this needs an expression over nodes", "for every node, write posterior *", syntax.span)
        try:
            written = self._value(syntax, frame)
            value = self._read(written, syntax.span)
            if self._nodes.is_node(written) and type(value) is Quantity and are_names(value.values):
                test = f"{syntax.span.text} == {quoted(self._nodes.states_of(written)[0])}"
                way_out = f"give them numbers, as in expect 10 * ({test}); for their chances, ask for its posterior"
                raise MclError(f"the states of {written} are not numbers", way_out)
            if not self._nodes.is_any_read:
                self._nodes.refuse_numbered(
                    *(part.value for part in tree.descendants(syntax) if type(part) is tree.Number)
                )
                self._nodes.refuse_numbered(value)
            # Terms on the same nodes are added now, while they are exact, and so is any constant.
            by_scope: dict[tuple[int, ...], list[Value]] = {}
            for term in value.terms if type(value) is Sum else [value]:
                by_scope.setdefault(term.scope if type(term) is Quantity else (), []).append(term)
            if len(by_scope) > 1 and (constants := by_scope.pop((), None)):
                next(iter(by_scope.values())).extend(constants)
            totals = (self._algebra.fold(partial(arithmetic, "+"), each, syntax.span) for each in by_scope.values())
            return [self._on_one_node(self._algebra.apply(_finite, [each], syntax.span), failed=0) for each in totals]
        except MclError as fault:
            raise fault.at(syntax.span) from None

    def _on_one_node(self, value: Value, failed: int) -> tuple[int, Numbers]:
        """A node, and the value in each of its states."""
        if type(value) is not Quantity:
            return self.derivation.add((), np.zeros((), np.int64), 1, TOO_LARGE), as_numbers(value, 1, self._exact)
        quantity = self._algebra.node_of(value)
        (node,), numbers = quantity.scope, [quantity.values[code] for code in quantity.codes.tolist()]
        for state, number in enumerate(numbers):
            if type(number) is Failure:
                describe = partial(self._nodes.describe, number)
                self.derivation.undefined.append(Undefined(node, state, number.scope, number.cases(), describe))
                numbers[state] = failed
        return node, as_numbers(vector_of(numbers), len(numbers), self._exact)

    # ---- Values

    def _value(self, syntax: tree.Expression, frame: Frame, beside: Value = None) -> Value:
        """A constant, a quantity, a sum, or a collection of them. A node is still its name."""
        try:
            return self._compiled(tree.ungrouped(syntax), frame, beside)
        except MclError as fault:
            raise fault.at(syntax.span) from None

    def _compiled(self, syntax: tree.Expression, frame: Frame, beside: Value) -> Value:
        span = syntax.span
        match syntax:
            case tree.Name():
                return self._nodes.named(syntax, frame, beside)
            case _ if _is_test(syntax):
                return self._truth(syntax, frame)
            case tree.Unary():
                return self._arithmetic(syntax.operator, 0, self._value(syntax.operand, frame), span)
            case tree.Operation(operators=signs, operands=(first, *others)):
                value = self._value(first, frame)
                for sign, other in zip(signs, others, strict=True):
                    value = self._arithmetic(sign, value, self._value(other, frame), span)
                return value
            case tree.Conditional():
                return self._conditional(syntax, frame, beside)
            case tree.Collection(bracket=bracket, items=items):
                parts = [self._value(part, frame, beside) for part in items]
                return parts if bracket == "[" else tuple(parts) if bracket == "(" else Set(parts)
            case tree.Map():
                values = [self._value(part, frame) for part in syntax.values]
                return _evaluated(lambda names: replace(syntax, values=names), span, frame, *values)
            case tree.Range():
                ends = [self._value(end, frame) for end in tree.subexpressions(syntax)]
                ranged = partial(
                    _evaluated,
                    lambda names: tree.Range(span, names[0], names[1], syntax.step and names[2]),
                    span,
                    frame,
                )
                return self._apply(ranged, ends, span)
            case tree.Comprehension():
                return self._comprehension(syntax, frame)
            case tree.Access(bracket="("):
                return self._call(syntax, frame)
            case tree.Access():
                return self._index(syntax, frame)
        return evaluate(syntax, frame)

    def _read(self, value: Value, span: Span) -> Value:
        """A value as an operator takes it: a node's name gives its state, and a collection varies as a whole."""
        if self._nodes.is_node(value):
            return self._nodes.quantity(value)
        if type(value) is _Selection:
            kept = [
                self._choice(guard, [part], [], span) for guard, part in zip(value.guards, value.items, strict=True)
            ]
            return self._algebra.apply(lambda *lists: [part for each in lists for part in each], kept, span)
        if isinstance(value, dict):
            return self._apply(lambda *parts: dict(zip(value, parts, strict=True)), list(walked(value).values()), span)
        if isinstance(value, Set):
            return self._apply(lambda *parts: Set(parts), walked(value.parts), span)
        if isinstance(value, list | tuple):
            return self._apply(lambda *parts: list(parts) if isinstance(value, list) else parts, walked(value), span)
        return value

    def _apply(self, operator: Callable[..., Value], operands: Sequence[Value], span: Span) -> Value:
        return self._algebra.apply(operator, [self._read(each, span) for each in operands], span)

    def _arithmetic(self, sign: str, first: Value, second: Value, span: Span) -> Value:
        if not (isinstance(first, list) or isinstance(second, list)):
            return self._algebra.arithmetic(sign, self._read(first, span), self._read(second, span), span)
        lists = [walked(side) for side in (first, second) if isinstance(side, list)]
        if len(lists[0]) != len(lists[-1]):
            raise MclError(f"one list has {len(lists[0])} items and the other {len(lists[-1])}")
        left, right = (side if isinstance(side, list) else [side] * len(lists[0]) for side in (first, second))
        return [self._arithmetic(sign, *pair, span) for pair in zip(left, right, strict=True)]

    # ---- Conditions

    def _truth(self, syntax: tree.Expression, frame: Frame) -> Value:
        try:
            return self._tested(tree.ungrouped(syntax), frame)
        except MclError as fault:
            raise fault.at(syntax.span) from None

    def _tested(self, syntax: tree.Expression, frame: Frame) -> Value:
        span = syntax.span
        truths: Iterator[Value]
        match syntax:
            case tree.Collection(bracket="{", items=(only,)):
                return self._truth(only, frame)
            case tree.Collection(bracket="{"):
                raise MclError("braces hold one condition here", 'join its parts with "and" or "or"')
            case tree.Unary(operator="not"):
                return self._comparisons.negated(self._truth(syntax.operand, frame), span)
            case tree.Operation(operators=("and" | "or" as word, *_)):
                truths = (self._truth(operand, frame) for operand in syntax.operands)
            case tree.Operation() if _is_test(syntax):
                word, truths = "and", self._links(syntax, frame)
            case _:
                value = self._value(syntax, frame)
                if states := self._nodes.states_of(value):
                    try:
                        return self._apply(truth, [value], span)
                    except MclError:
                        way_out = f"compare it with a state, as in {span.text} == {quoted(states[0])}"
                        raise MclError(f"{span.text} is not true or false", way_out) from None
                return self._apply(truth, [value], span)
        needed = []
        for each in truths:
            needed.append(each)
            if each is (word == "or"):
                break
        return self._comparisons.joined(word, needed, span)

    def _links(self, syntax: tree.Operation, frame: Frame) -> Iterator[Value]:
        left = self._value(syntax.operands[0], frame)
        for sign, (before, after) in zip(syntax.operators, pairwise(syntax.operands), strict=True):
            right = self._value(after, frame, beside=None if sign in ("<", "<=", ">", ">=") else left)
            yield self._comparisons.compared(sign, left, right, before.span.through(after.span))
            left = right

    def _conditional(self, syntax: tree.Conditional, frame: Frame, beside: Value) -> Value:
        branches, last = [], syntax.values[-1]
        for test, value in zip(syntax.conditions, syntax.values, strict=False):
            if (holds := self._truth(test, frame)) is True:
                last = value
                break
            if holds is not False:
                branches.append((holds, self._value(value, frame, beside)))
        chosen = self._value(last, frame, beside)
        for holds, taken in reversed(branches):
            chosen = self._choice(holds, taken, chosen, syntax.span)
        return chosen

    def _choice(self, holds: Value, taken: Value, otherwise: Value, span: Span) -> Value:
        def choose(test: Value, first: Value, second: Value) -> Value:
            return test if type(test) is Failure else first if test else second

        operands = [holds, self._read(taken, span), self._read(otherwise, span)]
        return self._algebra.apply(choose, operands, span, guards=True)

    # ---- Lists, calls and indices

    def _comprehension(self, syntax: tree.Comprehension, frame: Frame) -> Value:
        guards: list[Value] = []
        items: list[Value] = []
        for turn, reached in self._turns(syntax.loops, frame, True):
            limits().check("items", len(items), "this loop")
            passes = self._truth(syntax.condition, turn) if syntax.condition else True
            if (guard := self._comparisons.joined("and", [reached, passes], syntax.span)) is not False:
                guards.append(guard)
                items.append(self._value(syntax.item, turn))
        return items if all(guard is True for guard in guards) else _Selection(guards, items)

    def _turns(self, loops: Sequence[tree.Definition], frame: Frame, guard: Value) -> Iterator[tuple[Frame, Value]]:
        """A frame for each turn, and the condition on which it is taken."""
        check_time("evaluating a loop")
        if not loops:
            yield frame, guard
            return
        span, over = loops[0].value.span, contents(self._value(loops[0].value, frame))
        over = self._read(over, span) if isinstance(over, Opaque) else over
        for option in over.values if type(over) is Quantity else [over]:
            is_this = self._algebra.apply(lambda each, option=option: each is option, [over], span)
            taken = self._comparisons.joined("and", [guard, is_this], span)
            for value in () if type(option) is Failure else items_of(option):
                yield from self._turns(loops[1:], frame.subset(None, {loops[0].name.text: value}), taken)

    def _call(self, syntax: tree.Access, frame: Frame) -> Value:
        span, subject = syntax.span, syntax.subject
        name = subject.text if isinstance(subject, tree.Name) else ""
        own = frame.env.get(name) if (local := frame.local(name)) is MISSING else local
        is_built_in = name in BUILT_IN and not isinstance(own, Function) and getattr(own, "kind", None) != "formula"
        if is_built_in:
            require_arity(name, len(syntax.arguments))
        if is_built_in and name == "get":
            container, default = (self._value(each, frame) for each in syntax.arguments[::2])
            operands = [self._read(container, span), self._key(container, syntax.arguments[1], frame)]
            return self._algebra.apply(BUILT_IN[name], [*operands, self._read(default, span)], span)
        arguments = [self._value(argument, frame) for argument in syntax.arguments]
        if is_built_in and name in (*_NEUTRAL, "min", "max"):
            folded = self._folded(name, arguments[0] if len(arguments) == 1 else arguments, span)
            if folded is not None:
                return folded
        if is_built_in:
            return self._apply(BUILT_IN[name], arguments, span)
        if isinstance(own, Function) and not any(isinstance(part, _ASKING) for part in tree.descendants(own.syntax)):
            # The body is compiled in place, so it can name nodes, and its comparisons and long sums are as any others.
            value = self._value(*body_of(own, arguments, frame))
            return self._read(value, span) if self._nodes.is_node(value) else value
        inner = self._nodes.for_functions(frame)

        def call(*values: Value) -> Value:
            # As a vector, a state has the sets that it is tested against checked for slips, as in a rule.
            given = [vector_of([each]) if type(each) is str else each for each in values]
            found = _evaluated(lambda names: replace(syntax, arguments=names), span, inner, *given)
            return item(found, 0) if varies(found) else found

        return self._apply(call, arguments, span)

    def _folded(self, name: str, collection: Value, span: Span) -> Value:
        """`sum` and its kin, two items at a time; None where that does not apply."""
        if type(collection) is _Selection and name in _NEUTRAL:
            kept = [1] * len(collection.items) if name == "len" else collection.items
            items = [self._choice(*pair, _NEUTRAL[name], span) for pair in zip(collection.guards, kept, strict=True)]
        elif isinstance(collection, list | tuple | dict) and name == "len":
            return len(collection)
        elif isinstance(collection, list | tuple | dict) and collection:
            items = list(collection.values() if isinstance(collection, dict) else collection)
        else:
            return None
        if name in ("sum", "len"):
            return reduce(lambda total, each: self._arithmetic("+", total, each, span), [0, *items])
        return self._algebra.fold(BUILT_IN[name], [self._arithmetic("+", 0, each, span) for each in items], span)

    def _index(self, syntax: tree.Access, frame: Frame) -> Value:
        span, value = syntax.span, self._value(syntax.subject, frame)
        keys = [self._key(value, argument, frame) for argument in syntax.arguments]
        if isinstance(value, Opaque) or any(isinstance(key, Opaque) for key in keys):
            return self._algebra.apply(_entry, [self._read(value, span), *keys], span)
        return _entry(value, *keys)

    def _key(self, container: Value, syntax: tree.Expression, frame: Frame) -> Value:
        """In `cost[Flu]`, Flu is a label if the map has that key, and otherwise the state of the node."""
        is_labelled = isinstance(container, dict | Result)
        if is_labelled and isinstance(syntax, tree.Name) and has_key(container, syntax.text):
            key = key_of(container, syntax, frame)
        else:
            key = self._value(syntax, frame)
        if not (is_labelled and self._nodes.is_node(key) and has_key(container, key)):
            return self._read(key, syntax.span)
        if all(has_key(container, state) for state in self._nodes.states_of(key)):
            way_out = "for the state, pass the node through a function, such as let state(x) = x"
            raise MclError(f"{key} could be a key here, or stand for the state of that node", way_out, syntax.span)
        return key


def _is_test(syntax: tree.Expression) -> bool:
    """Whether the form of an expression shows that it is a condition, with or without braces."""
    match tree.ungrouped(syntax):
        case tree.Collection(bracket="{", items=(only,)):
            return _is_test(only)
        case tree.Operation(operators=(sign, *_)):
            return sign not in _CALCULATING
        case tree.Unary(operator=sign):
            return sign == "not"
    return False


def _evaluated(
    template: Callable[[tuple[tree.Name, ...]], tree.Expression], span: Span, frame: Frame, *values: Value
) -> Value:
    """What the evaluator makes of some syntax whose operands are known. Their names are none that a script can have."""
    names = tuple(tree.Name(span, f"\n{place}") for place in range(len(values)))
    return evaluate(template(names), frame.subset(None, dict(zip((each.text for each in names), values, strict=True))))


def _entry(container: Value, *keys: Value) -> Value:
    if len(keys) > 1 and isinstance(container, Result | dict) and has_key(container, keys):
        return entry(container, keys)
    return reduce(entry, keys, container)


def _finite(value: Value) -> Value:
    number = scalars.number(plain(value))
    if isinstance(number, Decimal) and not number.is_finite():
        raise MclError("a mean needs finite numbers, but this is infinite")
    require_digits(number)
    return number
