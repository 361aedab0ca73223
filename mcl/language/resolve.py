"""The resolver: for every name in a statement, what may stand there. It answers no query and builds no model.

Unlike a run, it also reads what is never evaluated: the body of a function, or a rule that waits for an answer.
`--check` asks it which names are unknown, and completion asks it about the name under the cursor.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import NamedTuple

from mcl.errors import MclError
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Env
from mcl.language.environment.symbols import Symbols
from mcl.language.expressions.names import CONSTANTS, require_arity, undefined, undefined_function
from mcl.language.expressions.options import clauses_by_word
from mcl.language.queries.evidence import (
    is_condition,
    not_a_node,
    not_a_node_state,
    undefined_evidence,
    undefined_over_nodes,
)
from mcl.language.queries.routing import Route, fitting_specs, possible_routes
from mcl.language.queries.specs import Kinds, Part
from mcl.language.values.types import MISSING
from mcl.language.vocabulary import COLUMN_OPTIONS, EVIDENCE_OPTIONS, FUNCTIONS, PLOT_OPTIONS, ClauseSpec, Operand
from mcl.syntax import tree

_START_WORDS = ("_", "uniform", "stationary")
_SEES_MODEL = (Operand.STATES, Operand.MEMBER, Operand.PER_STATE, Operand.RULE)


class Place(NamedTuple):
    """Where a name is written, as far as that decides what it can be."""

    takes: Operand = Operand.VALUE
    models: tuple[Symbols, ...] = ()  # those whose names it may be, the latest first
    local_names: frozenset[str] = frozenset()  # parameters, loop variables and overrides
    in_function: bool = False
    is_lenient: bool = False  # any word is right here, because it can stand for itself or for something still to come
    node: str = ""  # of a node's state, or of what is compared with a node
    query: tree.Query | None = None
    clauses: Mapping[str, ClauseSpec] = MappingProxyType({})  # of a clause: those that could stand in its place

    def taking(self, takes: Operand, is_lenient: bool = False) -> "Place":
        return self._replace(takes=takes, is_lenient=is_lenient)

    def with_locals(self, names: Iterable[tree.Name]) -> "Place":
        return self._replace(local_names=self.local_names | {name.text for name in names})

    def outside_model(self) -> "Place":
        return Place(local_names=self.local_names, in_function=self.in_function)


class Reference(NamedTuple):
    """A use of a name, and where it stands."""

    syntax: tree.Name | tree.Clause
    place: Place


class Resolver:
    """`statement` fills `references` with each name and clause, and `faults` with those of its queries and calls."""

    def __init__(self, env: Env, kinds: Kinds) -> None:
        self.env, self.kinds = env, kinds
        self.references: list[Reference] = []
        self.faults: list[MclError] = []

    def statement(self, statement: tree.Statement) -> None:
        match statement:
            case tree.ModelDeclaration():
                for part in self.kinds[statement.kind].parts(statement, self.env):
                    self._part(part)
            case tree.Let(value=tree.Origin() as origin):
                self._part(Part(origin, Operand.FILE, options=COLUMN_OPTIONS))
            case tree.Let(parameters=None, value=value) if not isinstance(value, tree.Origin):
                self._constant(value, Place())
            case tree.Let(value=value) if not isinstance(value, tree.Origin):
                self._expression(value, Place(in_function=True).with_locals(statement.parameters or ()))
            case tree.Evidence(origin=tree.Origin() as origin):
                self._part(Part(origin, Operand.FILE, options=EVIDENCE_OPTIONS))
            case tree.Evidence():
                for finding in statement.findings:
                    self._finding(finding, Place(models=self._every_model(), is_lenient=True))
            case tree.Command(verb="include"):
                self._expression(statement.value, Place(Operand.FILE, is_lenient=True))
            case tree.Command():
                self._expression(statement.value, Place())
                self._clauses(statement.options, PLOT_OPTIONS, statement.verb, Place())
                if statement.file:
                    self._expression(statement.file, Place(Operand.FILE, is_lenient=True))

    def unknown(self, reference: Reference) -> MclError | None:
        """The fault of a name that stands for nothing. It is the one that a run would raise."""
        name, place = reference
        if not isinstance(name, tree.Name) or place.is_lenient or self._is_declared(name, place):
            return None
        first = place.models[0] if place.models else None
        frame = Frame(self.env)
        frame.model, frame.in_function = first and first.names, place.in_function and not first
        match place.takes:
            case Operand.FUNCTION:
                return None if name.text in FUNCTIONS else undefined_function(name, frame)
            case Operand.FINDINGS:
                is_node = any(model.has_node(name.text) for model in place.models)  # as `independent` allows
                return None if is_node else undefined_evidence(name.text, self.env).at(name.span)
            case Operand.NODES if first and not any(model.has_node(name.text) for model in place.models):
                return not_a_node(name.text, first.title, first.nodes, name.span)
            case Operand.NODE_STATE:
                owners = [model.nodes.get(place.node) for model in place.models if model.has_node(place.node)]
                if owners and all(states is not None and name.text not in states for states in owners):
                    return not_a_node_state(name.text, place.node, owners[0] or (), name.span)
                return None
            case Operand.NODES:
                return None
            case Operand.CONSTANT:
                is_known = any(model.constant(name.text) is not MISSING for model in place.models)
                frame.model = None
            case _:  # Among chains, an `expect` may still be meant for a network.
                is_known = any(
                    model.has_name(name.text) or (model.nodes and model.constant(name.text) is not MISSING)
                    for model in place.models
                )
        is_word = name.text in CONSTANTS or name.text == "_" or (first is not None and name.text in _START_WORDS)
        if is_known or is_word or name.quoted:
            return None
        if place.takes is Operand.OVER_NODES and first:
            return undefined_over_nodes(name, first.title, first.nodes, place.node, self.env)
        return undefined(name, frame)

    def _is_declared(self, name: tree.Name, place: Place) -> bool:
        return any(name.text in names for names in (place.local_names, self.env.overrides, self.env.scope.names))

    def _every_model(self) -> tuple[Symbols, ...]:
        return tuple(self.env.answerer.symbols(model, self.env) for model in reversed(self.env.scope.models))

    # ---- Declarations

    def _part(self, part: Part) -> None:
        place = Place(part.takes, (part.symbols,) if part.symbols else ())
        match part.syntax:
            case tree.Origin(verb=verb, arguments=arguments, options=options):
                for argument in arguments:
                    self._expression(argument, Place(part.takes, is_lenient=part.takes is Operand.FILE))
                self._clauses(options, part.options, verb, place)
            case tree.States(items=items, where=where):
                for item in map(tree.ungrouped, items):
                    self._declared_states(item)
                if where:
                    self._expression(where, place)
            case tree.Rule() as rule:
                self._rule(rule, place.taking(part.takes, is_lenient=part.takes is Operand.WORDS))
            case syntax if part.takes is Operand.NODES:  # A parent may be declared after its child.
                self._expression(syntax, Place(Operand.NODES, self._every_model(), is_lenient=True))
            case syntax:
                self._expression(syntax, place)

    def _declared_states(self, item: tree.Expression) -> None:
        """The words of a `states` line are new names, but the ends of its ranges are not."""
        match item:
            case tree.Collection(items=items):
                for inner in items:
                    self._declared_states(inner)
            case tree.Operation(operators=("in",), operands=(tree.Name(), tree.Collection() as values)):
                self._declared_states(values)
            case tree.Operation(operators=("in",), operands=(tree.Name(), values)):
                self._expression(values, Place())
            case _:
                self._expression(item, Place(Operand.WORDS, is_lenient=True))

    def _rule(self, rule: tree.Rule, place: Place) -> None:
        # In a walk, a branch's loops also reach the left side.
        left = place.with_locals(loop.name for branch in rule.branches for loop in branch.loops if place.is_lenient)
        for piece in filter(None, (rule.situation, rule.condition)):
            self._expression(piece, left)
        for branch in rule.branches:
            inner = self._loops(branch.loops, place)
            self._expression(branch.target, inner)
            for piece in filter(None, (branch.probability, branch.condition)):
                self._expression(piece, _operand_of(inner))

    # ---- Expressions

    def _expression(self, expression: tree.Expression, place: Place) -> None:
        inner = _operand_of(place)
        match expression:
            case tree.Name():
                self.references.append(Reference(expression, place))
            case tree.Query():
                self._query(expression, place.outside_model())
            case tree.Overridden(value=value, overrides=overrides):
                outside = place.outside_model()
                for override in overrides:
                    self.references.append(Reference(override.name, outside.taking(Operand.WORDS, is_lenient=True)))
                    self._constant(override.value, outside)
                    outside = outside.with_locals([override.name])
                self._expression(value, outside)
            case tree.Comprehension(item=item, loops=loops, condition=condition):
                inner = self._loops(loops, inner)
                for piece in filter(None, (item, condition)):
                    self._expression(piece, inner)
            case tree.Update(changes=changes):
                for change in changes:
                    self._expression(change.name, inner)
                    self._expression(change.value, inner)
            case tree.Access():
                self._access(expression, inner)
            case tree.Collection(bracket="{", items=items) | tree.Map(keys=items):
                for item in items:
                    self._expression(item, _member_of(place))
                for value in expression.values if isinstance(expression, tree.Map) else ():
                    self._expression(value, inner)
            case tree.Collection(items=items) if place.takes in (Operand.STATES, Operand.MEMBER, Operand.WORDS):
                for item in items:
                    self._expression(item, place)
            case tree.Unary(operator="not", operand=operand) if place.takes is Operand.STATES:
                self._expression(operand, place)
            case tree.Operation(operators=("==" | "!=" | "in" | "not in",), operands=(tree.Name() as left, right)):
                self._expression(left, inner)
                self._expression(right, inner._replace(node=left.text))
            case _:
                for child in tree.subexpressions(expression):
                    self._expression(child, inner)

    def _constant(self, value: tree.Expression, place: Place) -> None:
        if isinstance(value, tree.Collection) and value.bracket == "[":
            for item in value.items:
                self._constant(item, place)
        elif isinstance(value, tree.Name):
            self._expression(value, place._replace(takes=Operand.CONSTANT, models=self._every_model()))
        else:
            self._expression(value, place)

    def _loops(self, loops: Sequence[tree.Definition], place: Place) -> Place:
        for loop in loops:
            self._expression(loop.value, _operand_of(place))
            place = place.with_locals([loop.name])
        return place

    def _access(self, access: tree.Access, place: Place) -> None:
        subject, is_call = access.subject, access.bracket == "("
        self._expression(
            subject, place.taking(Operand.FUNCTION) if is_call and isinstance(subject, tree.Name) else place
        )
        if (
            is_call
            and isinstance(subject, tree.Name)
            and subject.text in FUNCTIONS
            and not self._is_declared(subject, place)
        ):
            with self._noting(access):
                require_arity(subject.text, len(access.arguments))
        for number, argument in enumerate(access.arguments):
            is_key = not is_call or (number == 1 and tree.is_word(subject, "get"))  # which may be any label
            self._expression(argument, place.taking(place.takes, is_lenient=is_key))

    # ---- Queries

    def _query(self, query: tree.Query, place: Place) -> None:
        specs = list(fitting_specs(query, self.kinds.values()).values())
        routes: list[Route] = []
        with self._noting(query):
            routes = possible_routes(query, self.env.scope, self.kinds)
        specs = [route.spec for route in routes] or specs
        models = tuple(self.env.answerer.symbols(route.model, self.env) for route in routes)
        place = place._replace(models=models or (Symbols("", is_open=True),), query=query)
        for written in (*query.subjects, *query.findings):
            self._operand(written, specs[0].subject, place)
        known = {word: clause for spec in specs for word, clause in spec.clauses.items()}
        self._clauses(query.clauses, known, query.verb, place)

    def _clauses(
        self, clauses: Sequence[tree.Clause], known: Mapping[str, ClauseSpec], owner: str, place: Place
    ) -> None:
        with self._noting(None):
            clauses_by_word(clauses, known, owner)
        unused = {word: spec for word, spec in known.items() if all(clause.word != word for clause in clauses)}
        for clause in clauses:
            self.references.append(Reference(clause, place._replace(takes=Operand.CLAUSE, clauses=unused)))
            if spec := known.get(clause.word):
                for written in [clause.value] if clause.value else clause.findings:
                    self._operand(written, spec.takes, place)

    def _operand(self, written: tree.Expression | tree.Finding, takes: Operand, place: Place) -> None:
        if isinstance(written, tree.Finding):
            self._finding(written, place, takes_conditions=takes is Operand.FINDINGS)
        elif takes is Operand.NODES:
            self._mention(written, place.taking(takes))
        elif takes in _SEES_MODEL or takes is Operand.OVER_NODES:
            self._expression(written, place.taking(takes))
        else:  # Routing has checked a model's name.
            is_lenient = takes in (Operand.WORDS, Operand.MODEL)
            self._expression(written, place._replace(takes=takes, models=(), is_lenient=is_lenient))

    def _finding(self, finding: tree.Finding, place: Place, takes_conditions: bool = True) -> None:
        subject, value = finding.subject, finding.value
        if takes_conditions and value is None and is_condition(subject):
            # Declared evidence may be meant for a network that is still to come.
            models = (*place.models, Symbols("", is_open=True)) if place.is_lenient else place.models
            self._expression(subject, place._replace(takes=Operand.OVER_NODES, models=models))
            return
        self._mention(subject, place._replace(takes=Operand.NODES if value else Operand.FINDINGS))
        node = subject.text if isinstance(subject, tree.Name) and not self._is_declared(subject, place) else ""
        state = place._replace(takes=Operand.NODE_STATE, node=node)
        match value:
            case tree.Map(keys=keys, values=weights):
                for key, weight in zip(keys, weights, strict=True):
                    self._mention(key, state)
                    self._expression(weight, place.outside_model())
            case None:
                pass
            case _ if finding.relation == "~":
                self._expression(value, place.outside_model())
            case _:
                self._mention(value, state)

    def _mention(self, written: tree.Expression, place: Place) -> None:
        """A node or a state, or a set of them. Anything else is an ordinary expression."""
        if isinstance(written, tree.Collection) and written.bracket == "{":
            for item in written.items:
                self._mention(item, place)
        else:
            self._expression(written, place if isinstance(written, tree.Name) else place.outside_model())

    @contextmanager
    def _noting(self, syntax: tree.Syntax | None) -> Iterator[None]:
        try:
            yield
        except MclError as fault:
            self.faults.append(fault.at(syntax.span) if syntax else fault)


def _operand_of(place: Place) -> Place:
    """The place of an operand of the expression at this place."""
    if place.takes in (Operand.RULE, Operand.OVER_NODES):
        return place.taking(place.takes)
    return place.taking(Operand.PER_STATE if place.takes in _SEES_MODEL else Operand.VALUE)


def _member_of(place: Place) -> Place:
    """In a model a set's members must be its names. Outside one, a word with no other meaning stands for itself."""
    if place.takes is Operand.OVER_NODES:
        return place.taking(place.takes)
    if place.takes in _SEES_MODEL:
        return place.taking(Operand.RULE if place.takes is Operand.RULE else Operand.MEMBER)
    return place.taking(Operand.WORDS, is_lenient=True)
