"""What the branches of some situations leave of 1, for `rest`."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mcl.language.values import scalars
from mcl.language.values.operators import arithmetic
from mcl.language.values.types import Value
from mcl.language.values.vectors import as_rationals, expanded, gather, varies, vector_of
from mcl.numerics.arrays import Ints
from mcl.numerics.rationals import Rationals

if TYPE_CHECKING:
    from mcl.language.rules.estimates import Estimate
    from mcl.numerics.bounded import Bounded

# Probabilities, and the row that each is taken from (None: one from every row).
Exact: TypeAlias = tuple[Ints | None, Value]
Estimated: TypeAlias = tuple[Ints | None, "Estimate"]

TERMS_PER_BRANCH = 4  # of a distribution, that may be summed for its remainder
LEAST_TERMS = 10**7


def left_exactly(parts: Sequence[Exact], size: int) -> Value:
    return arithmetic("-", 1, _totals(parts, size))


def left_by_estimates(left: Value, parts: Sequence[Estimated], size: int) -> "Bounded":
    """What some estimates leave of what is left. Where a distribution leaves little, its other terms are summed."""
    from mcl.language.rules.estimates import Unsuited, bounded
    from mcl.numerics.bounded import Bounded

    try:
        whole, taken = bounded(left), bounded(arithmetic("-", 1, left) if any(e.terms for _, e in parts) else 0)
    except Unsuited:
        return Bounded.of(np.full(size, np.nan))
    totals = [found.numbers if rows is None else found.numbers.totals(rows, size) for rows, found in parts]
    rest = whole - reduce(add, totals)
    for total, (rows, (_, terms)) in zip(totals, parts, strict=True):
        if terms and rows is not None and (wanted := ~rest.is_sure[owners := rows[terms.firsts]]).any():
            most = LEAST_TERMS + TERMS_PER_BRANCH * len(rows)
            others = terms.distributions.others(terms.counts, terms.which, wanted, most)[wanted]
            besides = reduce(add, [each for each in totals if each is not total], taken.spread(size))
            rest[owners[wanted]] = others - besides[owners[wanted]]
    return rest


def _totals(parts: Sequence[Exact], size: int) -> Value:
    """The exact sum of the probabilities in each row."""
    total: Value = 0
    loose: dict[int, Value] = {}
    for rows, probability in parts:
        rationals = as_rationals(probability)
        if rows is None:
            total = arithmetic("+", total, probability)
        elif len(rows) > 1 and not varies(probability):
            total = arithmetic("+", total, arithmetic("*", Rationals(np.bincount(rows, minlength=size)), probability))
        elif len(rows) > 1 and rationals is not None and isinstance(rationals.bottom, int):
            total = arithmetic("+", total, rationals.totals(rows, size))
        elif len(rows) > 1 and (rows[1:] > rows[:-1]).all():
            places, present = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=bool)
            places[rows], present[rows] = np.arange(len(rows)), True
            total = arithmetic("+", total, arithmetic("*", gather(probability, places), present))
        else:
            for row, share in zip(rows.tolist(), expanded(probability, len(rows)), strict=True):
                loose[row] = scalars.add(loose.get(row, 0), share)
    if loose:
        codes = np.zeros(size, dtype=np.int64)
        codes[list(loose)] = np.arange(1, len(loose) + 1)
        total = arithmetic("+", total, vector_of([0, *loose.values()], codes))
    return total
