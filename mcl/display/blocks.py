"""What a result is laid out as, before it becomes terminal text, Markdown or HTML."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from mcl.core.labels import Picked
from mcl.errors import counted
from mcl.numerics.arrays import Ints


class Line(NamedTuple):
    text: str
    tone: Literal["value", "caption", "aside", "doubt"] = "value"


class TableBlock(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many leading columns hold names; the others hold numbers
    bars: list[float] | None = None  # a probability for each row


Block = Line | TableBlock


class Room(NamedTuple):
    """How much is shown before the rest is only counted."""

    rows: int = 40
    columns: int = 12
    parts: int = 50
    items: int = 300
    digits: int = 40


SCREEN = Room()
UNCUT = Room(*[2**62] * len(Room._fields))


def both_ends(count: int, most: int) -> Ints:
    """All of the positions if they fit, and otherwise the first and the last few."""
    if count <= most:
        return np.arange(count)
    return np.append(np.arange(most // 2), np.arange(count - most // 4, count))


def labels_at(labels: Sequence[str], positions: Ints) -> list[str]:
    return Picked(labels, positions)[:]


def with_gap(table: TableBlock, positions: Ints) -> TableBlock:
    """Mark the place where `both_ends` left rows out."""
    for gap in (np.flatnonzero(np.diff(positions) > 1) + 1).tolist():
        table.rows.insert(gap, ["…"] + [""] * (len(table.header) - 1))
        if table.bars is not None:
            table.bars.insert(gap, 0.0)
    return table


def hidden(count: int, noun: str, detail: str = "") -> list[Block]:
    return [Line(f"… {counted(count, 'more ' + noun)}{detail}", "aside")] if count > 0 else []
