"""A result as terminal text."""

import re
from collections.abc import Iterable, Iterator

from mcl.core.results import Result
from mcl.display.blocks import SCREEN, Block, Line, Room, TableBlock
from mcl.display.layout import blocks_of, footnotes, heading
from mcl.display.terminal import bar, left, paint, printable, right, width_of, wrapped

_INDENT = "  "
_STYLES = {"value": "", "caption": "bold", "aside": "dim", "doubt": "yellow"}
_BAR_WIDTH = 30


def render(result: Result, width: int = 100, colour: bool = False, fancy: bool = False, room: Room = SCREEN) -> str:
    """The heading and the answer, with no final line end. `fancy` allows bars and other drawing characters."""
    query, model = map(printable, heading(result))
    title = "  ".join(filter(None, [paint(query, "bold", colour), paint(model, "dim", colour)]))
    if result.kind == "plot":
        from mcl.display.text_plots import plot_lines

        body = [_INDENT + line for line in plot_lines(result.value, width - len(_INDENT), colour, fancy)]
        body += block_lines(footnotes(result.value.subject), width, colour, fancy)
    else:
        body = list(block_lines(blocks_of(result, room), width, colour, fancy))
    return "\n".join([title, *body] if title else body)


def block_lines(blocks: Iterable[Block], width: int, colour: bool, fancy: bool) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Line):
            for line in wrapped(printable(block.text), width - len(_INDENT)):
                yield _INDENT + paint(line, _STYLES[block.tone], colour)
        else:
            yield from ((_INDENT + line).rstrip() for line in _table(block, width - len(_INDENT), colour, fancy))


def _table(table: TableBlock, width: int, colour: bool, fancy: bool) -> Iterator[str]:
    """Columns that do not fit go on below, after the same labels."""
    columns = []
    for number, name in enumerate(map(printable, table.header)):
        cells = [printable(row[number]) for row in table.rows]
        cells = [name, *(cells if number < table.labels else _aligned(cells))]
        widest = max(map(width_of, cells))
        columns.append([(left if number < table.labels else right)(cell, widest) for cell in cells])
    labels = columns[: table.labels]
    panels = [list(labels)]
    for column in columns[table.labels :]:
        if len(panels[-1]) > len(labels) and sum(width_of(each[0]) + 2 for each in [*panels[-1], column]) > width + 2:
            panels.append(list(labels))
        panels[-1].append(column)
    for panel in panels:
        header, *lines = ["  ".join(cells) for cells in zip(*panel, strict=True)]
        spare = min(_BAR_WIDTH, width - width_of(header) - 2)
        if fancy and table.bars and spare >= 5 and panel is panels[0]:
            # Bars show probability itself, unless all of them would be too short to compare.
            full = 1 if max(table.bars) >= 0.25 else max(table.bars) or 1
            bars = (paint(bar(share / full, spare), "cyan", colour) for share in table.bars)
            lines = [f"{line}  {drawn}" for line, drawn in zip(lines, bars, strict=True)]
        if header.strip():
            yield paint(header.rstrip(), "dim", colour)
        yield from lines


def _aligned(cells: list[str]) -> list[str]:
    """Numbers padded so that their points or fraction bars line up, and their ± signs too."""
    if any(" ± " in cell for cell in cells):
        values, signs, errors = zip(*(cell.partition(" ± ") for cell in cells), strict=True)
        pieces = zip(_aligned(list(values)), signs, _aligned(list(errors)), strict=True)
        return [value + sign.ljust(3) + error for value, sign, error in pieces]
    wholes = [len(re.split(r"[./e ]", cell, maxsplit=1)[0]) for cell in cells]
    before = max(wholes, default=0)
    shifted = [" " * (before - whole) + cell for whole, cell in zip(wholes, cells, strict=True)]
    widest = max(map(len, shifted), default=0)
    return [cell.ljust(widest) for cell in shifted]
