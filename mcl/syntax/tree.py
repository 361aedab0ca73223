"""The syntax tree. Every node has the span of its text, and is equal only to itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, TypeAlias, TypeVar, dataclass_transform

from mcl.errors import Span

Class = TypeVar("Class")


@dataclass_transform(frozen_default=True, eq_default=False)
def _node(cls: type[Class]) -> type[Class]:
    """Only mypy keeps a node frozen. Doing so at run time would slow both start-up and parsing."""
    return dataclass(eq=False, repr=False)(cls)


@_node
class Syntax:
    """Any node."""

    span: Span


# ---- Expressions


@_node
class Number(Syntax):
    """`0.25`"""

    value: int | Fraction


@_node
class Name(Syntax):
    """`sun`, `"<5"`"""

    text: str
    quoted: bool = False
    is_text: bool = False  # in quotes that it does not need, which keep a constant from taking its place

    @property
    def constant(self) -> str:
        """The name to look for among constants, parameters and loop variables. No script can declare a line end."""
        return "\n" if self.is_text else self.text


@_node
class Word(Syntax):
    """The wildcard `*`, `rest` as a probability, or `else` as a left side."""

    text: str


@_node
class Unary(Syntax):
    """`-x`, `not x`"""

    operator: str
    operand: Expression


@_node
class Operation(Syntax):
    """Operators of one precedence between operands: `a + b - c`, `0 < x < n`, `a and b`. Flat, however long."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]


@_node
class Conditional(Syntax):
    """`a if c else b`, with one more value than conditions."""

    conditions: tuple[Expression, ...]
    values: tuple[Expression, ...]


@_node
class Range(Syntax):
    """`0..1 by 0.1`"""

    first: Expression
    last: Expression
    step: Expression | None


@_node
class Collection(Syntax):
    """A tuple, a list or a set, told apart by the opening bracket. One item in parentheses is just that item."""

    bracket: str
    items: tuple[Expression, ...]


@_node
class Map(Syntax):
    """`{1: 38, 4: 14}`"""

    keys: tuple[Expression, ...]
    values: tuple[Expression, ...]


@_node
class Definition(Syntax):
    """A name, a word and a value: `x = 1` or `x in 1..6`, as in a label, an option, a loop or an override."""

    name: Name
    word: str
    value: Expression


@_node
class Update(Syntax):
    """`(b = b - 1)`"""

    changes: tuple[Definition, ...]


@_node
class Comprehension(Syntax):
    """`[e for d in r when c]`"""

    item: Expression
    loops: tuple[Definition, ...]
    condition: Expression | None


@_node
class Access(Syntax):
    """A call `f(x)` or an index `v[i]`, told apart by the opening bracket."""

    subject: Expression
    bracket: str
    arguments: tuple[Expression, ...]


@_node
class Overridden(Syntax):
    """`VALUE with p = 1/2`"""

    value: Expression
    overrides: tuple[Definition, ...]


@_node
class Finding(Syntax):
    """`X=a`, `X != a`, `X ~ {…}`, `do X=a`; or named evidence, which has no relation."""

    subject: Expression
    relation: str | None
    value: Expression | None


@_node
class Clause(Syntax):
    """`in 14`, `exact`, `| e`; or an option, whose word ends in `=`."""

    word: str
    value: Expression | None = None
    findings: tuple[Finding, ...] = ()


@_node
class Query(Syntax):
    """Any question. The subjects of an arrow are its target alone; its start is a `from` clause."""

    verb: str
    subjects: tuple[Expression, ...]
    findings: tuple[Finding, ...]
    clauses: tuple[Clause, ...]

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of its clauses."""
        return frozenset(clause.word for clause in self.clauses)


Expression: TypeAlias = (
    Number | Name | Word | Unary | Operation | Conditional | Range | Collection | Map | Update | Comprehension | Access
) | (Overridden | Query)


# ---- Models


@_node
class Branch(Syntax):
    """`TARGET: PROBABILITY for d in r when c`"""

    target: Expression
    probability: Expression | None
    loops: tuple[Definition, ...]
    condition: Expression | None
    takes_rest: bool


@_node
class Rule(Syntax):
    """`SITUATION when c -> BRANCH, …`. A root node's rule has no situation and no arrow."""

    situation: Expression | None
    condition: Expression | None
    arrow: str | None
    branches: tuple[Branch, ...]


