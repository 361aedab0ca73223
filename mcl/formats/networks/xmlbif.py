"""XMLBIF 0.3, as written by JavaBayes, Weka and aGrUM, and the 0.2 of early JavaBayes."""

import re
from collections.abc import Iterator
from html import escape

from mcl.engines.networks.network import Network
from mcl.formats.networks.blueprint import Blueprint
from mcl.formats.networks.row_text import require_names, row_texts
from mcl.formats.networks.xml_tree import parse, printed

# Readers strip padding, and XML has no way to write most control characters.
_NAME = r"(?!\s)[^\x00-\x08\x0b-\x1f\ufffe\uffff]+(?<!\s)"
_OLD_DECLARATION = re.compile(r"<\?XML .*?\?>")  # in capitals, which XML has since forbidden


def read(content: str | bytes) -> Blueprint:
    text = printed(content)
    root = parse(content[old.end() :] if (old := _OLD_DECLARATION.match(text)) else content, "bif")
    network = root.one("network")
    blueprint = Blueprint(text)
    # Before 0.3 a file seldom gave its version, some tags had other names, and a node's own state changed slowest.
    is_old = root.attributes.get("version", "0.2" if network.all("probability") else "0.3").strip() in ("0.1", "0.2")
    network.allow("name", "property", "variable", "definition", "probability")
    for variable in network.all("variable"):
        name = variable.one("name").text
        kind = variable.one("type").text if variable.all("type") else variable.attributes.get("type", "nature")
        if (kind := kind.strip().lower()) not in ("nature", "chance", "discrete"):
            raise blueprint.unsupported(variable.line, name, kind)
        variable.allow("name", "type", "outcome", "value", "property")
        blueprint.declare(name, [outcome.text for outcome in variable.all("outcome", "value")], variable.line)
    for definition in network.all("definition", "probability"):
        definition.allow("for", "given", "table", "property")
        names = [element.text for element in (definition.one("for"), *definition.all("given"))]
        family = blueprint.family(names, definition.line)
        blueprint.define(family, blueprint.numbers(definition.one("table").text.split(), family), child_slowest=is_old)
    if is_old and blueprint.fits_child_fastest():
        raise blueprint.fault(
            root.line,
            "this is XMLBIF from before 0.3, where a node's own state changes slowest, yet its rows total 1 as in 0.3",
            'if that state changes fastest, write <BIF VERSION="0.3">; if not, have JavaBayes save the network again',
        )
    return blueprint


def write_network(network: Network, name: str) -> Iterator[str]:
    require_names(network, "XMLBIF", nodes=_NAME, states=_NAME)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield _element("NAME", name if name.isprintable() else "network")
    for node in network:
        outcomes = "".join(_element("OUTCOME", state) for state in node.states)
        yield f'<VARIABLE TYPE="nature">\n{_element("NAME", node.name)}{outcomes}</VARIABLE>\n'
    for node in network:
        given = "".join(_element("GIVEN", parent) for parent in node.parents)
        yield f"<DEFINITION>\n{_element('FOR', node.name)}{given}  <TABLE>\n"
        yield from (f"    {numbers}\n" for numbers in row_texts(node, " "))
        yield "  </TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def _element(tag: str, text: str) -> str:
    # pyAgrum turns any run of white space into one space, unless it is written as references.
    written = re.sub(r"[\t\n]|(?<= ) ", lambda space: f"&#{ord(space[0])};", escape(text, quote=False))
    return f"  <{tag}>{written}</{tag}>\n"
