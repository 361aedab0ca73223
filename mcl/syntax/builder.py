"""One function per grammar rule, from the rule's tokens and nodes to a node of the tree."""

from __future__ import annotations

import builtins
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from mcl.errors import MclError, Span
from mcl.runtime.context import limits
from mcl.syntax import tree
from mcl.syntax.stray_text import decimal_comma, not_a_name
from mcl.syntax.tokens import Token, unquoted

Parts = list[Any]


class Fragment(NamedTuple):
    """Nodes that only travel to the rule above: a line of a block, or a list of branches or findings."""

    span: Span
    kind: str
    nodes: tuple[Any, ...]


def _span(parts: Parts) -> Span:
    first: Span = parts[0].span
    return first.through(parts[-1].span) if len(parts) > 1 else first


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple([part for part in parts if type(part) is not Token])


def _only(parts: Parts, kind: type) -> tuple[Any, ...]:
    return tuple([part for part in parts if isinstance(part, kind)])


def _after(parts: Parts, word: str) -> Any:
    return next((after for part, after in pairwise(parts) if type(part) is Token and part.text == word), None)


def _line(kind: str) -> Any:
    return staticmethod(lambda parts: Fragment(_span(parts), kind, _nodes(parts)))


class Builder:
    """Lark calls the method named after each rule as it reduces, so no depth of input can overflow the stack."""

    # ---- Expressions

    def number(self, parts: Parts) -> tree.Number:
        text, span = parts[0].text, parts[0].span
        if text.isdigit() and len(text) < 20:
            return tree.Number(span, int(text))
        from decimal import Decimal

        digits, _, exponent = text.lower().rstrip("%").partition("e")
        try:
            limits().check("digits", len(digits) + abs(float(exponent or 0)), "this number")
        except MclError as fault:
            raise fault.at(span) from None
        value = Fraction(Decimal(text.rstrip("%")))
        value = value / 100 if text.endswith("%") else value
        return tree.Number(span, value.numerator if value.denominator == 1 else value)

    def name(self, parts: Parts) -> tree.Name:
        kind, text, span, hides_keyword = parts[0]
        if kind == "STRING":
            text = unquoted(text)
            return tree.Name(span, text, quoted=True, is_text=text.isidentifier() and text != "_" and not hides_keyword)
        if kind == "NAME" and not text.isidentifier():
            raise not_a_name(parts[0])
        return tree.Name(span, text)

    node_name = name

    def wildcard(self, parts: Parts) -> tree.Word:
        return tree.Word(parts[0].span, parts[0].text)

    otherwise = wildcard

    def unary(self, parts: Parts) -> tree.Unary:
        return tree.Unary(_span(parts), parts[0].text, parts[1])

    def sum(self, parts: Parts) -> tree.Operation:
        operators: builtins.list[str] = []
        for before, part in pairwise(parts):
            if type(part) is Token:
                operators.append(f"{operators.pop()} {part.text}" if type(before) is Token else part.text)
        return tree.Operation(_span(parts), tuple(operators), _nodes(parts))

    product = power = comparison = conjunction = disjunction = sum

    def expression(self, parts: Parts) -> tree.Conditional:
        return tree.Conditional(_span(parts), tuple(parts[2::4]), tuple(parts[::4]))

    def range(self, parts: Parts) -> tree.Range:
        return tree.Range(_span(parts), parts[0], parts[2], _after(parts, "by"))

    def group(self, parts: Parts) -> tree.Collection:
        return tree.Collection(_span(parts), parts[0].text, _nodes(parts))

    def map(self, parts: Parts) -> tree.Map:
        keys, values = zip(*(pair.nodes for pair in _nodes(parts)), strict=True)
        return tree.Map(_span(parts), keys, values)

    def definition(self, parts: Parts) -> tree.Definition:
        return tree.Definition(_span(parts), parts[-3], parts[-2].text, parts[-1])

    loop = override = definition

    def update(self, parts: Parts) -> tree.Update:
        return tree.Update(_span(parts), _nodes(parts))

    def comprehension(self, parts: Parts) -> tree.Comprehension:
        return tree.Comprehension(_span(parts), parts[1], _only(parts, tree.Definition), _after(parts, "when"))

    def call(self, parts: Parts) -> tree.Access:
        return tree.Access(_span(parts), parts[0], parts[1].text, _nodes(parts[2:]))

    index = call

    def overridden(self, parts: Parts) -> tree.Overridden:
        value, overrides = parts[0], _nodes(parts[1:])
        if isinstance(value, tree.Overridden):
            return tree.Overridden(_span(parts), value.value, value.overrides + overrides)
        return tree.Overridden(_span(parts), value, overrides)

    # ---- Queries

    def option(self, parts: Parts) -> tree.Clause:
        return tree.Clause(_span(parts), parts[0].text + "=", parts[2])

    def clause(self, parts: Parts) -> tree.Clause:
        word = " ".join(token.text for token in _only(parts, Token))
        if word == "|":
            return tree.Clause(_span(parts), word, findings=parts[1].nodes)
        return tree.Clause(_span(parts), word, next(iter(_nodes(parts)), None))

    def finding(self, parts: Parts) -> tree.Finding:
        subject, *value = _nodes(parts)
        words = _only(parts, Token)
        return tree.Finding(_span(parts), subject, words[0].text if words else None, value[0] if value else None)

    def query(self, parts: Parts) -> tree.Query:
        clauses = _only(parts, tree.Clause)
        subjects = _nodes(parts[: len(parts) - len(clauses)])
        if subjects and isinstance(subjects[0], Fragment):
            return tree.Query(_span(parts), parts[0].text, (), subjects[0].nodes, clauses)
        if _after(parts, "->") and len(subjects) == 2:
            subjects, clauses = subjects[1:], (tree.Clause(subjects[0].span, "from", subjects[0]), *clauses)
        return tree.Query(_span(parts), parts[0].text, subjects, (), clauses)

    # ---- Models

    def branch(self, parts: Parts) -> tree.Branch:
        if len(parts) == 1:
            return tree.Branch(parts[0].span, parts[0], None, (), None, False)
        written = _after(parts, ":")
        probability = written and _with_rest(written)
        loops, condition = _only(parts, tree.Definition), _after(parts, "when")
        takes_rest = probability is not written and any(
            tree.is_word(node, "rest") for node in tree.descendants(probability) if isinstance(node, tree.Word)
        )
        return tree.Branch(_span(parts), parts[0], probability, loops, condition, takes_rest)

    def branches(self, parts: Parts) -> Fragment:
        branches = _nodes(parts)
        for before, after in pairwise(branches):
            touching = before.probability and before.probability.span.end + 1 == after.span.start
            if touching and not after.probability and before.span.text[-1:].isdigit() and after.span.text[:1].isdigit():
                raise decimal_comma(before.probability.span.through(after.target.span))
        return Fragment(_span(parts), "branches", branches)

    def rule(self, parts: Parts) -> tree.Rule:
        if len(parts) == 1:
            return tree.Rule(parts[0].span, None, None, None, parts[0].nodes)
        left, arrow, right = parts
        if isinstance(left, tree.Word):
            return tree.Rule(_span(parts), left, None, arrow.text, right.nodes)
        situation, *others = left.nodes
        if others or situation.probability or situation.loops:
            way_out = "write {a, b} for either of two states, or (a, b) for a tuple" if others else None
            raise MclError("the left side of a rule is one situation, with an optional when", way_out, left.span)
        return tree.Rule(_span(parts), situation.target, situation.condition, arrow.text, right.nodes)

    def states(self, parts: Parts) -> Fragment:
        where = _after(parts, "where")
        items = tuple(node for node in _nodes(parts) if node is not where)
        reachable = any(token.type == "REACHABLE" for token in _only(parts, Token))
        return Fragment(_span(parts), "states", (tree.States(_span(parts), items, where, reachable),))

    def block(self, parts: Parts) -> tree.Block:
        return _block(_span(parts), _only(parts, Fragment), _only(parts, tree.Rule))

    def load(self, parts: Parts) -> tree.Origin:
        options = _only(parts, tree.Clause)
        verb = parts[0].text if type(parts[0]) is Token else "matrix"
        return tree.Origin(_span(parts), verb, _nodes(parts[: len(parts) - len(options)]), options)

    fit = walk = matrix = load

    def chain(self, parts: Parts) -> tree.Chain:
        origin = _after(parts, "=")
        blocks = _only(parts, tree.Block)
        if origin and blocks and blocks[0].rules:
            raise MclError("this chain already has its transitions, so it takes no rules", span=blocks[0].rules[0].span)
        if origin and isinstance(origin.arguments[0], tree.Block):
            origin, blocks = replace(origin, arguments=()), origin.arguments + blocks
        if len(blocks) == 2:
            lines = [Fragment(node.span, kind, (node,)) for block in blocks for kind, node in _lines_of(block)]
            blocks = (_block(_span(builtins.list(blocks)), lines, blocks[0].rules),)
        return tree.Chain(_span(parts), parts[1], origin, blocks[0] if blocks else tree.Block(_span(parts)))

    def node(self, parts: Parts) -> tree.Node:
        name, *parents, block = _nodes(parts)
        return tree.Node(_span(parts), name, tuple(parents), block, is_noisy=parts[0].text == "noisy")

    def network(self, parts: Parts) -> tree.Network:
        origin = _after(parts, "=")
        if isinstance(origin, tree.Name):
            origin = tree.Origin(origin.span, "matrix", (origin,), ())
        return tree.Network(_span(parts), parts[1], origin, _only(parts, tree.Node))

    def evidence(self, parts: Parts) -> tree.Evidence:
        if isinstance(parts[3], Fragment):
            return tree.Evidence(_span(parts), parts[1], None, parts[3].nodes)
        return tree.Evidence(_span(parts), parts[1], parts[3], ())

    # ---- Statements

    def let(self, parts: Parts) -> tree.Let:
        _refuse_unclear_ending(parts[-1])
        return tree.Let(_span(parts), parts[1], _nodes(parts[2:-1]) if parts[2].text == "(" else None, parts[-1])

    function = let

    def show(self, parts: Parts) -> tree.Command:
        return tree.Command(parts[0].span, "show", parts[0])

    def plot(self, parts: Parts) -> tree.Command:
        value, options = parts[1], _only(parts, tree.Clause)
        if isinstance(value, tree.Query):  # A query takes every option after it, the plot's own among them.
            options += tuple(clause for clause in value.clauses if clause.word == "log=")
            value = replace(value, clauses=tuple(clause for clause in value.clauses if clause.word != "log="))
        return tree.Command(_span(parts), parts[0].text, value, _after(parts, "to"), options)

    assertion = save = include = plot

    def script(self, parts: Parts) -> tuple[tree.Statement, ...]:
        return _nodes(parts)

    pair, findings, start = _line("pair"), _line("findings"), _line("start")
    labels, rewards, absorbing = _line("labels"), _line("rewards"), _line("absorbing")


