"""What fitted chains and networks share: rows that count several times, a prior, and the score of the estimate."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mcl.data.columns import Column
from mcl.data.faults import excerpt
from mcl.data.headings import suggests_amount, suggests_count
from mcl.data.table import Table, written
from mcl.engines.learning.options import FitOptions
from mcl.errors import MclError
from mcl.numerics.arrays import Floats

_ROWS_SEEN = 1000  # enough to see whether a table has been tallied


def row_weights(table: Table, options: FitOptions, read: Sequence[Column], *taken: Column | None) -> Floats | None:
    """How many times each row counts. A spare column that looks as if it says so is refused."""
    if options.weight:
        if (column := table.column(options.weight)) in (*read, *taken):
            raise table.header_fault(f"{options.weight} cannot be the weight and have another role")
        return table.row_weights(column).values
    for column in table.besides(*read, *taken) if options.weight is None else ():
        is_suspect = suggests_count(column.name) or (suggests_amount(column.name) and read and _is_tallied(read))
        if is_suspect and column.holds_numbers:
            raise table.header_fault(
                f"the column {excerpt(column.title)} could say how many times each row counts",
                f"if it does, add weight={written(column)}; if each row counts once, add weight=false",
            )
    return None


def _is_tallied(read: Sequence[Column]) -> bool:
    """Whether no two rows are alike in these columns."""
    rows = np.stack([column.cells.codes[:_ROWS_SEEN] for column in read], axis=1)
    return len(np.unique(rows, axis=0)) == len(rows)


def smoothed(counts: Floats, prior: Fraction) -> Floats:
    """Weights in proportion to counts + prior. For a simple prior they are whole, so exact answers stay exact."""
    if prior and not 1e-100 <= prior <= 1e100:
        raise MclError("a prior is a count to add, either 0 or between 1e-100 and 1e100")
    scale = prior.denominator if prior.denominator < 2**30 else 1
    return counts * scale + float(prior * scale)


def logliks(counts: Floats, chances: Floats) -> Floats:
    """count × ln chance, which is 0 for a count of 0."""
    terms: Floats = counts * np.log(chances, out=np.zeros(chances.shape), where=counts > 0)
    return terms
