"""Values that depend on the states of nodes, and operations on them that keep every table small.

An operation on a few nodes gives one table over them. Where that would grow, an operand becomes a derived node with a
state for each of its values, so a long `or` or sum turns into a chain of such nodes.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import accumulate
from typing import TypeAlias, final

import numpy as np

from mcl.engines.networks.derived import Derivation
from mcl.errors import MclError, Span
from mcl.language.values import scalars
from mcl.language.values.operators import arithmetic
from mcl.language.values.result_values import plain
from mcl.language.values.types import Exact, Opaque, Value
from mcl.language.values.vectors import RowError, renumbered
from mcl.numerics.arrays import Ints
from mcl.runtime import thresholds
from mcl.runtime.context import check_time, limits

TOO_LARGE = "build it from and, or, min, max and sums with few distinct totals, which are split into small tables"

Operator: TypeAlias = Callable[..., Value]


@final
class Failure(Opaque):
    """The value where an operation fails. A guard may yet discard it, and the evidence may rule it out."""

    noun = "an error"

    def __init__(self, scope: tuple[int, ...], combinations: Ints, span: Span) -> None:
        self.scope, self.span = scope, span
        self.combinations = combinations  # of the operands' values, numbered, for each state of the scope
        self.errors: dict[int, MclError] = {}  # by those numbers

    def cases(self) -> Ints:
        """A row of the scope's states for each way to fail."""
        return np.argwhere(np.isin(self.combinations, list(self.errors)))


@final
class Quantity(Opaque):
    """`values[codes[s]]` where the nodes in `scope`, ascending, have the states s."""

    noun = "a value that depends on nodes"

    def __init__(self, scope: tuple[int, ...], codes: Ints, values: Sequence[Value], first: int) -> None:
        self.scope, self.codes, self.values = scope, codes, values
        self.first = first  # the least index of the stated nodes behind it
        self.as_node: Quantity | None = None

    @property
    def can_fail(self) -> bool:
        return Failure in map(type, self.values)


@final
class Sum(Opaque):
    """Numbers that are not added up yet. A mean never needs their total, and a comparison needs only part of it."""

    noun = Quantity.noun

    def __init__(self, terms: list[Value], span: Span) -> None:
        self.terms, self.span = terms, span
        self.total: Value = None


