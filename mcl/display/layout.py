"""Each kind of result as lines and tables, which terminal text, Markdown and HTML all show."""

from itertools import islice
from typing import Any

import numpy as np

from mcl.core.labels import label_of
from mcl.core.results import Result
from mcl.display.blocks import Block, Line, Room, TableBlock, both_ends, hidden, with_gap
from mcl.display.digits import number_text
from mcl.display.items import item_text, sequence_text
from mcl.display.number_tables import number_blocks
from mcl.display.terminal import shortened
from mcl.display.views import view_of

_CHECKS = {
    "exact": "checked: the proposal is exact for this question, so the draws miss nothing",
    "bound": "checked by a bound: what the draws may miss is within the error",
    "restarts": "checked by restarts, which found nothing that the draws miss; no bound was tight enough to prove it",
}
_METHODS = {"sample": "independent draws", "antithetic": "antithetic pairs", "weighting": "likelihood weighting"}


def heading(result: Result) -> tuple[str, str]:
    """The query on one line, and the model that answered it."""
    query = shortened(" ".join(result.query.split()), 200)
    return query, f"[{result.model}]" if result.model and result.model != query else ""


def blocks_of(result: Result, room: Room) -> list[Block]:
    return _body(result, room) + footnotes(result)


def footnotes(result: Result) -> list[Block]:
    """How the answer was found, and what must be said about it."""
    facts = [] if result.n is None else [f"n = {result.n:,}"]
    if result.seed is not None:
        facts.append(f"seed = {result.seed}")
    if result.ess is not None:
        facts.append(f"effective sample size {result.ess:,.0f}")
    if result.gain is not None:
        facts.append(f"gain over independent draws {result.gain:.3g}×")
    lines: list[Block] = []
    if facts:
        how = f"sampled by {_METHODS[result.method]}" if result.method in _METHODS else result.method
        lines.append(Line(f"{how or 'sampled'}: {', '.join(facts)}", "aside"))
    if result.stderr is not None:
        lines.append(Line("± is one standard error", "aside"))
    if result.check:
        lines.append(Line(_CHECKS[result.check], "aside"))
    if result.bound is not None and (
        result.accuracy.error_bounds is None or result.bound <= 0.1
    ):  # or each entry shows its own
        lines.append(Line(f"the relative error is at most {result.bound:.2g}", "aside"))
    if result.limit is not None:
        lines.append(Line(f"the long-run limit is {number_text(result.limit)}", "aside"))
    lines += [Line(remark, "aside") for remark in result.remarks]
    return [*lines, Line(f"not to be trusted: {result.doubt}", "doubt")] if result.doubt else lines


def _body(result: Result, room: Room) -> list[Block]:
    if view := view_of(result):
        return view.blocks(result, room)
    value = result.value
    match result.kind:
        case "numbers" | "distribution" if np.ndim(value) == len(result.axes):
            return number_blocks(result, room)
        case "parts":
            return _parts(result, room)
        case "cases":
            return _cases(value, room)
        case "plot":
            return _body(value.subject, room)
    return _plain(result, room)


def _parts(result: Result, room: Room) -> list[Block]:
    assert result.parts is not None
    axis, blocks = result.axes[0], list[Block]()
    for key, part in islice(result.parts.items(), room.parts):
        own = _body(
            part.with_accuracy(bound=part.bound or result.bound, run=part.accuracy.run or result.accuracy.run), room
        )
        own += [note for note in footnotes(part) if note not in footnotes(result) and _is_own(note, part)]
        first = own[0]
        if isinstance(first, Line) and len(own) == 1 and len(first.text) <= 80:
            first = TableBlock(["path" if part.kind == "path" else "value"], [[first.text]])
        if isinstance(first, TableBlock) and (len(part.axes) == 1 or first is not own[0]):
            # One table for all such parts, each named once at its first row.
            rows = [["" if number else key, *row] for number, row in enumerate(first.rows)]
            names = [axis.name, "state" if part.axes and first.header[0] == key else first.header[0], *first.header[1:]]
            last = blocks[-1] if blocks else None
            if isinstance(last, TableBlock) and last.header == names and (last.bars is None) == (first.bars is None):
                last.rows.extend(rows)
                (last.bars or []).extend(first.bars or [])
            else:
                blocks.append(TableBlock(names, rows, first.labels + 1, first.bars))
            blocks += own[1:]
        else:
            blocks += [Line(f"{axis.name} = {key}" if axis.role == "sweep" else key, "caption"), *own]
    return blocks + hidden(len(result.parts) - room.parts, "node" if axis.name == "node" else "part")


def _is_own(note: Block, part: Result) -> bool:
    return isinstance(note, Line) and (note.tone == "doubt" or note.text in part.remarks)


def _plain(result: Result, room: Room) -> list[Block]:
    """Paths, lists, names, truth values and closed forms."""
    value = result.value
    if not isinstance(value, np.ndarray | list) or not np.iterable(value):
        return [
            Line(line) for line in (str(value).splitlines() if result.kind == "formula" else [item_text(value, room)])
        ]
    is_path = result.kind == "path"
    if not result.axes and getattr(value, "ndim", 1) == 1:
        text = sequence_text(value, room.items, room, is_path)
        return [Line(text if is_path else f"[{text}]"), *hidden(len(value) - room.items, "step" if is_path else "item")]
    shown, most = both_ends(len(value), room.rows), room.columns * 2
    rows = [
        [
            result.axes[0].labels[at] if result.axes else str(at + is_path),
            sequence_text(value[at], most, room, is_path) if np.ndim(value[at]) else item_text(value[at], room),
        ]
        for at in shown.tolist()
    ]
    header = [result.axes[0].name if result.axes else "run" if is_path else "item", "path" if is_path else "value"]
    width = value.shape[1] if isinstance(value, np.ndarray) and value.ndim > 1 else 0
    cut = hidden(width - most, "step" if is_path else "item", " in each row")
    return [with_gap(TableBlock(header, rows, 2), shown), *hidden(len(value) - len(shown), "row"), *cut]


def _cases(cases: dict[str, Any], room: Room) -> list[Block]:
    nodes = list(islice(cases, room.columns))
    count = len(cases[nodes[0]])
    shown = both_ends(count, room.rows)
    rows = [[str(at + 1), *(label_of(cases[node][at]) for node in nodes)] for at in shown.tolist()]
    table = with_gap(TableBlock(["case", *nodes], rows, len(nodes) + 1), shown)
    return [table, *hidden(count - len(shown), "case"), *hidden(len(cases) - len(nodes), "node")]
