"""A chain written as a table: a labelled matrix, or from, to and probability where that would be mostly zeros."""

from collections.abc import Iterable, Iterator
from unicodedata import normalize

import numpy as np

from mcl.data.cells import without_point
from mcl.data.csv_text import written_cell
from mcl.data.faults import excerpt
from mcl.data.table import Table
from mcl.engines.chains.chain import Chain
from mcl.errors import MclError
from mcl.formats.chains.transitions import blocks, full_rows, in_doubles
from mcl.runtime import thresholds
from mcl.runtime.context import progress

_LINK_HEADER, _CORNER = ["from", "to", "probability"], "from/to"


def state_names(table: Table, words: Iterable[str]) -> list[str]:
    """The names that some labels stand for. In a table that mcl may have saved, each is just as it is written."""
    headings = [column.name for column in table.columns]
    return list(words if headings == _LINK_HEADER or headings[0] == _CORNER else map(without_point, words))


def write_chain(chain: Chain, name: str, separator: str = ",") -> Iterator[str]:
    rows = full_rows(chain)
    chances, size = in_doubles(rows), rows.size
    labels = list(map(_label, chain.states))
    if size > thresholds.ALWAYS_A_MATRIX and 4 * len(chances) < size * size:
        yield separator.join(_LINK_HEADER) + "\n"
        for block in blocks(rows, chances):
            yield "".join([f"{labels[a]}{separator}{labels[b]}{separator}{chance!r}\n" for a, b, chance in block])
        return
    yield separator.join([_CORNER, *labels]) + "\n"
    for state, label in enumerate(labels):
        progress("writing", state / size)
        entries = slice(rows.indptr[state], rows.indptr[state + 1])
        cells = np.full(size, "0", dtype=object)
        cells[rows.indices[entries]] = list(map(repr, chances[entries].tolist()))
        yield separator.join([label, *cells.tolist()]) + "\n"


def _label(state: str) -> str:
    # The reader strips padding, composes accents, and cannot tell a carriage return from the end of a line.
    if not state or state != normalize("NFC", state.strip()) or "\r" in state or "\0" in state or len(state) > 10_000:
        raise MclError(f"a table cannot hold the name of the state {excerpt(state)}", "rename it, or save as .mtx")
    return written_cell(state)
