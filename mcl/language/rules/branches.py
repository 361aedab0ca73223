"""One branch of a rule, in many situations at once: its probabilities and its targets."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from mcl.core.coding import Codes
from mcl.core.states import States
from mcl.errors import MclError, did_you_mean, listing
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Function
from mcl.language.environment.state_codes import encode, indices_of, positions_in
from mcl.language.expressions.calls import named
from mcl.language.expressions.evaluator import placed, plain_value
from mcl.language.expressions.lints import axis_named, values_text
from mcl.language.expressions.names import changes
from mcl.language.values import scalars
from mcl.language.values.operators import holds
from mcl.language.values.result_values import plain
from mcl.language.values.types import NUMBERS, Categorical, Range, Set, Truth, Value, described, rows_of, shown
from mcl.language.values.vectors import as_rationals, item, tabulated, varies, vector_of
from mcl.numerics.inexact import Number
from mcl.syntax import tree
from mcl.syntax.stray_text import find_decimal_comma

# The index of an entry of a whole row, or None for the branch's target; its probability; and where that is written.
RowEntry = tuple[int | None, Value, tree.Expression]
_ONE_AND_ROUNDING = 1 + Fraction(1, 10**9)  # of a probability that came from a result
SMALL_POWER = 3  # up to which a fraction's power is cheap
COSTLY = {"exp": 1, "log": 1, "sqrt": 1, "choose": 2, "poisson": 2, "binomial": 3}  # with their numbers of arguments


def is_costly(expression: tree.Syntax, frame: Frame, depth: int = 0) -> bool:
    """Whether it, or a function that it calls, may make long fractions or irrational numbers."""
    for node in tree.descendants(expression):
        match node:
            case tree.Operation(operators=("^",), operands=(_, power)):
                if not (isinstance(power, tree.Number) and power.value in range(SMALL_POWER + 1)):
                    return True
            case tree.Access(bracket="(", subject=tree.Name(text=name)):
                function = named(name, frame) if depth < 3 else None
                if name in COSTLY or (
                    isinstance(function, Function) and is_costly(function.syntax.value, frame, depth + 1)
                ):
                    return True
    return False


def row_in(target: tree.Expression, frame: Frame) -> list[Value] | None:
    """The list of probabilities that stands in place of a target, if one does."""
    assert frame.model
    # The usual targets would be costly to evaluate twice.
    match tree.ungrouped(target):
        case tree.Update() | tree.Number() | tree.Collection(bracket="("):
            return None
        case tree.Name(text=name) if name in frame.model:
            return None
    row = plain_value(target, frame)
    if type(row) is Categorical and isinstance(item(row, 0), list):
        return _columns(tabulated(row), target)
    return row if isinstance(row, list) else None


def _columns(rows: Categorical, target: tree.Expression) -> list[Value]:
    """A row that differs between situations, as in `x -> table[x]`, turned into one list of vectors."""
    if not (lists := rows_of(list(rows.values))) or len(set(map(len, lists))) > 1:
        raise MclError("these rows of probabilities are not all lists of one length", span=target.span)
    return [vector_of(list(map(plain, column)), rows.codes) for column in zip(*lists, strict=True)]


def entries_of_row(row: list[Value], branch: tree.Branch, frame: Frame, outcomes: States) -> Iterator[RowEntry]:
    assert frame.model
    if len(row) != len(outcomes):
        message = f"this row has {len(row)} entries, but {frame.model.title} has {len(outcomes)} states"
        raise find_decimal_comma(branch.span) or MclError(message, f"they are {listing(outcomes)}", branch.span)
    target = tree.ungrouped(branch.target)
    written = target.items if isinstance(target, tree.Collection) else [target] * len(row)
    for index, (entry, syntax) in enumerate(zip(row, written, strict=True)):
        try:
            probability = plain(entry)
        except MclError as fault:
            raise fault.at(syntax.span) from None
        yield index, probability, syntax


def is_positive(probability: Value, syntax: tree.Expression, frame: Frame) -> Truth:
    """Where a probability is above 0, once it is known to lie between 0 and 1."""
    if (
        type(probability) is int or type(probability) is Fraction
    ) and 0 <= probability.numerator <= probability.denominator:
        return probability.numerator > 0
    try:
        if not varies(probability) and not isinstance(probability, NUMBERS):
            raise MclError(f"a probability is a number, but this is {described(probability)}")
        most = _ONE_AND_ROUNDING if as_rationals(probability) is None else 1
        wrong = holds("<", probability, 0) | holds(">", probability, most)
    except MclError as fault:
        raise placed(fault, syntax, frame) from None
    if wrong is not False and np.any(wrong):
        row = int(np.argmax(wrong))
        raise _not_a_probability(scalars.number(item(probability, row)), frame.describe(row), syntax)
    return holds(">", probability, 0)


def _not_a_probability(value: Number, where: str, syntax: tree.Expression) -> MclError:
    if isinstance(syntax, tree.Word):
        others = f"the other probabilities total {shown(scalars.subtract(1, value))}"
        return MclError(f"rest would be {shown(value)} {where}".rstrip(), others, syntax.span)
    message = f"the probability {where}".rstrip() + f" is {shown(value)}, which is not between 0 and 1"
    may_be_percent = isinstance(syntax, tree.Number) and value <= 100
    return MclError(message, f"for a percentage, write {shown(value)}%" if may_be_percent else None, syntax.span)


def target_codes(target: tree.Expression, frame: Frame, outcomes: States) -> Codes:
    """The code of each row's outcome; -1 where it is outside the product of the variables."""
    moves = _moves(tree.ungrouped(target), frame)
    if moves is None:
        return encode(plain_value(target, frame), outcomes)
    steps = [
        (axis, frame.position(axis), positions_in(outcomes.variables[axis], plain_value(to, frame)))
        for axis, to in moves
    ]
    return outcomes.coding.moved(frame.codes(), steps)