class Algebra:
    """Operations on constants, quantities and sums. `describe` puts a failure's error into words, for one case."""

    def __init__(self, derivation: Derivation, describe: Callable[[Failure, Sequence[int]], MclError]) -> None:
        self.derivation, self._describe = derivation, describe

    def apply(self, operator: Operator, operands: Sequence[Value], span: Span, guards: bool = False) -> Value:
        """An operator of single values, once for each combination that occurs. Only one that `guards` sees failures."""
        operands = [self.total(each) if type(each) is Sum else each for each in operands]
        if not (varying := {place: each for place, each in enumerate(operands) if type(each) is Quantity}):
            return operator(*operands)
        scope, shape = self._make_room(varying)
        codes, columns = np.zeros(math.prod(shape), np.int64), {}
        for place, quantity in varying.items():
            axes = [size if node in quantity.scope else 1 for node, size in zip(scope, shape, strict=True)]
            columns[place] = np.broadcast_to(quantity.codes.reshape(axes), shape).ravel()
            _, codes = renumbered(codes * len(quantity.values) + columns[place])
        rows = np.unique(codes, return_index=True)[1]
        arguments = [[each] * len(rows) for each in operands]
        for place, quantity in varying.items():
            arguments[place] = [quantity.values[code] for code in columns[place][rows].tolist()]

        values, places = _outcomes(operator, arguments, guards, Failure(scope, codes.reshape(shape), span))
        if isinstance(first := values[0], Failure) and all(type(each) is Failure for each in values):
            raise self._describe(first, first.cases()[0].tolist())
        if len(values) == 1:
            return first
        return Quantity(
            scope, places[codes].reshape(shape), values, min(quantity.first for quantity in varying.values())
        )

    def fold(self, operator: Operator, operands: Sequence[Value], span: Span, guards: bool = False) -> Value:
        """For an operator that commutes, unless it guards a failure."""
        operands = [self.total(each) if type(each) is Sum else each for each in operands]
        if not (guards and any(type(each) is Quantity and each.can_fail for each in operands)):
            operands = _in_node_order(operands)
        return reduce(lambda so_far, each: self.apply(operator, (so_far, each), span, guards), operands)

    def arithmetic(self, sign: str, first: Value, second: Value, span: Span) -> Value:
        if sign in ("+", "-") and not self._is_small(first, second):
            added = self._terms(sign, second, span)
            return Sum([*self._terms("+", first, span), *added], span)
        if sign == "*" and type(second) is Sum and type(first) is not Sum:
            first, second = second, first
        if sign in ("*", "/") and type(first) is Sum and type(second) is not Sum:
            return Sum([self.apply(partial(arithmetic, sign), (term, second), span) for term in first.terms], span)
        return self.apply(partial(arithmetic, sign), (first, second), span)

    def compared(self, sign: str, first: Value, second: Value, span: Span) -> Value | None:
        """A comparison with a long sum of exact numbers; None for any other."""
        if Sum not in (type(first), type(second)) or not (_is_exact(first) and _is_exact(second)):
            return None
        gap = self.total_within(self.arithmetic("-", first, second, span), 0, 0)
        return self.apply(partial(scalars.compare, sign), (gap, 0), span)

    def total(self, whole: Sum) -> Value:
        if whole.total is None:
            whole.total = self.fold(partial(arithmetic, "+"), whole.terms, whole.span)
        return whole.total

    def total_within(self, whole: Value, low: Exact, high: Exact) -> Value:
        """A sum that is right from `low` to `high`, and elsewhere only on the right side.

        Partial sums that can no longer end in that range are merged, so "at least 3 of 500" keeps four of them.
        """
        if type(whole) is not Sum or not _is_exact(whole):
            return whole
        terms = _in_node_order(whole.terms)
        ends = [[each for each in _values(term) if isinstance(each, int | Fraction)] for term in reversed(terms)]
        least, most = (list(accumulate(map(end, ends), initial=0)) for end in (min, max))
        so_far: Value = 0
        for term, to_gain, to_reach in zip(terms, least[-2::-1], most[-2::-1], strict=True):
            so_far = self.apply(partial(_clamped_sum, low - to_reach, high - to_gain), (so_far, term), whole.span)
        return so_far

    def node_of(self, quantity: Quantity) -> Quantity:
        """The same quantity as a function of one node."""
        if len(quantity.scope) == 1:
            return quantity
        if quantity.as_node is None:
            count = len(quantity.values)
            node = self.derivation.add(quantity.scope, quantity.codes, count, TOO_LARGE)
            quantity.as_node = Quantity((node,), np.arange(count), quantity.values, quantity.first)
        return quantity.as_node

    def _shape(self, quantities: Sequence[Quantity]) -> tuple[tuple[int, ...], list[int]]:
        scope = tuple(sorted({node for quantity in quantities for node in quantity.scope}))
        return scope, [self.derivation.sizes[node] for node in scope]

    def _is_small(self, *operands: Value) -> bool:
        quantities = [each for each in operands if type(each) is Quantity]
        scope, shape = self._shape(quantities)
        # A node of one state adds no cells, but numpy allows only so many axes.
        is_covered = any(each.scope == scope for each in quantities)
        fits = math.prod(shape) <= thresholds.SMALL_TABLE and len(scope) <= 16
        return Sum not in map(type, operands) and (is_covered or fits or not quantities)

    def _make_room(self, varying: dict[int, Quantity]) -> tuple[tuple[int, ...], list[int]]:
        """Turn operands into nodes, the largest first, until their table is small. Gives its scope and shape."""
        for place in sorted(varying, key=lambda place: -varying[place].codes.size):
            if self._is_small(*varying.values()):
                break
            varying[place] = self.node_of(varying[place])
        scope, shape = self._shape(list(varying.values()))
        limits().check("items", math.prod(max(size, 2) for size in shape), "a table of this expression", TOO_LARGE)
        return scope, shape

    def _terms(self, sign: str, value: Value, span: Span) -> list[Value]:
        if type(value) is Sum and sign == "+":
            return value.terms
        terms = value.terms if type(value) is Sum else [plain(value)]
        return [self.apply(partial(arithmetic, sign, 0), [term], span) for term in terms]


def _outcomes(
    operator: Operator, arguments: list[list[Value]], guards: bool, failure: Failure
) -> tuple[list[Value], Ints]:
    """The distinct values, and the place among them of each combination's. `failure` collects the errors."""
    found: dict[Hashable, tuple[int, Value]] = {}
    places: list[int] = []
    for combination in zip(*arguments, strict=True):
        check_time()
        value: Value = None if guards else next((each for each in combination if type(each) is Failure), None)
        try:
            value = plain(operator(*combination)) if value is None else value
        except MclError as error:
            if type(error) not in (MclError, RowError):  # A limit or a doubt is no property of this combination.
                raise
            value, failure.errors[len(places)] = failure, error.with_traceback(None)
        places.append(found.setdefault(_identity(value), (len(found), value))[0])
    return [value for _, value in found.values()], np.array(places)


def _identity(value: Value) -> Hashable:
    """Inexact numbers with equal digits may still differ, so only exact values are merged."""
    if type(value) is tuple:
        return tuple(map(_identity, value))
    return (type(value).__name__, value) if isinstance(value, int | Fraction | str) else id(value)


def _values(value: Value) -> Sequence[Value]:
    return value.values if type(value) is Quantity else [value]


def _is_exact(value: Value) -> bool:
    terms = value.terms if type(value) is Sum else [value]
    return all(isinstance(each, int | Fraction | Failure) for term in terms for each in _values(term))


def _in_node_order(operands: Sequence[Value]) -> list[Value]:
    """Nodes that are declared together tend to be neighbours, so a chain in that order adds the least width."""
    return sorted(operands, key=lambda each: each.first if type(each) is Quantity else -1)


def _clamped_sum(low: Exact, high: Exact, first: Exact, second: Exact) -> Exact:
    total = first + second
    return low - 1 if total < low else high + 1 if total > high else total
