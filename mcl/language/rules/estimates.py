"""Probabilities that are costly as fractions, such as `0.999^x`, worked out in `Bounded` numbers.

Only the arithmetic around a power, a logarithm or a distribution is done here; all else goes to the general evaluator.
Nothing here reports a fault. A number with no value is left in doubt, and the general evaluator then meets it.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from mcl.errors import MclError
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Function
from mcl.language.expressions.calls import body_of, is_built_in, named
from mcl.language.expressions.conditions import cases
from mcl.language.expressions.evaluator import plain_value
from mcl.language.rules.branches import COSTLY, SMALL_POWER, is_costly
from mcl.language.values.functions import BUILT_IN
from mcl.language.values.operators import arithmetic
from mcl.language.values.types import NUMBERS, Value
from mcl.language.values.vectors import as_categorical, as_rationals, is_vector, renumbered, varies
from mcl.numerics import counts
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.bounded import Bounded
from mcl.numerics.counts import Counts
from mcl.numerics.inexact import Inexact, relative_error
from mcl.numerics.rationals import Rationals
from mcl.numerics.wide import Numbers, Wide
from mcl.syntax import tree

Operand: TypeAlias = "Value | Bounded"

LARGEST_PRODUCT = 64  # a whole power up to this is a product, which also serves for a negative base
DEEPEST_CALL = 8
_SIGNS: dict[str, Callable[[Bounded, Bounded], Bounded]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


class Unsuited(Exception):
    """The expression needs the general evaluator."""


class Terms(NamedTuple):
    """Some probabilities that are each of a different count, under one distribution for each situation."""

    distributions: Counts
    counts: Ints
    which: Ints  # the distribution of each
    firsts: Ints  # for each distribution, its first


class Estimate(NamedTuple):
    numbers: Bounded
    terms: Terms | None = None

    def probabilities(self) -> tuple[Numbers, Bools]:
        """The nearest doubles, and where they are sure and between 0 and 1. Elsewhere they are 0."""
        high, low, exponent = self.numbers.high, self.numbers.low, self.numbers.exponent
        is_within = (exponent <= 0) | ((exponent == 1) & (high == 0.5) & (low <= self.numbers.radius))
        is_sure = self.numbers.is_sure & (high >= 0) & is_within
        return Wide(np.where(is_sure, high, 0), exponent).narrowed(), is_sure


def estimate(branch: tree.Branch, frame: Frame, origins: Ints | None, rest: Bounded | None) -> Estimate | None:
    """A branch's probability in each turn of its loops, which `origins` traces to situations; None if unsuited."""
    if branch.probability is None:
        return None
    syntax, estimator = tree.ungrouped(branch.probability), _Estimator(frame, rest, 0)
    with suppress(Unsuited, MclError), np.errstate(all="ignore"):
        if origins is not None and (terms := estimator.terms(syntax, branch, origins)):
            return Estimate(terms.distributions.probabilities(terms.counts, terms.which), terms)
        if isinstance(found := estimator.value(syntax), Bounded):
            return Estimate(found.spread(frame.size))
    return None


def bounded(value: Operand) -> Bounded:
    if isinstance(value, Bounded):
        return value
    if (rationals := as_rationals(value)) is not None:
        top = Bounded.of_integers(rationals.top)
        is_whole = isinstance(rationals.bottom, int) and rationals.bottom == 1
        return top if is_whole else top / Bounded.of_integers(rationals.bottom)
    table = as_categorical(value, 1)
    numbers = [number for number in table.values if isinstance(number, NUMBERS)]
    decimals = [number for number in numbers if isinstance(number, Decimal)]
    if len(numbers) < len(table.values) or not all(
        type(each) is Inexact and abs(each.adjusted()) < 999 for each in decimals
    ):
        raise Unsuited
    tops, bottoms = zip(*(number.as_integer_ratio() for number in numbers), strict=True)
    errors = [relative_error(number) if type(number) is Inexact and number else 0.0 for number in numbers]
    return (
        Bounded.of_integers(tops) / Bounded.of_integers(bottoms) * Bounded.of(np.ones(len(tops)), 0.0, np.array(errors))
    )[table.codes]


