"""Calls and indices."""

from collections.abc import Sequence

from mcl.core.labels import label_of
from mcl.core.results import Axis, Result
from mcl.errors import MclError
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Function
from mcl.language.expressions import evaluator
from mcl.language.expressions.names import require_arity, undefined_function
from mcl.language.values import scalars
from mcl.language.values.functions import BUILT_IN, entry, has_key
from mcl.language.values.result_values import contents, plain, result_from
from mcl.language.values.types import MISSING, NUMBERS, Missing, Range, Value, described, items_of, shown, simplest
from mcl.language.values.vectors import lift, varies, vector_of
from mcl.runtime.context import progress
from mcl.syntax import tree


def call(expression: tree.Access, frame: Frame) -> Value:
    subject, count = expression.subject, len(expression.arguments)
    if isinstance(subject, tree.Name):
        if is_built_in(name := subject.text, frame):
            require_arity(name, count)
            first, *others = expression.arguments
            arguments = [evaluator.evaluate(first, frame)]
            if name == "get":
                arguments.append(key_of(arguments[0], others.pop(0), frame))
            return BUILT_IN[name](*arguments, *(evaluator.evaluate(argument, frame) for argument in others))
        if (function := named(name, frame)) is MISSING:
            raise undefined_function(subject, frame)
    else:
        function = evaluator.evaluate(subject, frame)
    arguments = [evaluator.evaluate(argument, frame) for argument in expression.arguments]
    if isinstance(function, Result) and function.kind == "formula" and count == 1:
        return _formula_at(function, plain(arguments[0]))
    if not isinstance(function, Function):
        raise MclError(
            f"{described(function)} cannot be called with {count} argument{'s' * (count != 1)}",
            'to multiply, write "*"',
        )
    return evaluator.evaluate(*body_of(function, arguments, frame))


def named(name: str, frame: Frame) -> Value | Missing:
    """What the script itself has given this name, as far as a call can see."""
    return frame.env.get(name) if (local := frame.local(name)) is MISSING else local


def is_built_in(name: str, frame: Frame) -> bool:
    if name not in BUILT_IN:
        return False
    own = named(name, frame)
    return not isinstance(own, Function) and getattr(own, "kind", None) != "formula"


def body_of(function: Function, arguments: Sequence[Value], frame: Frame) -> tuple[tree.Expression, Frame]:
    """What a call evaluates, and where."""
    names, count = [parameter.text for parameter in function.syntax.parameters or ()], len(arguments)
    if len(names) != count:
        raise MclError(f"{function.syntax.name.text}({', '.join(names)}) takes {len(names)}, not {count}, arguments")
    progress("evaluating")
    assert not isinstance(function.syntax.value, tree.Origin)
    env = frame.env.within(function.scope, {**function.overrides, **frame.env.overrides})
    return function.syntax.value, frame.calling(env, dict(zip(names, arguments, strict=True)))


def _formula_at(formula: Result, steps: Value) -> Value:
    def at(step: Value) -> Value:
        if (n := scalars.integer(step)) < 0:
            raise MclError(f"a formula holds from step 0 on, not at {n}")
        return simplest(formula.value(n))

    if not isinstance(steps, list | Range):
        return lift(at, steps)
    each = items_of(steps)
    return result_from(vector_of([at(step) for step in each]), [Axis("step", "n", tuple(map(label_of, each)))])


def key_of(container: Value, expression: tree.Expression, frame: Frame) -> Value:
    """In `r[home]`, home is the result's own label before it is anything else."""
    if isinstance(expression, tree.Name) and isinstance(contents(container), Result | dict):
        model = frame.model if not frame.in_function else None
        is_variable = frame.local(expression.constant) is not MISSING or (model and expression.text in model.axes)
        if not is_variable:
            if not has_key(container, expression.text):
                return plain(evaluator.name_or_value(expression, frame, takes_result=True))
            other = frame.env.get(expression.text) if frame.env.has(expression.constant) else expression.text
            if isinstance(other, (*NUMBERS, str)) and label_of(other) != expression.text and has_key(container, other):
                raise MclError(
                    f"{expression.text} could be the label {expression.text} or the constant {shown(other)}",
                    "rename the constant",
                    expression.span,
                )
            return expression.text
    return evaluator.plain_value(expression, frame)


def index(expression: tree.Access, frame: Frame) -> Value:
    value = evaluator.evaluate(expression.subject, frame)
    if len(expression.arguments) > 1 and isinstance(value, Result | dict):
        whole = tuple(
            plain(evaluator.name_or_value(argument, frame, takes_result=True)) for argument in expression.arguments
        )
        if not varies(whole) and has_key(value, whole):
            return entry(value, whole)
    for argument in expression.arguments:
        key = key_of(value, argument, frame)
        if not varies(key) and isinstance(value, list | tuple):
            value = entry(value, key)
        elif varies(value) or varies(key):
            value = lift(lambda container, single: plain(entry(container, single)), value, key)
        else:
            value = entry(value, key)
    return value
