"""NIST's MatrixMarket format. Rows and columns count from 1."""

import re
from collections.abc import Iterator

import numpy as np

from mcl.core.states import States
from mcl.data.columns import Cells
from mcl.data.faults import Fault, excerpt
from mcl.engines.chains.chain import Chain
from mcl.errors import counted
from mcl.formats.chains.links import Links
from mcl.formats.chains.numbered import read_links, state_comments, with_state_names, write_links
from mcl.formats.chains.transitions import full_rows
from mcl.formats.tables.edge_text import blank_comments
from mcl.formats.tables.grid import SPACES, CellGrid
from mcl.formats.tables.separated import read_grid

_BANNER = re.compile(r"\s*%%?MatrixMarket\s+matrix\s+(coordinate|array)\s+(\S+)\s+(\S+)", re.IGNORECASE)
_SIZE = re.compile(r"\s*(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?[ \t]*$", re.MULTILINE)


def read(text: str, file: str) -> Links:
    if not (banner := _BANNER.match(text)):
        raise Fault("expected a first line such as %%MatrixMarket matrix coordinate real general", line=1)
    layout, field, symmetry = (word.lower() for word in banner.groups())
    for word, known in ((field, ("real", "double", "integer", "pattern")), (symmetry, ("general", "symmetric"))):
        if word not in known:
            raise Fault(f"a matrix that is {excerpt(word)} cannot hold probabilities or weights", line=1)
    body = blank_comments(text)
    line = body.count("\n", 0, len(body) - len(body.lstrip())) + 1
    if not (sizes := _SIZE.match(body)) or (layout == "array") != (sizes[3] is None):
        raise Fault(
            f"expected the numbers of rows{' and columns' if layout == 'array' else ', columns and entries'}", line=line
        )
    size, width = int(sizes[1]), int(sizes[2])
    if size != width or not size:
        raise Fault(f"a chain needs a square matrix, not one of {size:,} by {width:,}", line=line)
    if layout == "array":
        links = _dense(
            read_grid(body[sizes.end() :], file, SPACES, lines_above=line - 1), size, symmetry == "symmetric"
        )
    else:
        links = read_links(body, sizes.end(), 1, size, int(sizes[3]), weighted=field != "pattern")
    return with_state_names(links.both_ways() if symmetry == "symmetric" else links, text)


def _dense(grid: CellGrid, size: int, symmetric: bool) -> Links:
    """Entries column by column; of a symmetric matrix, those on and below the diagonal."""
    weights = Cells(grid.codes, grid.words).weights(grid.line)[grid.codes > 0]
    if len(weights) != (needed := size * (size + 1) // 2 if symmetric else size * size):
        raise Fault(f"the matrix has {counted(len(weights), 'number')}, but needs {needed:,}")
    columns, rows = np.triu_indices(size) if symmetric else np.divmod(np.arange(needed), size)
    return Links(States.of(range(1, size + 1)), rows, columns, weights, printed=grid.words.printed)


def write_chain(chain: Chain, name: str) -> Iterator[str]:
    rows = full_rows(chain)
    yield "%%MatrixMarket matrix coordinate real general\n"
    yield from state_comments(chain.states, 1, "%")
    yield f"{rows.size} {rows.size} {len(rows.indices)}\n"
    yield from write_links(rows, 1)
