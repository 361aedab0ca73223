"""Diagrams in Graphviz's DOT language. Vertices are numbered, and names appear only as labels."""

from collections.abc import Iterator

from mcl.engines.chains.chain import Chain
from mcl.engines.networks.network import Network
from mcl.formats.chains.transitions import blocks
from mcl.numerics.wide import as_floats


def _quoted(text: str) -> str:
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    # In a label, Graphviz expands escapes such as \N and entities such as &lt;.
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def write_chain(chain: Chain, name: str) -> Iterator[str]:
    yield f"digraph {_quoted(name)} {{\n  rankdir=LR;\n  node [shape=ellipse];\n"
    if chain.jump is not None:
        yield '  label="damped: the probability that the arrows leave over is a jump";\n'
    for index, state in enumerate(chain.states):
        yield f"  {index} [label={_quoted(state)}];\n"
    for block in blocks(chain.rows, as_floats(chain.rows.data)):
        yield "".join([f'  {source} -> {target} [label="{_chance(p)}"];\n' for source, target, p in block])
    yield "}\n"


def _chance(probability: float) -> str:
    """Four digits, but never a 0 or a 1 that is not one."""
    if probability == 0:
        return "<1e-308"
    return repr(probability) if 0.9999 < probability < 1 else f"{probability:.4g}"


def write_network(network: Network, name: str) -> Iterator[str]:
    keyword, edge = ("graph", "--") if network.factors else ("digraph", "->")
    yield f"{keyword} {_quoted(name)} {{\n  node [shape=box, style=rounded];\n"
    for index, node in enumerate(network):
        yield f"  {index} [label={_quoted(node.name)}];\n"
    for child, parents in enumerate(network.parents):
        yield "".join(f"  {parent} {edge} {child};\n" for parent in parents)
    # A factor over two nodes is a line between them. One over more is a small square that is joined to each.
    for number, scope in enumerate(dict.fromkeys(tuple(sorted(scope)) for scope in network.scopes), len(network)):
        if len(scope) == 2:
            yield f"  {scope[0]} -- {scope[1]};\n"
        elif len(scope) > 2:
            yield f'  {number} [label="", style=filled, fillcolor=black, width=0.1, height=0.1];\n'
            yield "".join(f"  {number} -- {node};\n" for node in scope)
    yield "}\n"


def chain_dot(chain: Chain, name: str) -> str:
    return "".join(write_chain(chain, name))


def network_dot(network: Network, name: str) -> str:
    return "".join(write_network(network, name))
