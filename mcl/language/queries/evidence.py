"""Findings as they are written. They name nodes and states by their text, and belong to no model yet."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mcl.core.labels import label_of
from mcl.errors import MclError, Span, did_you_mean, listing
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Env
from mcl.language.expressions.evaluator import plain_value
from mcl.language.values.result_values import plain
from mcl.language.values.types import MISSING, NUMBERS, Missing, Opaque, Range, Set, Value, described
from mcl.syntax import tree


class Mention(NamedTuple):
    """A node or a state, by its text. A bare word that is a constant too keeps both readings for now."""

    text: str
    span: Span | None
    constant: Value | Missing = MISSING


class Condition(NamedTuple):
    """`{A == yes or B == yes}`. Its names can be told apart only in a network, so it keeps what it could see."""

    syntax: tree.Expression
    written_in: Frame

    def frame_for(self, env: Env) -> Frame:
        """Where to evaluate it for a query, whose overrides reach it as they reach a function."""
        own = self.written_in.env
        return self.written_in.under(env.within(own.scope, {**own.overrides, **env.overrides}))


class Claim(NamedTuple):
    """One finding as it was written, before it is matched to a network."""

    node: Mention
    relation: str  # "=", "!=", "~" or "do"; empty for a condition, which has no one node
    states: tuple[Mention, ...]
    weights: tuple[Value, ...] | None = None  # of a likelihood; with no states, one for each in order
    span: Span | None = None
    observation: tuple[str, str] | None = None  # the node and the state, where a map gives just those two names
    condition: Condition | None = None

    def __str__(self) -> str:
        if self.span:
            return self.span.text
        states = ", ".join(state.text for state in self.states)
        return self.node.text + self.relation + (states if len(self.states) == 1 else "{" + states + "}")


class Evidence(Opaque):
    """The value of an `evidence` declaration."""

    noun = "evidence"

    def __init__(self, claims: Sequence[Claim]) -> None:
        self.claims = tuple(claims)

    def __str__(self) -> str:
        return ", ".join(map(str, self.claims))


def mention(syntax: tree.Expression, frame: Frame) -> Mention:
    if not isinstance(syntax, tree.Name):
        return _of_value(plain_value(syntax, frame), syntax.span)
    if (local := frame.local(syntax.constant)) is not MISSING:
        return _of_value(plain(local), syntax.span)
    return Mention(syntax.text, syntax.span, frame.env.get(syntax.text) if frame.env.has(syntax.constant) else MISSING)


def _of_value(value: Value, span: Span | None) -> Mention:
    if isinstance(value, Range | Set | list | dict):
        return Mention("", span, value)
    if not isinstance(value, (*NUMBERS, str)):
        raise MclError(f"expected the name of a node or a state, but this is {described(value)}", span=span)
    return Mention(label_of(value), span)


def claims_of(findings: Sequence[tree.Finding], frame: Frame) -> list[Claim]:
    claims: list[Claim] = []
    for finding in findings:
        if finding.value is None:
            claims += named_evidence(finding.subject, frame)
            continue
        node, value, weights = mention(finding.subject, frame), finding.value, None
        if finding.relation != "~":
            listed = value.items if isinstance(value, tree.Collection) and value.bracket == "{" else (value,)
            states = tuple(mention(part, frame) for part in listed)
        elif isinstance(value, tree.Map):
            states = tuple(mention(key, frame) for key in value.keys)
            weights = tuple(plain_value(part, frame) for part in value.values)
        elif isinstance(given := plain_value(value, frame), dict | list):
            states = tuple(_of_value(key, value.span) for key in given) if isinstance(given, dict) else ()
            weights = tuple(map(plain, given.values() if isinstance(given, dict) else given))
        else:
            raise MclError("a likelihood gives a weight to each state", "write X ~ {yes: 0.9, no: 0.2}", value.span)
        claims.append(Claim(node, finding.relation or "=", states, weights, finding.span))
    return claims


def is_condition(syntax: tree.Expression) -> bool:
    """Whether a finding with no relation is `{…}` or `not {…}`."""
    while isinstance(syntax := tree.ungrouped(syntax), tree.Unary) and syntax.operator == "not":
        syntax = syntax.operand
    return isinstance(syntax, tree.Collection) and syntax.bracket == "{" and bool(syntax.items)


def named_evidence(syntax: tree.Expression, frame: Frame) -> Sequence[Claim]:
    """Declared evidence, a condition, or a map from node to a state, a set of states or a likelihood."""
    name = syntax.text if isinstance(syntax, tree.Name) else None
    if name is None and is_condition(syntax):
        condition = Condition(syntax, frame)
        return [Claim(Mention("", syntax.span), "", (), span=syntax.span, condition=condition)]
    if name and frame.local(name) is MISSING and frame.env.get(name) is MISSING:
        raise undefined_evidence(name, frame.env).at(syntax.span)
    value = plain_value(tree.as_name(syntax), frame)
    if isinstance(value, Evidence):
        return value.claims
    if not isinstance(value, dict):
        raise MclError(
            f"expected findings, but this is {described(value)}", "a finding is written NODE=STATE", syntax.span
        )
    return [claim_from(node, known) for node, known in value.items()]


@lru_cache(4096)
def _observation(node: str, state: str) -> Claim:
    return Claim(Mention(node, None), "=", (Mention(state, None),), observation=(node, state))


def claim_from(node: Value, known: Value) -> Claim:
    if type(node) is type(known) is str:
        return _observation(node, known)
    if isinstance(known, dict):
        weights = tuple(map(plain, known.values()))
        return Claim(_of_value(node, None), "~", tuple(_of_value(key, None) for key in known), weights)
    return Claim(_of_value(node, None), "=", (_of_value(plain(known), None),))


def undefined_evidence(name: str, env: Env) -> MclError:
    known = [known for known, binding in env.scope.names.items() if binding.kind == "evidence"]
    form = f"a finding is written {name}=STATE, and a question about a chain has an arrow"
    return MclError(f"there is no evidence named {name}", did_you_mean(name, known) or form)


def not_a_node(name: str, title: str, nodes: Collection[str], span: Span | None) -> MclError:
    return MclError(
        f"{name} is not a node of {title}", did_you_mean(name, nodes) or f"its nodes are {listing(nodes)}", span
    )


def undefined_over_nodes(
    name: tree.Name, title: str, nodes: Mapping[str, Sequence[str] | None], beside: str | None, env: Env
) -> MclError:
    """For a word in an expression over nodes. `beside` is what it is compared with."""
    if beside and (states := nodes.get(beside)):
        return not_a_node_state(name.text, beside, states, name.span)
    close = did_you_mean(name.text, [*nodes, *env.scope.names, *(s for each in nodes.values() for s in each or ())])
    message = f"{name.text} is not a node of {title}, a state of one, or a constant"
    return MclError(message, close or f"its nodes are {listing(nodes)}", name.span)


def not_a_node_state(name: str, node: str, states: Sequence[str], span: Span | None) -> MclError:
    close = did_you_mean(name, states)
    way_out = f"{close + ' Its' if close else 'its'} states are {listing(states, 12)}"
    return MclError(f"{name} is not a state of {node}", way_out, span)