# These rules share their names with builtins, which a class body would then hide from its own annotations.
for _rule in ("tuple", "list", "set"):
    setattr(Builder, _rule, Builder.group)


def _lines_of(block: tree.Block) -> list[tuple[str, Any]]:
    single = [(kind, node) for kind in ("states", "start") if (node := getattr(block, kind))]
    return single + [(kind, node) for kind in ("labels", "rewards", "absorbing") for node in getattr(block, kind)]


def _block(span: Span, lines: tuple[Fragment, ...] | list[Fragment], rules: tuple[tree.Rule, ...]) -> tree.Block:
    found: dict[str, Any] = {}
    for line in lines:
        if line.kind not in ("states", "start"):
            found[line.kind] = found.get(line.kind, ()) + line.nodes
        elif found.setdefault(line.kind, line.nodes[0]) is not line.nodes[0]:
            raise MclError(f'a model has only one "{line.kind}" line', span=line.span)
    return tree.Block(span, rules=rules, **found)


def _with_rest(probability: tree.Expression) -> tree.Expression:
    """Read `rest` as the word wherever it stands for a number. The same node comes back if it stands nowhere."""
    match probability:
        case tree.Name(text="rest", quoted=False):
            return tree.Word(probability.span, "rest")
        case tree.Name(text="rest"):  # Here it takes quotes to name a constant.
            return tree.as_name(probability)
        case tree.Operation(operators=("+" | "-" | "*" | "/", *_), operands=parts):
            field = "operands"
        case tree.Conditional(values=parts):
            field = "values"
        case tree.Collection(bracket="(", items=parts):
            field = "items"
        case _:
            return probability
    read: dict[str, Any] = {field: tuple(map(_with_rest, parts))}
    return probability if read[field] == parts else replace(probability, **read)


def _refuse_unclear_ending(value: Any) -> None:
    """In `let r = prob a -> b in 3 * 100`, the 100 could multiply the steps or the answer."""
    overrides = value.overrides if isinstance(value, tree.Overridden) else ()
    if not isinstance(value.value if overrides else value, tree.Query):
        return
    for node in tree.descendants(value):
        if isinstance(node, tree.Operation) and node.span.end == value.span.end and node.operators[-1] in "+-*/":
            text = node.span.text
            is_fraction = text.count("/") == 1 and text.replace("/", "").replace(".", "").isdigit()
            if not (is_fraction and node.span.source.text[: node.span.start].rstrip().endswith("=")):
                ending = node.span.source.text[node.operands[-2].span.end : node.span.end]
                raise MclError(
                    f'it is unclear whether "{ending.strip()}" belongs to the query or applies to its answer',
                    f"add parentheses: ({text}) inside the query, or (…){ending} around it",
                    node.span,
                )
