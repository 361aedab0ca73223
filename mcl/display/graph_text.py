"""Distributions on a graph, in characters: each node after its parents, with its bars below it."""

from mcl.core.results import Result
from mcl.display.digits import SHOWN
from mcl.display.graphs import Card, Graph, Mark, cards_of, short_name
from mcl.display.terminal import bar, left, paint, printable, right, shortened, width_of, wrapped
from mcl.errors import listing

_COLOURS = {None: "cyan", Mark.OBSERVED: "yellow", Mark.SOFT: "green", Mark.SET: "magenta"}
_LONGEST_BAR, _SHORTEST_BAR = 40, 5
_MOST_NEIGHBOURS = 20


def graph_lines(result: Result, graph: Graph, width: int, colour: bool, fancy: bool) -> list[str]:
    cards = cards_of(result, graph, SHOWN)
    rows = [row for card in cards.values() for row in card.rows]

    def state(text: str) -> str:
        return printable(shortened(text, max(20, width // 3)))

    margin = 2 + max(width_of(state(row.state)) for row in rows)
    room = max(_SHORTEST_BAR, min(_LONGEST_BAR, width - margin - max(len(row.text) for row in rows) - 4))
    edge = paint("│" if fancy else "|", "dim", colour)
    lines = []
    for node, card in cards.items():
        lines += _heading(card, _links(graph, node, card.mark is Mark.SET, fancy), width, colour)
        for row in card.rows:
            drawn = left(bar(row.share, room) if fancy else "#" * round(row.share * room), room)
            drawn = paint(drawn, _COLOURS[card.mark], colour)
            lines.append(f"{right(state(row.state), margin)} {edge}{drawn}{edge} {row.text}")
        lines += [paint(f"  {line}", "dim", colour) for line in wrapped(card.omitted, width - 2) if line]
    return lines + [line for note in graph.notes() for line in wrapped(printable(note.text), width)]


def _links(graph: Graph, node: str, is_cut: bool, fancy: bool) -> str:
    """The node's parents, and the nodes with which it shares a factor."""
    joined = dict.fromkeys(other for scope in graph.factors if node in scope for other in scope if other != node)
    arrow, cut, line = ("◀──", "◀╳─ cut from", "───") if fancy else ("<--", "<x- cut from", "---")
    groups = ((cut if is_cut else arrow, graph.parents[node]), (line, joined))
    return "  ".join(
        f"{sign} {listing([short_name(name) for name in names], _MOST_NEIGHBOURS)}" for sign, names in groups if names
    )


def _heading(card: Card, links: str, width: int, colour: bool) -> list[str]:
    """The title, the mark and the links, on as few lines as hold them."""
    tag = ": ".join(filter(None, [card.mark.value, ", ".join(card.findings)])) if card.mark else ""
    lines, used = [""], 0
    for text, style in ((card.title, "bold"), (tag and f"[{tag}]", _COLOURS[card.mark]), (links, "dim")):
        for piece in wrapped(printable(text), width - 4) if text else ():
            if used and used + 2 + width_of(piece) > width:
                lines.append("  ")
                used = 2
            gap = "  " * bool(used)
            lines[-1] += gap + paint(piece, style, colour)
            used += len(gap) + width_of(piece)
    return lines
