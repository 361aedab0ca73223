"""One side of I − Q on some states, as d x = b + A x, in which each unknown may have a unit of its own.

d is the probability of leaving a state, and A is Q without its diagonal: as it is for values, transposed for mass.
Units are powers of two. So a change of units is exact, and an answer may span more than doubles can.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.solve.iterative.residual import DoubleDouble, leaving_sums, residual
from mcl.engines.chains.solve.iterative.sweeps import Triangles, split
from mcl.numerics.arithmetic import plus, quotient, where
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide, in_units

SLOWEST = 1e-50  # a probability below which the equations get units too, to keep their products in range
LIKE_UNITS = 5  # powers of two within which it does no harm for unknowns to share a unit


class Equations:
    """What does not depend on b. The unknowns are the `states`, in their order."""

    def __init__(self, rows: CsrMatrix, leak: Numbers, states: Ints, left: bool) -> None:
        self.states, self.left, self.longest = states, left, rows.size
        self.links = split(rows, states, transposed=left)
        self.row_units: Ints | None = None
        if isinstance(rows.data, Wide) or isinstance(leak, Wide) or rows.data.min(initial=1) < SLOWEST:
            sources = rows.sources()
            rows = rows._replace(data=Wide.of(where(rows.indices != sources, rows.data, 0)))
            units = Wide.of(plus(rows.totals(), leak)).exponent
            rows, leak = rows._replace(data=in_units(rows.data, units[sources])), in_units(leak, units)
            self.row_units = units[states]
        self.diagonal = leaving_sums(rows, np.asarray(leak), states)
        self._rounded = self.diagonal.high
        self.leaving: Numbers = self._rounded if self.row_units is None else Wide(self._rounded, self.row_units)

    def flat(self, given: Numbers) -> "Scaled":
        """In units for a solution of which nothing is known: one for all values, or one for all flows d x."""
        first = quotient(given, self.leaving)
        if self.left and (self.row_units is not None or self._rounded.max() > 2**LIKE_UNITS * self._rounded.min()):
            units = -Wide.of(self.leaving).exponent
            return self.scaled(given, units + (Wide.of(first).exponent - units).max())
        return self.scaled(given, int(Wide.of(first.sum() if isinstance(first, Wide) else first.max()).exponent))

    def scaled(self, given: Numbers, units: Ints | int) -> "Scaled":
        """With each unknown counted in units of 2^units."""
        row_units = units if self.row_units is None else units + self.row_units
        if isinstance(row_units, int):
            links, matrix = self.links, self._in_one_unit
        else:
            column_units = np.broadcast_to(units, len(self.states))
            lower, upper = (
                half._replace(data=in_units(half.data, row_units[half.rows] - column_units[half.columns]))
                for half in self.links[:2]
            )
            links = Triangles(lower, upper, len(self.states))
            matrix = links.scaled_rows(1 / self._rounded)
        given = in_units(given, row_units)
        return Scaled(self, units, links, given, matrix, given / self._rounded)

    @cached_property
    def _in_one_unit(self) -> Triangles:
        return self.links.scaled_rows(1 / self._rounded)


class Scaled(NamedTuple):
    """Equations in some units: exactly, with `links` and `given`; and divided by d, as x = first + matrix x."""

    equations: Equations
    units: Ints | int
    links: Triangles
    given: Floats
    matrix: Triangles
    first: Floats

    def residual(self, estimate: DoubleDouble) -> tuple[Floats, Floats]:
        """first + matrix x − x, and a bound on its error if x is nowhere negative."""
        return residual(self.links, self.equations.diagonal, self.given, estimate, self.equations.longest)
