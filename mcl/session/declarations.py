"""A declaration, to its Binding."""

from functools import partial
from typing import NoReturn

from mcl.errors import MclError
from mcl.kinds.registry import KINDS
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Binding, Env, Function, ModelBinding, Scope
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.options import Options, text_of
from mcl.language.expressions.overrides import named_value
from mcl.language.queries.evidence import Evidence, claim_from, claims_of
from mcl.language.values.types import Value
from mcl.language.vocabulary import COLUMN_OPTIONS, EVIDENCE_OPTIONS
from mcl.syntax import tree


def declare(statement: tree.Declaration, env: Env) -> Binding[Value]:
    """The binding that a declaration makes. Nothing is built yet."""
    own = env.within(_seen_by(statement, env.scope), env.overrides)
    match statement:
        case tree.ModelDeclaration():
            return KINDS[statement.kind].declare(statement, own, env)
        case tree.Let(parameters=None):
            return Binding(statement.binds, "value", partial(_constant, statement.value), own)
        case tree.Let():
            _require_distinct(statement.parameters or ())
            if isinstance(statement.value, tree.Origin):
                raise MclError("a function cannot load a file", "load it into a constant first", statement.value.span)
            return Binding(statement.binds, "function", partial(Function, statement), own)
    assert isinstance(statement, tree.Evidence)
    return Binding(statement.binds, "evidence", partial(_evidence, statement), own)


def placeholder(statement: tree.Declaration, env: Env) -> Binding[Value]:
    """For a check: a binding with only the name and the kind of a declaration that cannot be read."""

    def build(_: Env) -> NoReturn:
        raise UnansweredError

    if isinstance(statement, tree.ModelDeclaration):
        return ModelBinding(statement.binds, statement.kind, build, env)
    return Binding(statement.binds, "evidence" if isinstance(statement, tree.Evidence) else "value", build, env)


def _seen_by(statement: tree.Declaration, scope: Scope) -> Scope:
    """Only what a declaration mentions is kept with it, so that a replaced model can be freed."""
    names, asks = {}, False
    for node in tree.descendants(statement):
        if isinstance(node, tree.Query):
            asks = True
            if node.verb in scope.names:  # the word may have been meant as that name
                names[node.verb] = scope.names[node.verb]
        elif isinstance(node, tree.Name) and node is not statement.name:
            if node.text in scope.names:
                names[node.text] = scope.names[node.text]
            elif isinstance(statement, tree.Let) and not node.is_text:  # It may name a state or a node of any model.
                asks = True
    return Scope(names, scope.models if asks else (), scope.folder)


def _require_distinct(parameters: tuple[tree.Name, ...]) -> None:
    for place, parameter in enumerate(parameters):
        if any(parameter.text == earlier.text for earlier in parameters[:place]):
            raise MclError(f"the parameter {parameter.text} is listed twice", span=parameter.span)


def _constant(syntax: tree.Expression | tree.Origin, env: Env) -> Value:
    frame = Frame(env)
    if not isinstance(syntax, tree.Origin):
        return named_value(syntax, frame, evaluate)
    return _column(syntax, Options(syntax.options, COLUMN_OPTIONS, "load", frame))


def _column(origin: tree.Origin, options: Options) -> Value:
    from mcl.data.faults import reading
    from mcl.data.maps import column_map
    from mcl.formats.loading import load_records
    from mcl.language.expressions.data import data_named

    data, column, key = data_named(origin.arguments[0], options), options.text("column="), options.text("key=")
    options.finish()
    table = load_records(data, [name for name in (column, key) if name])
    with reading(table.source, table.unit):
        return dict(column_map(table, column, key).items())


def _evidence(syntax: tree.Evidence, env: Env) -> Value:
    frame = Frame(env)
    if syntax.origin is None:
        return Evidence(claims_of(syntax.findings, frame))
    from mcl.formats.networks.loading import load_evidence

    encoding = Options(syntax.origin.options, EVIDENCE_OPTIONS, "load", frame).text("encoding=")
    path = env.path(text_of(syntax.origin.arguments[0], frame))
    return Evidence([claim_from(node, state) for node, state in load_evidence(path, encoding=encoding)])
