"""Which model a query goes to: the one that it names, or else the latest of a fitting kind with any of its names."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcl.core.labels import label_of
from mcl.core.model import Model
from mcl.errors import MclError, did_you_mean, listing
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import ModelBinding, Scope
from mcl.language.queries.mentions import mentions_of
from mcl.language.queries.specs import AnySpec, Kinds, ModelKind
from mcl.language.values.types import NUMBERS
from mcl.language.vocabulary import Operand
from mcl.numerics.arrays import Bools
from mcl.syntax import tree


class Route(NamedTuple):
    """A model that a query could be put to, and the spec that would answer it."""

    model: ModelBinding[Model]
    kind: ModelKind[Any]
    spec: AnySpec


def fitting_specs(query: tree.Query, kinds: Iterable[ModelKind[Any]]) -> dict[str, AnySpec]:
    """By kind, the specs with the query's word and form: those of them that take the most of its clauses."""
    specs = {kind.name: spec for kind in kinds if (spec := kind.queries.get(query.verb)) and spec.has_form_of(query)}
    taken = {name: len(query.words & spec.clauses.keys()) for name, spec in specs.items()}
    return {name: spec for name, spec in specs.items() if taken[name] == max(taken.values())}


def possible_routes(query: tree.Query, scope: Scope, kinds: Kinds) -> list[Route]:
    """The models that the query could go to: the latest first, and those that defer last. There is at least one."""
    specs, deferring = {}, {}
    for model in scope.models:
        if (spec := kinds[model.kind].queries.get(query.verb)) and spec.accepts(query):
            specs[model.kind] = spec
        elif spec and spec.defers:  # If the query turns out to be its own, it says which clause does not apply.
            deferring[model.kind] = spec
    # The kinds that have no model yet are loaded only to explain an error.
    specs = specs or fitting_specs(query, kinds.values())
    if named := _named_model(query, specs.values(), scope):
        if not (own := fitting_specs(query, [kinds[named.kind]])):
            message = f"{named.name} is a {named.kind}, but this asks about a {listing(specs, last='or')}"
            raise MclError(message, span=_model_names(query, specs.values())[-1].span)
        return [Route(named, kinds[named.kind], own[named.kind])]
    specs |= deferring
    routes = [Route(model, kinds[model.kind], specs[model.kind]) for model in scope.models[::-1] if model.kind in specs]
    if len(specs) > 1:
        routes.sort(key=lambda route: route.spec.defers)
    if not routes:
        way_out = f"{scope.models[-1].name} is a {scope.models[-1].kind}" if scope.models else "declare one first"
        raise MclError(f"there is no {listing(specs, last='or')} to ask", way_out, query.span)
    return routes


def first_mentioned(query: tree.Query, routes: Sequence[Route], frame: Frame) -> Route | None:
    """The first route whose model has anything that the query names.

    A route that defers takes the query from another kind only with a word that would be an error there.
    """
    env = frame.env
    mentions = {spec: mentions_of(query, spec, frame) for spec in {route.spec for route in routes}}

    def is_mentioned(route: Route) -> bool:
        return any(mentions[route.spec]) and any(mentions[route.spec].found_in(env.answerer.symbols(route.model, env)))

    first = next(filter(is_mentioned, routes), None)
    if routes[0].spec.defers or not routes[-1].spec.defers:
        return first
    if first and first.spec.defers and first.spec.accepts(query):
        return first
    first = None if first and first.spec.defers else first
    known = env.answerer.symbols((first or routes[0]).model, env)
    for route in routes:
        lacking = [word for word in mentions[route.spec].undeclared if not known.has_name(word)]
        if lacking and any(map(env.answerer.symbols(route.model, env).has_node, lacking)):
            return route
    return first


def choose_route(query: tree.Query, routes: Sequence[Route], frame: Frame) -> Route:
    if len(routes) == 1:
        return routes[0]
    key = query, _situation(query, frame)
    return frame.env.memoized(key, lambda: first_mentioned(query, routes, frame) or routes[0])


def misrouting_advice(query: tree.Query, chosen: Route, routes: Sequence[Route], frame: Frame) -> str | None:
    """For a query that has failed: the way out, if other models have names that the chosen one lacks."""
    mentions = mentions_of(query, chosen.spec, frame)

    def found_in(route: Route) -> Bools:
        return np.array(mentions.found_in(frame.env.answerer.symbols(route.model, frame.env)), dtype=bool)

    if not any(mentions):
        return None
    lacking = ~found_in(chosen)
    if not (others := [route.model.name for route in routes if (found_in(route) & lacking).any()]):
        return None
    return (
        f"the query went to {chosen.model.name}, the latest {chosen.model.kind} with any of its names; "
        f'for {listing(others, last="or")}, add "on {others[0]}"'
    )


def _situation(query: tree.Query, frame: Frame) -> tuple[str, ...]:
    """The loop variables and parameters in a query. A rebuild may skip turns, so counting them would not do."""
    if not frame.has_locals:
        return ()
    values = (frame.local(node.constant) for node in tree.descendants(query) if isinstance(node, tree.Name))
    return tuple(label_of(value) for value in values if isinstance(value, (*NUMBERS, str, tuple)))


def _model_names(query: tree.Query, specs: Iterable[AnySpec]) -> list[tree.Name]:
    names = [clause.value for clause in query.clauses if clause.word == "on" and isinstance(clause.value, tree.Name)]
    for spec in specs:
        if spec.subject is Operand.MODEL:
            return names + [name for name in query.subjects if isinstance(name, tree.Name)]
    return names


def _named_model(query: tree.Query, specs: Iterable[AnySpec], scope: Scope) -> ModelBinding[Model] | None:
    if not (names := _model_names(query, specs)):
        return None
    name, models = names[-1], {model.name: model for model in scope.models}
    if any(other.text != name.text for other in names):
        raise MclError("this query names two models", span=query.span)
    if name.text not in models:
        known = f"the models are {listing(models)}" if models else "declare one first"
        raise MclError(f"there is no model named {name.text}", did_you_mean(name.text, models) or known, name.span)
    return models[name.text]
