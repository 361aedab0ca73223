"""What could stand at a cursor: the words that the parser would take there, and the names that the resolver would."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from mcl.core.labels import label_of
from mcl.errors import MclError
from mcl.kinds.registry import KINDS
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.frames import Frame, ModelNames
from mcl.language.environment.scope import Env
from mcl.language.environment.symbols import Symbols
from mcl.language.queries.routing import first_mentioned, fitting_specs, possible_routes
from mcl.language.resolve import Place, Resolver
from mcl.language.vocabulary import FUNCTIONS, Entry, Operand
from mcl.syntax import tree
from mcl.syntax.names import quoted
from mcl.syntax.prefix import Prefix, parse_prefix

MOST = 200
_FEW = 30  # numbered states are offered only if there are no more than this
_NOT_OFFERED = frozenset({"and", "or", "not", "mod", "if", "by", "do"})  # They fit almost anywhere, and are short.
_TAKES_VALUE = (
    Operand.VALUE,
    Operand.CONSTANT,
    Operand.WORDS,
    Operand.FUNCTION,
    Operand.PER_STATE,
    Operand.OVER_NODES,
    Operand.RULE,
)


class Candidate(NamedTuple):
    """One completion."""

    text: str  # as it is written in a script
    about: str


def candidates_at(text: str, env: Env) -> tuple[str, list[Candidate]]:
    """The end of the text that a candidate would replace, and the candidates, the likeliest first."""
    if (prefix := parse_prefix(text, {*env.scope.names, *env.overrides})) is None:
        return "", []
    places = [place for reading in prefix.readings for place in _places_at(prefix.cursor, reading, env)]
    if any(place.takes is Operand.FILE for place in places) and prefix.typed[:1] in ('"', ""):
        return prefix.typed, list(islice(file_names(prefix.typed, in_quotes=True), MOST))
    names = (candidate for place in places for candidate in _names(place, prefix.typed, env))
    words = _keywords(prefix, env.answerer.topics())
    return prefix.typed, matching(prefix.typed, chain(words, names) if prefix.takes_name else chain(names, words))


def matching(typed: str, candidates: Iterable[Candidate]) -> list[Candidate]:
    typed = typed.casefold()
    found: dict[str, Candidate] = {}
    for candidate in candidates:
        if typed.startswith('"') and candidate.about in ("state", "node", "label") and candidate.text[0] != '"':
            candidate = candidate._replace(text=f'"{candidate.text}"')
        if candidate.text.casefold().startswith((typed, f'"{typed}')) and candidate.text.isprintable():
            found.setdefault(candidate.text, candidate)
            if len(found) == MOST:
                break
    return list(found.values())


def _places_at(cursor: int, statement: tree.Statement, env: Env) -> list[Place]:
    resolver = Resolver(env, KINDS)
    resolver.statement(statement)
    return [
        place
        for syntax, place in resolver.references
        if syntax.span.start == cursor and (isinstance(syntax, tree.Name) or syntax.word.endswith("="))
    ]


def _keywords(prefix: Prefix, topics: Mapping[str, Mapping[str, Sequence[Entry]]]) -> Iterator[Candidate]:
    """Clauses are left to the resolver, which knows those that the query takes."""
    beginnings = {**topics["statements"], **topics["queries"]}
    for word in prefix.keywords:
        if word in beginnings and (word != "with" or not prefix.takes_name):
            yield Candidate(word, beginnings[word][0].summary)
        elif not (prefix.takes_name or word in _NOT_OFFERED or word in topics["clauses"] or word in topics["methods"]):
            yield Candidate(word, "")


def _names(place: Place, typed: str, env: Env) -> Iterator[Candidate]:
    takes, models = place.takes, _likely_models(place, env)
    if takes is Operand.CLAUSE:
        yield from (Candidate(word, spec.help.summary if spec.help else "") for word, spec in place.clauses.items())
    if takes in (Operand.MODEL, Operand.FILE):
        kinds = fitting_specs(place.query, KINDS.values()) if place.query else KINDS
        yield from (Candidate(quoted(each.name), each.kind) for each in env.scope.models[::-1] if each.kind in kinds)
    if takes in (Operand.NODES, Operand.FINDINGS):
        yield from _declared(env, "evidence") if takes is Operand.FINDINGS else ()
        yield from (Candidate(_written(node), "node") for model in models for node in model.nodes)
    if takes in (Operand.OVER_NODES, Operand.PER_STATE):
        for model in models:
            yield from (Candidate(_written(state), "state") for state in model.nodes.get(place.node) or ())
            yield from (Candidate(quoted(node), "node") for node in model.nodes)
    if takes is Operand.NODE_STATE:
        states = next((model.nodes[place.node] for model in models if place.node in model.nodes), None)
        yield from (Candidate(_written(state), "state") for state in states) if states else _declared(env, "value")
    for names in (model.names for model in models if model.names):
        if takes in (Operand.STATES, Operand.MEMBER, Operand.RULE):
            yield from _states(names, typed)
        if takes is Operand.PER_STATE:
            yield from (Candidate(quoted(name), "reward") for name in names.rewards)
        if takes in (Operand.MEMBER, Operand.PER_STATE, Operand.RULE):
            yield from (Candidate(quoted(name), "variable") for name in names.axes)
    if takes is Operand.RULE:
        yield from (Candidate(word, "") for word in ("rest", "uniform"))
    if takes in _TAKES_VALUE:
        yield from (Candidate(quoted(name), "") for name in sorted(place.local_names))
        yield from _declared(env, "value", "function", *(() if place.query or place.models else KINDS))
        yield from (Candidate(f"{name}(", entry.summary) for name, entry in FUNCTIONS.items())


def _likely_models(place: Place, env: Env) -> Sequence[Symbols]:
    """The model that the query would go to, if its names settle that already."""
    if place.query:
        with suppress(MclError, UnansweredError):
            if route := first_mentioned(place.query, possible_routes(place.query, env.scope, KINDS), Frame(env)):
                return [env.answerer.symbols(route.model, env)]
    return place.models


def _declared(env: Env, *kinds: str) -> Iterator[Candidate]:
    return (Candidate(quoted(name), each.kind) for name, each in env.scope.names.items() if each.kind in kinds)


def _written(name: str) -> str:
    return name if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", name) else quoted(name)


def _states(names: ModelNames, typed: str) -> Iterator[Candidate]:
    yield from (Candidate(quoted(name), "label") for name in names.labels)
    variables = names.states.variables
    for variable in (*variables, *([names.outcomes] if names.outcomes else [])):
        if len(variable) <= _FEW and (len(variables) == 1 or variable is names.outcomes):
            kept = variable.values if names.states.codes is None else names.states
            yield from (Candidate(_written(label_of(value)), "state") for value in kept)
        elif isinstance(variable.values, list | tuple):
            for found in re.finditer(f"\n((?i:{re.escape(typed.removeprefix(chr(34)))}).*)", variable.name_lines):
                yield Candidate(_written(found[1]), "state")


def file_names(typed: str, in_quotes: bool) -> Iterable[Candidate]:
    folder, start = os.path.split(typed.removeprefix('"') if in_quotes else typed)
    try:
        with os.scandir((folder if in_quotes else os.path.expanduser(folder)) or ".") as entries:
            found = sorted((entry.name, entry.is_dir()) for entry in entries if entry.name.startswith(start))
    except (OSError, ValueError):
        return
    for name, is_folder in found:
        if name.isprintable() and (start or not name.startswith(".")):
            path = os.path.join(folder, name) + "/" * is_folder
            if in_quotes:
                path = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"' * (not is_folder)
            yield Candidate(path, "folder" if is_folder else "file")