@_node
class States(Syntax):
    """`states … where c reachable`"""

    items: tuple[Expression, ...]
    where: Expression | None
    reachable: bool


@_node
class Block(Syntax):
    """The lines between a model's braces, sorted by kind."""

    states: States | None = None
    start: Expression | None = None
    labels: tuple[Definition, ...] = ()
    rewards: tuple[Definition, ...] = ()
    absorbing: tuple[Expression, ...] = ()
    rules: tuple[Rule, ...] = ()


@_node
class Origin(Syntax):
    """Where a value comes from: `load`, `fit`, `walk` or `matrix`, with its arguments and options."""

    verb: str
    arguments: tuple[Expression, ...]
    options: tuple[Clause, ...]


# ---- Statements


@_node
class Declaration(Syntax):
    """Any statement that gives a name."""

    name: Name

    @property
    def binds(self) -> str:
        """The name that later statements use for it."""
        return self.name.text


@_node
class ModelDeclaration(Declaration):
    kind: ClassVar[str]  # the key in the registry of the kind that builds it


@_node
class Let(Declaration):
    """A constant; or a function, which has parameters."""

    parameters: tuple[Name, ...] | None
    value: Expression | Origin


@_node
class Chain(ModelDeclaration):
    """`chain NAME [= ORIGIN] { … }`. The links of a `walk` block are the block's rules."""

    kind = "chain"
    origin: Origin | None
    block: Block


@_node
class Node(ModelDeclaration):
    """`[noisy] node NAME | PARENTS { … }`. Outside a network's block, it adds to the network `main`."""

    kind = "network"
    parents: tuple[Name, ...]
    block: Block
    is_noisy: bool

    @property
    def binds(self) -> str:
        return "main"


@_node
class Network(ModelDeclaration):
    """`network NAME { NODES }` or `network NAME = ORIGIN`"""

    kind = "network"
    origin: Origin | None
    nodes: tuple[Node, ...]


@_node
class Evidence(Declaration):
    """`evidence NAME = FINDINGS` or `= load FILE`"""

    origin: Origin | None
    findings: tuple[Finding, ...]


@_node
class Command(Syntax):
    """`show` (a bare value), `assert`, `plot`, `save` or `include`."""

    verb: str
    value: Expression
    file: Name | None = None
    options: tuple[Clause, ...] = ()


Statement: TypeAlias = Let | Evidence | ModelDeclaration | Command


def children(node: Syntax) -> Iterator[Syntax]:
    for part in vars(node).values():
        if isinstance(part, Syntax):
            yield part
        elif type(part) is tuple and part and isinstance(part[0], Syntax):
            yield from part


def subexpressions(node: Syntax) -> list[Expression]:
    return [child for child in children(node) if isinstance(child, Expression)]


def descendants(root: Syntax) -> Iterator[Syntax]:
    """A node and all the nodes under it, in no particular order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(children(node))


def ungrouped(expression: Expression) -> Expression:
    """An expression without the parentheses around it."""
    while isinstance(expression, Collection) and expression.bracket == "(" and len(expression.items) == 1:
        expression = expression.items[0]
    return expression


def is_word(expression: Expression, word: str) -> bool:
    """Whether this is the given word, unquoted."""
    bare = isinstance(expression, Word) or (isinstance(expression, Name) and not expression.quoted)
    return bare and expression.span.text == word


def as_name(expression: Expression) -> Expression:
    """For a place where text would make no sense, or where a bare word has another meaning: quotes give the name."""
    return replace(expression, is_text=False) if isinstance(expression, Name) and expression.is_text else expression
