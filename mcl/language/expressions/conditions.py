"""Conditions. What they guard is evaluated only in the situations that pass."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mcl.core.results import Result
from mcl.errors import MclError
from mcl.language.environment.frames import Frame
from mcl.language.expressions import evaluator, sets
from mcl.language.expressions.lints import check_comparison
from mcl.language.expressions.names import label_named
from mcl.language.values.operators import arithmetic, compare, negation, truth
from mcl.language.values.types import Truth, Value
from mcl.language.values.vectors import merged
from mcl.numerics.arrays import Ints
from mcl.syntax import tree


def condition(expression: tree.Expression, frame: Frame) -> Truth:
    """True or false, or an array of those."""
    match expression := tree.ungrouped(expression):
        case tree.Name() if label := label_named(expression, frame):
            return label.holds(None, frame)
        case tree.Unary(operator="not"):
            return negation(condition(expression.operand, frame))
        case tree.Operation(operators=("and" | "or" as word, *_)):
            settled = word == "or"
            so_far = condition(expression.operands[0], frame)
            for operand in expression.operands[1:]:
                so_far = _unless(so_far, settled, operand, frame, partial(condition, operand))
            return so_far
        case tree.Collection(bracket="{") if frame.model and not frame.in_function:
            return sets.matches(None, expression, frame)
    return evaluator.checked(truth, expression, frame)


def _unless(
    so_far: Truth, settled: bool, syntax: tree.Expression, frame: Frame, test: Callable[[Frame], Truth]
) -> Truth:
    """Keep the rows that are settled, and let the test decide the others."""
    if isinstance(so_far, bool):
        return so_far if so_far == settled else test(frame)
    if _cannot_fail(syntax):
        try:
            return so_far | test(frame) if settled else so_far & test(frame)  # cheaper than picking rows
        except MclError:
            pass
    rows = np.flatnonzero(so_far != settled)
    answer = so_far.copy()
    if len(rows):
        answer[rows] = test(frame.subset(rows))
    return answer


def _cannot_fail(expression: tree.Expression) -> bool:
    """Whether an expression is too simple for a guard to matter, given numbers."""
    if isinstance(expression := tree.ungrouped(expression), tree.Operation):
        return {"/", "//", "mod", "^"}.isdisjoint(expression.operators) and all(map(_cannot_fail, expression.operands))
    return isinstance(expression, tree.Name | tree.Number)


def comparison(expression: tree.Operation, frame: Frame) -> Value:
    def link(sign: str, left: tree.Expression, right: tree.Expression, inner: Frame) -> Value:
        if inner.model:
            check_comparison(sign, left, right, inner)
        if sign.endswith("in"):
            found = sets.matches(evaluator.plain_value(left, inner), right, inner)
            return found if sign == "in" else negation(found)
        return compare(sign, evaluator.evaluate(left, inner), evaluator.evaluate(right, inner))

    def link_holds(parts: tuple[str, tree.Expression, tree.Expression], inner: Frame) -> Truth:
        return truth(link(*parts, inner))

    links = list(zip(expression.operators, expression.operands, expression.operands[1:], strict=False))
    so_far = link(*links[0], frame)
    for parts in links[1:]:
        if isinstance(so_far, Result):
            so_far = compare("==", arithmetic("*", so_far, link(*parts, frame)), 1)
        else:
            so_far = _unless(truth(so_far), False, expression, frame, partial(link_holds, parts))
    return so_far


def passing(test: tree.Expression | None, frame: Frame) -> Ints | None:
    """The rows in which a condition holds; None for all of them."""
    return None if test is None else rows_where(condition(test, frame))


def rows_where(holds: Truth) -> Ints | None:
    if holds is True or (holds is not False and holds.all()):
        return None
    return np.flatnonzero(holds)


def cases(expression: tree.Conditional, frame: Frame) -> Iterator[tuple[Ints | None, Frame, tree.Expression]]:
    """Each value that some situations take: their rows (None: all of them), a frame of just those, and its syntax."""
    inner, rows = frame, None
    for test, value in zip((*expression.conditions, None), expression.values, strict=True):
        if (taken := passing(test, inner)) is None:
            yield rows, inner, value
            return
        if len(taken):
            rows = np.arange(frame.size) if rows is None else rows
            yield rows[taken], inner.subset(taken), value
            rows = np.delete(rows, taken)
            inner = frame.subset(rows)


def conditional(expression: tree.Conditional, frame: Frame) -> Value:
    parts: list[tuple[Ints, Value]] = []
    for rows, inner, value in cases(expression, frame):
        if rows is None:
            return evaluator.evaluate(value, inner)
        parts.append((rows, evaluator.plain_value(value, inner)))
    return merged(frame.size, parts)
