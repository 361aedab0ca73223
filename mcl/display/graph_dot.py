"""Distributions on a graph, in the DOT language: each node is an HTML-like table of bars and numbers."""

import html
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mcl.core.results import Result
from mcl.display.blocks import Line
from mcl.display.graph_layers import spread_layers, stacked_pairs
from mcl.display.graphs import Card, Graph, Mark, Row, cards_of
from mcl.display.terminal import printable, wrapped

BAR_WIDTH = 80  # in points, of which a table's cell has a whole number
_DIGITS = 3
_INK, _GREY, _FAINT, _TRACK, _ALARM = "#222222", "#555555", "#999999", "#ececec", "#bb2200"
_DEFAULTS = f"""graph [fontname=Helvetica];
node [fontname=Helvetica, fontsize=12, shape=plain];
edge [color="{_GREY}", penwidth=1.2, arrowsize=0.9];"""


class _Look(NamedTuple):
    """Outlines differ as well as colours, for print in grey and for colour blindness."""

    strong: str
    pale: str
    outline: str  # attributes of a table

    @property
    def ink(self) -> str:
        return "white" if self.pale == self.strong else _INK

    @property
    def frame(self) -> str:
        return f'{self.outline} color="{self.strong}" cellborder="0" cellspacing="0"'


_LOOKS = {
    None: _Look("#4477aa", "#dce7f3", 'border="1"'),
    Mark.OBSERVED: _Look("#dd7711", "#fbdcb4", 'border="3"'),
    Mark.SOFT: _Look("#228833", "#d5ecd6", 'border="2" style="dashed"'),
    Mark.SET: _Look("#aa3377", "#aa3377", 'border="3"'),
}


def is_layered(graph: Graph) -> bool:
    """Layers show which way the arcs point. With factors alone, springs show the shape better."""
    return any(graph.parents.values()) or not graph.factors


def graph_dot(result: Result, graph: Graph, title: str, notes: Sequence[Line]) -> str:
    cards = cards_of(result, graph, _DIGITS)
    numbers = {node: number for number, node in enumerate(cards)}  # names appear only in labels
    # Text around a large graph must still be legible when the whole is scaled down to a page.
    size = round(13 * max(1, len(cards) / 10) ** 0.4)
    heading = _text(_lines(title, 75), round(size * 1.4), _INK)
    caption = _caption(graph, [*graph.notes(), *notes], size)
    body = "\n".join([*(f"{numbers[node]} [label=<{_card(cards[node])}>];" for node in cards), *_edges(graph, numbers)])
    # A graph has one label, so the title goes on a cluster around everything. Only layers leave room for that.
    if is_layered(graph):
        cluster = f"subgraph cluster {{ label=<{heading}>; labelloc=t; peripheries=0; margin={size};\n{body}\n}}"
        body = f"{_label(caption)} nodesep=0.25; ranksep={size / 30:.2f};\n{cluster}"
    else:
        body = f'{_label([heading, *caption])} labelloc=t; overlap=vpsc; sep="+20"; splines=true;\n{body}'
    return f'digraph "" {{\n{_DEFAULTS}\n{body}\n}}\n'


def _label(rows: Sequence[str]) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return cells and f'label=<<table border="0" cellspacing="0" cellpadding="2">{cells}</table>>;'


def _edges(graph: Graph, numbers: Mapping[str, int]) -> Iterator[str]:
    layers = spread_layers(graph)
    for node, parents in graph.parents.items():
        cut = f', style=dashed, color="{_FAINT}", arrowhead=nonetee' if _is_set(graph, node) else ""
        for parent in parents:
            span = layers[node] - layers[parent] if layers else 1
            yield f"{numbers[parent]} -> {numbers[node]} [minlen={span}{cut}];"
    for above, below in stacked_pairs(graph):
        yield f"{numbers[above]} -> {numbers[below]} [style=invis];"
    for number, scope in enumerate(graph.factors):
        if len(scope) == 2:
            yield f"{numbers[scope[0]]} -> {numbers[scope[1]]} [dir=none];"
        else:
            yield f'f{number} [shape=square, label="", width=0.16, style=filled, color="{_GREY}"];'
            yield from (f"f{number} -> {numbers[node]} [dir=none];" for node in scope)


def _is_set(graph: Graph, node: str) -> bool:
    return node in graph.given and graph.given[node].mark is Mark.SET


def _escaped(text: str) -> str:
    """Graphviz expands escapes such as \\N even in an HTML-like label, and refuses an element with no text."""
    return html.escape(printable(text)).replace("\\", "\\\\") or " "


def _lines(text: str, width: int) -> str:
    return "<br/>".join(map(_escaped, wrapped(text, width)))


def _text(markup: str, size: int, colour: str) -> str:
    return f'<font point-size="{size}" color="{colour}">{markup}</font>'


def _card(card: Card) -> str:
    look = _LOOKS[card.mark]
    rows = "".join(
        f'<tr><td align="left">{_escaped(row.state)}</td><td>{_bar(row, look)}</td>'
        f'<td align="left">{_escaped(row.text)}</td></tr>'
        for row in card.rows
    )
    title = _text(f"<b>{_escaped(card.title)}</b>", 14, look.ink)
    cells = [
        f'<td bgcolor="{look.pale}">{title}</td>',
        *(f'<td bgcolor="{look.pale}">{_text(_lines(text, 36), 11, _INK)}</td>' for text in card.findings),
        f'<td><table border="0" cellspacing="0" cellpadding="2">{rows}</table></td>',
        *([f"<td>{_text(_lines(card.omitted, 32), 10, _GREY)}</td>"] if card.omitted else []),
    ]
    body = "".join(f"<tr>{cell}</tr>" for cell in cells)
    return f'<table {look.frame} bgcolor="white" cellpadding="4">{body}</table>'


def _bar(row: Row, look: _Look) -> str:
    """A bar on a track from 0 to 1. A lighter band reaches one standard error to each side of its end."""
    low, high = (round(BAR_WIDTH * min(max(row.share + sign * row.error, 0), 1)) for sign in (-1, 1))
    pieces = ((low, look.strong), (high - low, f"{look.strong}77"), (BAR_WIDTH - high, _TRACK))
    cells = "".join(f'<td {_fixed(width, 12)} bgcolor="{colour}"></td>' for width, colour in pieces if width)
    return f'<table border="0" cellspacing="0" cellpadding="0" {_fixed(BAR_WIDTH, 12)}><tr>{cells}</tr></table>'


def _fixed(width: int, height: int) -> str:
    """Any other table or cell is stretched to fill the space around it."""
    return f'fixedsize="true" width="{width}" height="{height}"'


def _caption(graph: Graph, notes: Sequence[Line], size: int) -> list[str]:
    """A key to the marks that are used, and then the notes in full."""
    names = {mark: mark.value for mark in Mark if any(given.mark is mark for given in graph.given.values())}
    if any(parents and _is_set(graph, node) for node, parents in graph.parents.items()):
        names[Mark.SET] += ": dashed arcs are cut"
    key = "".join(
        f'<td {look.outline} color="{look.strong}" bgcolor="{look.pale}">{_text(names[mark], size, look.ink)}</td>'
        for mark, look in _LOOKS.items()
        if mark and mark in names
    )
    rows = [f'<table border="0" cellspacing="8" cellpadding="4"><tr>{key}</tr></table>'] if key else []
    for note in notes:
        lines = _lines(note.text, 90)
        rows.append(_text(f"<b>{lines}</b>", size, _ALARM) if note.tone == "doubt" else _text(lines, size - 1, _GREY))
    return rows
