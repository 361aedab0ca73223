"""The transpose of a sparse matrix, by a counting sort of its entries that threads share."""

from itertools import pairwise

import numpy as np

from mcl.chains.rows import Rows
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.kernel import kernel, unsigned
from mcl.numerics.threads import in_parallel

PARTS = 4
WORTH_THREADS = 300_000  # entries


def even_spans(indptr: Ints, count: int = PARTS) -> list[tuple[int, int]]:
    """Runs of rows with about as many entries each."""
    cuts = np.searchsorted(indptr, np.arange(1, count) * indptr[-1] // count)
    return list(pairwise([0, *cuts.tolist(), len(indptr) - 1]))


def transposed_rows(rows: Rows) -> Rows:
    indptr, indices, data = rows
    if not (isinstance(data, np.ndarray) and data.dtype == np.float64):
        # The kernel moves only doubles, so it is given each entry's number to move.
        moved = transposed_rows(Rows(indptr, indices, np.arange(len(indices), dtype=np.float64)))
        return moved._replace(data=data[np.asarray(moved.data, dtype=np.intp)])
    spans = even_spans(indptr, PARTS if len(indices) >= WORTH_THREADS else 1)
    bounds, sources, values = np.zeros_like(indptr), np.empty_like(indices), np.empty_like(data)
    places, deal = np.zeros((len(spans), rows.size), dtype=np.int64), _deal.sized(2 * len(indices))

    def sweep(filling: bool) -> None:
        def run(part: int) -> None:
            deal(indptr, indices, data, spans[part], places[part], filling, sources, values)

        in_parallel(run, range(len(spans)))

    sweep(filling=False)
    end = np.cumsum(places.sum(axis=0), out=bounds[1:])
    for counts in places[::-1]:
        end = np.subtract(end, counts, out=counts)
    sweep(filling=True)
    return Rows(bounds, sources, values)


@kernel
def _deal(
    indptr: Ints,
    indices: Ints,
    data: Array,
    span: tuple[int, int],
    places: Ints,
    filling: bool,
    sources: Ints,
    values: Array,
) -> None:
    """Advance each column's place past the entries of some rows, which counts them or copies them there."""
    for row in range(span[0], span[1]):
        for entry in range(indptr[row], indptr[row + 1]):
            column = unsigned(indices[unsigned(entry)])
            place = places[column]
            if filling:
                sources[unsigned(place)], values[unsigned(place)] = row, data[unsigned(entry)]
            places[column] = place + 1