class _Estimator(NamedTuple):
    frame: Frame
    rest: Bounded | None
    depth: int  # of calls

    def value(self, expression: tree.Expression) -> Operand:
        if not (is_costly(expression := tree.ungrouped(expression), self.frame) or self._reads_rest(expression)):
            return plain_value(expression, self.frame)
        match expression:
            case tree.Word(text="rest") if self.rest is not None:
                return self.rest
            case tree.Unary(operator="+" | "-"):
                return _calculated(expression.operator, 0, self.value(expression.operand))
            case tree.Operation(operators=signs) if set(signs) <= {*_SIGNS, "^"}:
                found = self.value(expression.operands[0])
                for sign, operand in zip(signs, expression.operands[1:], strict=True):
                    found = _calculated(sign, found, self.value(operand))
                return found
            case tree.Conditional():
                found = Bounded.empty(self.frame.size)
                for rows, _, case in cases(expression, self.frame):
                    found[slice(None) if rows is None else rows] = bounded(self._on(rows).value(case))
                return found
            case tree.Access(bracket="(", subject=tree.Name(text=name), arguments=arguments):
                if is_built_in(name, self.frame):
                    if COSTLY.get(name) == len(arguments) or (name in ("min", "max") and len(arguments) > 1):
                        return _called(name, [self.value(argument) for argument in arguments], self.frame.size)
                elif self.depth < DEEPEST_CALL and isinstance(function := named(name, self.frame), Function):
                    body, inner = body_of(function, [self._exact(argument) for argument in arguments], self.frame)
                    return _Estimator(inner, None, self.depth + 1).value(body)
        return self._exact(expression)

    def terms(self, syntax: tree.Expression, branch: tree.Branch, origins: Ints) -> Terms | None:
        """If the branch's loops run through the counts of one distribution in each situation."""
        match syntax:
            case tree.Access(
                bracket="(", subject=tree.Name(text="binomial" | "poisson" as name), arguments=(count, *others)
            ):
                turning = {loop.name.text for loop in branch.loops}
                names = {
                    node.text for other in others for node in tree.descendants(other) if isinstance(node, tree.Name)
                }
                if not is_built_in(name, self.frame) or len(others) + 1 != COSTLY[name] or names & turning:
                    return None
                numbers, opens = (
                    _integers(self._exact(count), len(origins)),
                    np.append(True, origins[1:] != origins[:-1]),
                )
                if not (opens[1:] | (numbers[1:] > numbers[:-1])).all():
                    return None
                firsts = np.flatnonzero(opens)
                parameters = list(map(self._on(firsts).value, others))
                return Terms(_distributions(parameters, len(firsts)), numbers, np.cumsum(opens) - 1, firsts)
        return None

    def _on(self, rows: Ints | None) -> "_Estimator":
        if rows is None:
            return self
        return _Estimator(self.frame.subset(rows), None if self.rest is None else self.rest[rows], self.depth)

    def _exact(self, expression: tree.Expression) -> Value:
        if self._reads_rest(expression):
            raise Unsuited
        return plain_value(expression, self.frame)

    def _reads_rest(self, expression: tree.Expression) -> bool:
        words = (node.text for node in tree.descendants(expression) if isinstance(node, tree.Word))
        return self.rest is not None and "rest" in words


def _calculated(sign: str, first: Operand, second: Operand) -> Operand:
    if not isinstance(first, Bounded) and not isinstance(second, Bounded):
        is_small = type(second) is int and 0 <= second <= SMALL_POWER
        if sign != "^" or is_small or not (varies(first) or varies(second)):
            return arithmetic(sign, first, second)
    if sign != "^":
        return _SIGNS[sign](bounded(first), bounded(second))
    if type(second) is int and 0 < second <= LARGEST_PRODUCT:
        found = base = bounded(first)
        for bit in bin(second)[3:]:
            found = found * found * base if bit == "1" else found * found
        return found
    return _for_each_value(operator.pow, first, second)


def _called(name: str, arguments: list[Operand], size: int) -> Operand:
    exact = [argument for argument in arguments if not isinstance(argument, Bounded)]
    if len(exact) == len(arguments) and (name not in COSTLY or not any(map(varies, exact))):
        return BUILT_IN[name](*exact)
    match name, arguments:
        case "exp" | "log", [number]:
            return _for_each_value(getattr(Bounded, name), number)
        case "sqrt", [number]:
            return _for_each_value(operator.pow, number, Bounded.of(0.5))
        case "choose", [n, k]:
            return counts.choose(_integers(n, size, least=0), _integers(k, size))
        case "binomial" | "poisson", [count, *parameters]:
            count_of = size if any(isinstance(each, Bounded) or varies(each) for each in parameters) else 1
            return _distributions(parameters, count_of).probabilities(
                _integers(count, size), np.arange(size) % count_of
            )
    return reduce(lambda a, b: _extreme(a, b, name == "max"), map(bounded, arguments))


def _extreme(first: Bounded, second: Bounded, larger: bool) -> Bounded:
    gap = first - second
    return first.where(gap.is_positive == larger, second).unless(~(gap.is_positive | (-gap).is_positive | gap.is_zero))


def _distributions(parameters: list[Operand], size: int) -> Counts:
    if len(parameters) == 1:
        return Counts.poisson(bounded(parameters[0]).spread(size))
    tries, chance = parameters
    return Counts.binomial(_integers(tries, size, least=0), bounded(chance), bounded(_calculated("-", 1, chance)))


def _integers(value: Operand, size: int, least: int = -(2**61)) -> Ints:
    if type(value) is int:
        value = Rationals.of([value])
    found = value.integers() if type(value) is Rationals else None
    if found is None or found.min() < least or found.max() > 2**61:
        raise Unsuited
    return np.broadcast_to(found, size)


def _for_each_value(function: Callable[..., Bounded], *operands: Operand) -> Bounded:
    """A counter has few values, however many states there are, and each is worked out once."""
    varying = [each for each in operands if (len(each) > 1 if isinstance(each, Bounded) else is_vector(each))]
    only = varying[0] if len(varying) == 1 else None
    is_counter = type(only) is Rationals and isinstance(only.bottom, int) and only.top.dtype != object
    if (
        not isinstance(only, Rationals)
        or not is_counter
        or 2 * (int(only.top.max()) - int(only.top.min())) >= len(only)
    ):
        return function(*map(bounded, operands))
    tops, places = renumbered(only.top)
    return function(*(bounded(Rationals(tops, only.bottom) if each is only else each) for each in operands))[places]
