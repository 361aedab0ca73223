"""How a network is shown, and the answer of `explain`."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from mcl.core.labels import label_of
from mcl.core.results import Result
from mcl.display.blocks import Block, Line, Room, TableBlock, hidden
from mcl.display.digits import number_text
from mcl.display.terminal import left, printable, width_of
from mcl.display.views import Columns, Diagram, ModelView, View
from mcl.engines.networks.network import Network, Node
from mcl.engines.networks.noisy import NoisyNode
from mcl.errors import counted, listing
from mcl.numerics.arrays import Bools, Floats


class NetworkView(ModelView):
    def __init__(self, network: Network) -> None:
        self.network, self.arcs = network, sum(map(len, network.parents))

    def summary(self) -> str:
        return f"a network of {counted(len(self.network), 'node')} and {counted(self.arcs, 'arc')}"

    def blocks(self, result: Result, room: Room) -> list[Block]:
        return [Line(self.summary()), *_network_blocks(self.network, room)]

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        for node in self.network:
            if isinstance(node, NoisyNode):
                causes = list(_cause_rows(self.network, node))
                given, table = [f"cause: {text}" for text, _ in causes], np.array([row for _, row in causes])
            else:
                given, table = list(_situations(self.network, node.parents)), node.table
            yield [
                ("node", [node.name] * table.size),
                ("given", [text for text in given for _ in node.states]),
                ("state", node.states * len(given)),
                ("probability", table.ravel()),
            ]

    def json(self, result: Result) -> object:
        """Its graph. `save` writes the tables too."""
        return {"nodes": {node.name: _node_json(node) for node in self.network}}

    def diagram(self) -> Diagram:
        from mcl.formats.dot import network_dot

        return Diagram(max(self.arcs, len(self.network)), True, partial(network_dot, self.network))

    def diagram_lines(self, most: int, fancy: bool) -> tuple[list[str], int]:
        return _arc_lines(self.network, most, fancy), len(self.network)

    def members(self) -> Mapping[str, Callable[[Room], list[Block]]]:
        return {node.name: partial(_node_blocks, self.network, node) for node in self.network}


class MarkovView(ModelView):
    """A network of factors, whose nodes have no tables of their own."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def summary(self) -> str:
        nodes, factors = counted(len(self.network), "node"), counted(len(self.network.factors), "factor")
        return f"a Markov network of {nodes} and {factors}"

    def blocks(self, result: Result, room: Room) -> list[Block]:
        network = self.network
        if sum(factor.table.size for factor in network.factors) <= room.rows:
            return [Line(self.summary()), *self._factor_blocks(network.factors, room)]
        shown = zip(network.nodes[: room.parts], self._neighbours(room.parts), strict=True)
        rows = [[node.name, listing(neighbours), listing(node.states)] for node, neighbours in shown]
        table = TableBlock(["node", "neighbours", "states"], rows, 3)
        return [Line(self.summary()), table, *hidden(len(network) - len(rows), "node")]

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        for number, factor in enumerate(self.network.factors):
            states = list(_situations(self.network, factor.parents))
            yield [("factor", [number] * len(states)), ("states", states), ("weight", factor.table.ravel())]

    def json(self, result: Result) -> object:
        """Its graph. `save` writes the weights too."""
        nodes = {node.name: _node_json(node) for node in self.network}
        return {"nodes": nodes, "factors": [factor.parents for factor in self.network.factors]}

    def diagram(self) -> Diagram:
        from mcl.formats.dot import network_dot

        lines = sum(len(scope) if len(scope) > 2 else len(scope) // 2 for scope in self.network.scopes)
        return Diagram(max(lines, len(self.network)), False, partial(network_dot, self.network))

    def diagram_lines(self, most: int, fancy: bool) -> tuple[list[str], int]:
        names = [node.name for node in self.network.nodes[:most]]
        return _link_lines(names, "───" if fancy else "---", self._neighbours(most)), len(self.network)

    def members(self) -> Mapping[str, Callable[[Room], list[Block]]]:
        return {node.name: partial(self._factors_over, node) for node in self.network}

    def _neighbours(self, most: int) -> list[list[str]]:
        """For each of the first nodes, those with which it shares a factor."""
        joined: list[set[int]] = [set() for _ in self.network.nodes[:most]]
        for scope in self.network.scopes:
            for node in scope:
                if node < most:
                    joined[node].update(other for other in scope if other != node)
        return [[self.network.nodes[other].name for other in sorted(others)] for others in joined]

    def _factors_over(self, node: Node, room: Room) -> list[Block]:
        factors = [factor for factor in self.network.factors if node.name in factor.parents]
        return self._factor_blocks(factors, room) or [Line(f"{node.name} is in no factor, so it is uniform")]

    def _factor_blocks(self, factors: Sequence[Node], room: Room) -> list[Block]:
        blocks: list[Block] = []
        for factor in factors[: room.parts]:
            blocks += [Line(factor.name, "caption"), *_table_blocks(self.network, factor, ["weight"], room)]
        return blocks + hidden(len(factors) - room.parts, "factor")


def _situations(network: Network, nodes: Sequence[str]) -> Iterator[str]:
    return map(", ".join, itertools.product(*([f"{node}={state}" for state in network[node].states] for node in nodes)))


def _cause_rows(network: Network, node: NoisyNode) -> Iterator[tuple[str, Floats]]:
    """Each situation in which a cause can act, and what it proposes there. A node with none has a leak of 0."""
    acts = False
    for cause in node.causes:
        rows = cause.table.reshape(-1, len(node.states))
        for text, row, is_live in zip(_situations(network, cause.parents), rows, _live(node, rows), strict=True):
            if is_live:
                acts = True
                yield text or "leak", row
    if not acts:
        yield "leak", np.eye(1, len(node.states), node.baseline)[0]


def _live(node: NoisyNode, table: Floats) -> Bools:
    return np.asarray(np.delete(table, node.baseline, axis=-1).any(axis=-1))


def _row_count(node: Node) -> int:
    if isinstance(node, NoisyNode):
        return sum(int(_live(node, cause.table).sum()) for cause in node.causes)
    return math.prod(node.shape[:-1])


def _node_json(node: Node) -> dict[str, object]:
    graph: dict[str, object] = {"states": node.states, "parents": node.parents}
    return graph | {"baseline": node.states[node.baseline]} if isinstance(node, NoisyNode) else graph


def _network_blocks(network: Network, room: Room) -> list[Block]:
    if sum(map(_row_count, network)) <= room.rows:
        return [block for node in network for block in _node_blocks(network, node, room)]
    rows = [
        [node.name + " (noisy)" * node.is_noisy, listing(node.parents), listing(node.states)]
        for node in network.nodes[: room.parts]
    ]
    return [TableBlock(["node", "parents", "states"], rows, 3), *hidden(len(network) - len(rows), "node")]


def _node_blocks(network: Network, node: Node, room: Room) -> list[Block]:
    if isinstance(node, NoisyNode):
        return _noisy_blocks(network, node, room)
    caption = Line(node.name + (f" | {', '.join(node.parents)}" if node.parents else ""), "caption")
    return [caption, *_table_blocks(network, node, node.states, room)]


def _noisy_blocks(network: Network, node: NoisyNode, room: Room) -> list[Block]:
    parents = [*node.parents[: room.columns], *["…"] * (len(node.parents) > room.columns)]
    family = node.name + (f" | {', '.join(parents)}" if parents else "")
    proposed = [state for state in range(len(node.states)) if state != node.baseline][: room.columns]
    rows = [
        [text, *map(number_text, row[proposed].tolist())] for text, row in islice(_cause_rows(network, node), room.rows)
    ]
    return [
        Line(f"{family}  (noisy, with baseline {node.states[node.baseline]})", "caption"),
        TableBlock(["cause", *(node.states[state] for state in proposed)], rows),
        *hidden(_row_count(node) - len(rows), "cause"),
        *hidden(len(node.states) - 1 - len(proposed), "column"),
    ]


def _table_blocks(network: Network, node: Node, headings: Sequence[str], room: Room) -> list[Block]:
    table = node.table.reshape(-1, len(node.states))
    rows = [
        [network[parent].states[at] for parent, at in zip(node.parents, place, strict=True)]
        + [number_text(value) for value in row[: room.columns].tolist()]
        for place, row in zip(np.ndindex(node.table.shape[:-1]), table[: room.rows], strict=False)
    ]
    return [
        TableBlock([*node.parents, *headings[: room.columns]], rows, len(node.parents)),
        *hidden(len(table) - len(rows), "row"),
        *hidden(len(node.states) - room.columns, "column"),
    ]


def _arc_lines(network: Network, most: int, fancy: bool) -> list[str]:
    nodes = [network.nodes[index] for index in network.parents_first[:most]]
    return _link_lines([node.name for node in nodes], "◀──" if fancy else "<--", [node.parents for node in nodes])


def _link_lines(names: Sequence[str], sign: str, linked: Sequence[Sequence[str]]) -> list[str]:
    margin = max(width_of(printable(name)) for name in names)
    return [
        f"{left(printable(name), margin)} {sign} {printable(listing(others, 20))}" if others else printable(name)
        for name, others in zip(names, linked, strict=True)
    ]


class ExplanationView(View):
    def blocks(self, result: Result, room: Room) -> list[Block]:
        rows = [[node, label_of(state)] for node, state in islice(result.value.items(), room.items)]
        chance = number_text(result.facts["probability"], None if result.log is None else float(result.log))
        more = hidden(len(result.value) - len(rows), "node")
        return [TableBlock(["node", "state"], rows, 2), *more, Line(f"probability {chance}")]

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        log: Columns = [("log", [result.log] * len(result.value))] if result.has_beyond_double() else []
        yield [("node", list(result.value)), ("state", list(result.value.values())), *log]
