"""What a plot shows of distributions that lie on a graph, decided once for the terminal and for pictures."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from mcl.core.results import Plot, Result
from mcl.display.blocks import Line
from mcl.display.digits import exact_text
from mcl.display.number_tables import decimal_text, largest, left_over
from mcl.display.terminal import shortened
from mcl.errors import counted

MOST_NODES, MOST_EDGES, MOST_STATES = 120, 300, 600
_MOST_ROWS, _ROWS_KEPT = 12, 8  # a node with more than the first number of states shows the second
_LONGEST_FRACTION = 15
_LONGEST_NAME = 40


class Mark(Enum):
    """What was given about a node. The value is its name in a key."""

    OBSERVED = "observed"
    SOFT = "soft or partial finding"
    SET = "intervention"


class Given(NamedTuple):
    mark: Mark
    texts: Sequence[str]  # the findings, as they were written


class Graph(NamedTuple):
    """How the parts of a result are joined. A node is the name of a part."""

    parents: Mapping[str, Sequence[str]]  # of every node, parents first
    factors: Sequence[Sequence[str]]  # groups of two or more nodes, joined in no direction
    given: Mapping[str, Given]
    conditions: Sequence[str]  # findings that belong to no one node

    @property
    def edges(self) -> int:
        arcs = sum(map(len, self.parents.values()))
        return arcs + sum(1 if len(scope) == 2 else len(scope) for scope in self.factors)

    def notes(self) -> list[Line]:
        return [Line(f"given {condition}") for condition in self.conditions]


class Row(NamedTuple):
    state: str
    share: float
    error: float  # the standard error, or 0
    text: str


class Card(NamedTuple):
    """All that is shown inside one node."""

    title: str
    mark: Mark | None
    findings: Sequence[str]  # those that the title does not give
    rows: list[Row]
    omitted: str  # what is said of the states that have no row


def graph_of(plot: Plot) -> Graph | None:
    """None if the plot is better served by charts: a node has no logarithmic axis, and a large graph is a tangle."""
    subject = plot.subject
    if subject.graph is None or plot.log:
        return None
    assert subject.parts is not None
    graph = subject.graph()
    assert isinstance(graph, Graph)
    states = sum(len(subject.parts[node].value) for node in graph.parents)
    return graph if len(graph.parents) <= MOST_NODES and graph.edges <= MOST_EDGES and states <= MOST_STATES else None


def short_name(name: str) -> str:
    return shortened(name, _LONGEST_NAME)


def cards_of(result: Result, graph: Graph, digits: int) -> dict[str, Card]:
    return {node: _card(short_name(node), result.pick(node), graph.given.get(node), digits) for node in graph.parents}


def _card(name: str, part: Result, given: Given | None, digits: int) -> Card:
    states, shares = part.axes[0].labels, part.value
    mark, findings = given or (None, ())
    if mark in (Mark.OBSERVED, Mark.SET):
        name, findings = f"{'do ' * (mark is Mark.SET)}{name} = {short_name(states[int(shares.argmax())])}", ()
        part = part.with_accuracy(stderr=None)  # its state is known, not estimated
    shown = np.arange(len(states)) if len(states) <= _MOST_ROWS else largest(part, shares, _ROWS_KEPT)
    errors = np.zeros(len(states)) if part.stderr is None else np.nan_to_num(part.stderr, posinf=1)
    rows = [
        Row(short_name(states[at]), float(np.nan_to_num(shares[at])), float(errors[at]), _number(part, at, digits))
        for at in shown.tolist()
    ]
    more = len(states) - len(rows)
    omitted = f"… {counted(more, 'more state')}{left_over(part, shown)}" if more else ""
    return Card(name, mark, [shortened(text, 120) for text in findings], rows, omitted)


def _number(part: Result, at: int, digits: int) -> str:
    text = decimal_text(part, (at,), digits)
    fraction = text if part.exact is None else exact_text(part.exact[at])
    return f"{text} ({fraction})" if fraction != text and len(fraction) <= _LONGEST_FRACTION else text
