"""What fitted chains and networks share: rows that count several times, a prior, and the score of the estimate."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mcl.data.columns import Column, decimal_places
from mcl.data.faults import excerpt
from mcl.data.headings import (
    suggests_amount,
    suggests_count,
    suggests_id,
    suggests_sequences,
    suggests_time,
    suggests_total,
    suggests_weight,
)
from mcl.data.table import Table, written
from mcl.engines.learning.options import FitOptions
from mcl.errors import MclError
from mcl.numerics.arrays import Floats, Ints

_MOST_CROSSED = 4  # columns; with more, cases are all different by chance
_ROWS_SEEN = 1000  # enough to see whether a table has been tallied


def row_weights(
    table: Table, options: FitOptions, read: Sequence[Column], *taken: Column | None, may_be_tallied: bool = True
) -> Floats | None:
    """How many times each row counts. A spare column that looks as if it says so is refused."""
    if options.weight:
        if (column := table.column(options.weight)) in (*read, *taken):
            raise table.header_fault(f"{options.weight} cannot be the weight and have another role")
        weights = table.row_weights(column).values
        if np.isclose(2 * weights[-1], weights.sum(), atol=0) and any(map(suggests_total, _last_row(table))):
            raise table.fault(
                table.height - 1, "this row could be data, or the total of those above", "drop the totals"
            )
        return weights
    for column in table.besides(*read, *taken) if options.weight is None else ():
        if (
            suggests_count(column.name) or (may_be_tallied and _may_be_tally(column, read))
        ) and column.may_hold_amounts(options.is_missing):
            raise table.header_fault(
                f"the column {excerpt(column.title)} could say how many times each row counts",
                f"if it does, add weight={written(column.title)}; if each row counts once, add weight=false",
            )
    return None


def _last_row(table: Table) -> list[str]:
    return [column.cells.words.texts[column.cells.codes[-1]] for column in table.columns if column.array is None]


def _may_be_tally(column: Column, read: Sequence[Column]) -> bool:
    """Whether it looks like the counts of a table in which no two rows are alike."""
    name = column.name
    is_other = suggests_id(name) or suggests_sequences(name) or suggests_time(name) or any(map(str.isdecimal, name))
    is_likely = len(read) <= _MOST_CROSSED and not is_other and column.holds_integers and not column.counts_rows
    if not (is_likely or suggests_amount(name) or suggests_weight(name)):
        return False
    rows = np.stack([each.cells.codes[:_ROWS_SEEN] for each in read], axis=1)
    return len(np.unique(rows, axis=0)) == len(rows)


def tally(bins: Ints, weights: Floats | None, size: int = 0) -> Floats:
    """The total weight in each bin. Decimals add up to decimals, so that `exact` shows 3/10 for 0.1 + 0.2."""
    totals = np.bincount(bins, weights, size).astype(np.float64)
    places = None if weights is None else decimal_places(weights)
    return np.round(totals, places) if places else totals


def smoothed(counts: Floats, prior: Fraction) -> Floats:
    """Weights in proportion to counts + prior. For a simple prior they are whole, so exact answers stay exact."""
    if prior and not 1e-100 <= prior <= 1e100:
        raise MclError("a prior is a count to add, either 0 or between 1e-100 and 1e100")
    scale = prior.denominator if prior.denominator < 2**30 else 1
    places, weights = decimal_places(counts.ravel()), counts * scale + float(prior * scale)
    return np.round(weights, places) if places and scale == prior.denominator else weights


def logliks(counts: Floats, chances: Floats) -> Floats:
    """count × ln chance, which is 0 for a count of 0."""
    terms: Floats = counts * np.log(chances, out=np.zeros(chances.shape), where=counts > 0)
    return terms
