"""What a query names, which decides the model that it goes to."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from mcl.errors import MclError
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Env
from mcl.language.environment.symbols import Symbols
from mcl.language.expressions.evaluator import plain_value
from mcl.language.expressions.names import CONSTANTS
from mcl.language.queries.evidence import claims_of, is_condition, mention
from mcl.language.queries.specs import AnySpec
from mcl.language.values.types import MISSING, NUMBERS, Range, Set, Value
from mcl.language.vocabulary import Operand
from mcl.syntax import tree


class Mentions(NamedTuple):
    """The names in a query that could show which model it means."""

    names: set[str]  # words that may be states, variables, labels or rewards
    states: list[Value]  # the values of the places that take states
    nodes: set[str]
    undeclared: set[str]  # the words of an expression over nodes that have no meaning unless a model gives them one

    def found_in(self, symbols: Symbols) -> list[bool]:
        """For each mention, whether a model has it."""
        return [
            *map(symbols.has_name, self.names),
            *map(symbols.has_state, self.states),
            *map(symbols.has_node, self.nodes),
        ]


def operands(query: tree.Query, spec: AnySpec) -> Iterator[tuple[tree.Expression | tree.Finding, Operand]]:
    """Each thing that is written in a query, and what the spec takes it for."""
    for subject in (*query.subjects, *query.findings):
        yield subject, spec.subject
    for clause in query.clauses:
        if known := spec.clauses.get(clause.word):
            for written in [clause.value] if clause.value else clause.findings:
                yield written, known.takes


def mentions_of(query: tree.Query, spec: AnySpec, frame: Frame) -> Mentions:
    """An operand that cannot be evaluated yet is left out. Overrides of constants never move a query."""
    env = frame.env
    introduced = {name: value for name, value in env.overrides.items() if name not in env.scope.names}
    frame = frame.under(Env(env.scope, introduced, env.answerer))
    found = Mentions(set(), [], set(), set())
    for written, takes in operands(query, spec):
        if isinstance(written, tree.Finding) and not written.value and is_condition(written.subject):
            if takes is not Operand.FINDINGS:  # There, braces hold a set of nodes.
                continue
            found.nodes.update(_possible_nodes(written.subject, frame))
        elif isinstance(written, tree.Finding) or takes is Operand.NODES:
            found.nodes.update(_nodes_in(written, frame))
        elif takes is Operand.OVER_NODES:
            found.nodes.update(_possible_nodes(written, frame))
            found.undeclared.update(_undeclared(written, frame))
        elif takes in (Operand.STATES, Operand.PER_STATE):
            found.names.update(node.text for node in tree.descendants(written) if isinstance(node, tree.Name))
            found.states.extend(_states_written(written, frame) if takes is Operand.STATES else ())
    return found


def _nodes_in(written: tree.Expression | tree.Finding, frame: Frame) -> set[str]:
    words, in_conditions = [], set[str]()
    with suppress(MclError):
        words.append(mention(written.subject if isinstance(written, tree.Finding) else written, frame))
    if isinstance(written, tree.Finding):
        with suppress(MclError):
            for claim in claims_of([written], frame):
                if claim.condition:
                    in_conditions |= _possible_nodes(claim.condition.syntax, claim.condition.frame_for(frame.env))
                else:
                    words.append(claim.node)
    held = {word.constant for word in words if isinstance(word.constant, str)}
    return {word.text for word in words} | held | in_conditions


def _names_in(syntax: tree.Syntax, with_keys: bool) -> Iterator[tree.Name]:
    """Those that the expression itself reads: not a nested query's, a function's or a loop's own."""
    parts: Iterable[tree.Syntax] = tree.children(syntax)
    bound: list[str] = []
    match syntax:
        case tree.Name():
            yield syntax
        case tree.Query() | tree.Overridden():
            return
        case tree.Map(values=values):
            parts = values
        case tree.Comprehension(loops=loops):
            bound = [loop.name.text for loop in loops]
        case tree.Access(subject=subject, bracket="(", arguments=arguments):
            parts = arguments[::2] if tree.is_word(subject, "get") and not with_keys else arguments
        case tree.Access(subject=subject) if not with_keys:
            parts = [subject]
    yield from (name for part in parts for name in _names_in(part, with_keys) if name.text not in bound)


def _possible_nodes(syntax: tree.Expression, frame: Frame) -> set[str]:
    """The words of an expression, and the names that its constants hold."""
    words = set()
    for name in _names_in(syntax, with_keys=True):
        words.add(name.text)
        with suppress(MclError, UnansweredError):
            held = frame.local(name.constant)
            held = frame.env.get(name.text) if held is MISSING and frame.env.has(name.constant) else held
            parts = held.parts if isinstance(held, Set) else held if isinstance(held, list | dict) else [held]
            words.update(part for part in parts if isinstance(part, str))
    return words


def _undeclared(syntax: tree.Expression, frame: Frame) -> set[str]:
    """Quoted text and keys are left out, as they can stand for themselves."""
    bare = {name.text for name in _names_in(syntax, with_keys=False) if not name.quoted} - CONSTANTS.keys()
    return {word for word in bare if frame.local(word) is MISSING and not frame.env.has(word)}


def _states_written(syntax: tree.Expression, frame: Frame) -> list[Value]:
    match syntax := tree.ungrouped(syntax):
        case tree.Unary(operator="not"):
            return _states_written(syntax.operand, frame)
        case tree.Collection(bracket="{", items=parts) | tree.Map(keys=parts):
            return [state for part in parts for state in _states_written(part, frame)]
    if not any(isinstance(node, tree.Query) for node in tree.descendants(syntax)):
        with suppress(MclError):
            return _states_in(plain_value(syntax, frame))
    return []


def _states_in(value: Value) -> list[Value]:
    if isinstance(value, Range):
        return [value.first, value.first + (value.count - 1) * value.step]
    if isinstance(value, Set | dict):
        return [state for part in (value.parts if isinstance(value, Set) else value) for state in _states_in(part)]
    return [value] if isinstance(value, (*NUMBERS, str, tuple)) and not isinstance(value, bool) else []