def target_indices(target: tree.Expression, frame: Frame, outcomes: States) -> Codes:
    """The index of each row's outcome, which must be one of the states."""
    indices = indices_of(target_codes(target, frame, outcomes), outcomes)
    if (indices if isinstance(indices, int) else indices.min()) < 0:
        raise _outside(target, int(np.argmin(indices)), frame, outcomes)
    return indices


def _moves(target: tree.Expression, frame: Frame) -> list[tuple[int, tree.Expression]] | None:
    """The variables of a chain that a target changes, so that the others need not be read at all."""
    assert frame.model
    if frame.model.outcomes is not None:
        return None
    if isinstance(target, tree.Update):
        return changes(target, frame)
    count = len(frame.model.states.variables)
    if isinstance(target, tree.Collection) and target.bracket == "(" and len(target.items) == count:
        return [(axis, part) for axis, part in enumerate(target.items) if axis_named(part, frame) != axis]
    return None


def _outside(target: tree.Expression, row: int, frame: Frame, outcomes: States) -> MclError:
    assert frame.model
    state, where, variables = item(plain_value(target, frame), row), frame.describe(row), outcomes.variables
    text = shown(state) if isinstance(state, (*NUMBERS, str, tuple)) else described(state)
    message = f"the target is {text}, which is not a state of {frame.model.title}"
    if isinstance(state, list | dict | Set | Range):
        way_out = 'write "TARGET: PROBABILITY" for each target, or one list of probabilities alone'
    elif isinstance(state, str) or frame.model.outcomes is not None:
        way_out = did_you_mean(shown(state), outcomes) or f"its states are {values_text(variables[0].values)}"
    elif len(variables) > 1 and not (isinstance(state, tuple) and len(state) == len(variables)):
        form = ", ".join(variable.name or "_" for variable in variables)
        way_out = f"write all of ({form}), or ({variables[0].name} = …) to change one"
    else:
        way_out = 'guard the branch with "when", clip it with min or max, or make that state absorbing'
    return MclError(f"{where}, {message}" if where else message, way_out, target.span)
