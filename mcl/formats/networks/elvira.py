"""The format of the Elvira system."""

import re

from mcl.data.faults import Fault, excerpt
from mcl.errors import counted
from mcl.formats.networks.blueprint import Blueprint, Family
from mcl.formats.networks.statements import C_COMMENTS, Statement, Statements

_NODE = re.compile(r"node\s+([^\s(]+)\s*(?:\(([^()]*)\))?", re.IGNORECASE)
_VALUES = re.compile(r"([\w-]+)\s*\((.*)\)", re.DOTALL)


def read(text: str) -> Blueprint:
    source = Statements(text, C_COMMENTS, r'"[^"]*"')
    blueprint = Blueprint(text, source.line_of)
    default_states: list[str] = []
    links: dict[tuple[str, ...], int] = {}
    relations = []
    for statement in source.within(_network_body(source)):
        keyword = statement.keyword
        if node := _NODE.fullmatch(statement.head):
            _declare(source, blueprint, statement, node, default_states)
        elif keyword == "link":
            links[tuple(source.words(statement.head)[1:])] = statement.at
        elif keyword == "relation":
            relations.append(statement)
        elif (attribute := source.attribute(statement))[0] == "default node states":
            default_states = source.listed(attribute[1])
    for relation in relations:
        family = blueprint.family(source.words(relation.head)[1:], relation.at)
        _define(source, blueprint, relation, family)
        for parent in family.parents:
            links.pop((parent, family.child), None)
    with_tables = {source.words(relation.head)[1] for relation in relations}
    for link, at in links.items():
        if len(link) != 2 or link[1] in with_tables:
            raise blueprint.fault(at, f"the link {excerpt(' '.join(link))} is in no relation")
    return blueprint


def _network_body(source: Statements) -> range:
    network, *others = list(source.within()) or [Statement("", 0, None)]
    if network.keyword not in ("bnet", "idiagram") or network.body is None:
        raise source.unexpected(network.head, network.at, "bnet NAME {")
    if others:
        raise source.unexpected(others[0].head, others[0].at, "nothing after the network")
    return network.body


def _declare(
    source: Statements, blueprint: Blueprint, statement: Statement, node: re.Match[str], default_states: list[str]
) -> None:
    name = " ".join(source.words(node[1]))
    attributes = source.attributes(statement.body)
    for kind in (node[2], attributes.get("type-of-variable"), attributes.get("kind-of-node")):
        if kind and kind.strip().lower() not in ("finite-states", "chance"):
            raise blueprint.unsupported(statement.at, name, source.unmasked(kind).strip())
    count = attributes.get("num-states")
    states = source.listed(attributes["states"]) if "states" in attributes else default_states
    if count is not None and count != str(len(states)):
        message = f"{name} has {counted(len(states), 'state')}, but its num-states is {excerpt(count)}"
        raise blueprint.fault(statement.at, message)
    blueprint.declare(name, states, statement.at)


def _define(source: Statements, blueprint: Blueprint, relation: Statement, family: Family) -> None:
    def refusal(problem: str) -> Fault:
        return blueprint.fault(relation.at, f"the relation of {family.child} {problem}")

    values = None
    for statement in source.within(relation.body or range(0)):
        name, _, value = (part.strip() for part in statement.head.partition("="))
        if name.lower() != "values":
            source.attribute(statement)
            continue
        if (kind := value.partition("(")[0].strip().lower()) != "table":
            raise refusal(f"is given as {excerpt(kind)}, and mcl reads only tables")
        if "[" in value:
            raise refusal("lists its values by their states, and mcl reads only a plain list")
        values = _VALUES.fullmatch(value)
    if not values:
        raise refusal("has no values = table (…)")
    blueprint.define(family, blueprint.numbers(source.words(values[2]), family), child_slowest=True)
