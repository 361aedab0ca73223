"""Refining a solution of x = b + G x until its error is proved small in every entry.

N = (I − G)⁻¹ is nowhere negative, and the error is N r for the residual r. So any w with (I − G) w ≥ |r| bounds the
error. Where b has no entry near 0, a multiple of x is such a w. Elsewhere one more solve, a rough one, finds it.
"""

from collections.abc import Callable

import numpy as np

from mcl.engines.chains.solve.iterative.bicgstab import Effort, Stalled, bicgstab
from mcl.engines.chains.solve.iterative.equations import LIKE_UNITS, Equations
from mcl.engines.chains.solve.iterative.multigrid import Level, multilevel
from mcl.engines.chains.solve.iterative.residual import DoubleDouble
from mcl.numerics.accuracy import ROUNDING
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide

ROUNDS = 14
ONE_ROUND = 1e-14  # the most that it is asked to leave of a residual
FAINT_BITS = 500  # an entry this far below its unit waits for a smaller one
MISJUDGED = 1000  # times, by which coarse levels may change an entry without being made again
REMAKES = 8


class Refinement:
    """One solve, every entry of whose solution must be positive. `weights` gives those for `multilevel`."""

    def __init__(self, equations: Equations, given: Numbers, weights: Callable[[], Numbers], effort: Effort) -> None:
        self.equations, self.given, self.weights, self.effort = equations, given, weights, effort
        self.scaled = equations.flat(given)
        self.estimate = DoubleDouble(np.zeros((len(equations.states), 2)))
        self.residual, self.error = self.scaled.first, np.zeros(len(equations.states))
        self._level: Level | None = None
        self._witness: tuple[Floats, Floats] | None = None

    def rough(self) -> Numbers:
        """An estimate that is good only beside its largest entry, and is not proved."""
        correction, _ = self._solve_for(lambda: self.residual, lambda: ONE_ROUND)
        return Wide(np.abs(correction), self.scaled.units)

    def proved(self, target: float) -> tuple[Numbers, float]:
        """The solution, and a bound within the target on the relative error of each entry."""
        tolerance = target * float(self.scaled.first.min()) / 4
        for _ in range(ROUNDS):
            earlier, noise = self._improve(tolerance)
            found, vouches = self.estimate.high, (self.error <= target / 4 * self.scaled.first).all()
            if not vouches and not (known := (found > 1000 * noise) & (self._doubt < found / 100)).all():
                self._fill_in(np.where(known, found, np.maximum(earlier, 0)))
                tolerance = 0.0
                continue
            margin, reach = (self.scaled.first, 1.0) if vouches else self._margin_and_reach()
            bound = 1.01 * reach * float((self._doubt / margin).max()) + 2 * ROUNDING
            if bound <= target and (found := self.estimate.high).min() > 0:
                return Wide(found, self.scaled.units).narrowed(), bound
            if reach * (self.error / margin).max() > target / 2:
                raise Stalled
            tolerance = target * float(margin.min()) / reach / 4
        raise Stalled

    @property
    def _doubt(self) -> Floats:
        return np.abs(self.residual) + self.error

    def _improve(self, tolerance: float) -> tuple[Floats, float]:
        """One round. Returns the estimate before it, and the size of what it could not resolve."""

        def reachable() -> float:
            largest = float(np.abs(self.residual).max())
            return min(max(tolerance, ONE_ROUND * largest), largest / 100)

        correction, noise = self._solve_for(lambda: self.residual, reachable)
        earlier, before = self.estimate.high, np.abs(self.residual).max()
        self.estimate.add(correction)
        self.residual, self.error = self.scaled.residual(self.estimate)
        if not np.abs(self.residual).max() <= before / 10 + self.error.max():
            raise Stalled
        return earlier, noise

    def _margin_and_reach(self) -> tuple[Floats, float]:
        """For some w: a lower bound on (I − G) w, which is positive; and the most that w is of the estimate."""
        if self._witness is None:
            if (found := self.estimate.high).max() > 2**LIKE_UNITS * found.min():
                self._adopt(self.estimate, np.frexp(found)[1])
            witness, _ = self._solve_for(lambda: self.estimate.high, lambda: float(self.estimate.high.min()) / 10)
            residual, error = self.scaled._replace(given=np.zeros_like(witness)).residual(DoubleDouble.of(witness))
            self._witness = witness, -0.99 * residual - error
            if not ((self._witness[1] > self.estimate.high / 10) & (witness > 0)).all():
                raise Stalled
        return self._witness[1], float((self._witness[0] / self.estimate.high).max())

    def _solve_for(self, given: Callable[[], Floats], tolerance: Callable[[], float]) -> tuple[Floats, float]:
        """Making coarse levels can change the units, so the operands are asked for only then."""
        while True:
            self._level = self._level or self._new_level()
            try:
                return bicgstab(self._level, given(), tolerance(), self.effort)
            except Stalled:
                if self.effort.multilevel:
                    raise
                self.effort.multilevel, self._level = True, None

    def _new_level(self) -> Level:
        """Sweeps are slow to fill a cluster behind a weak link. Coarse levels show that, and then start afresh."""
        if not self.effort.multilevel:
            return Level(self.scaled.matrix)
        weights = Wide.of(self.weights())
        for remakes_left in reversed(range(REMAKES)):
            (_, units, _, _, matrix, first), found = self.scaled, self.estimate.high
            is_known = found.min() > 0
            shape = found if is_known else np.full(len(found), first.sum())
            level, shape = multilevel(matrix, first, shape, Wide(weights.mantissa, weights.exponent + units))
            if not (is_known and remakes_left and (shape > MISJUDGED * found).any()):
                break
            self._adopt(DoubleDouble.of(shape), np.frexp(shape)[1])
        return level

    def _fill_in(self, estimate: Floats) -> None:
        """Find the size of the entries that are lost in the rounding of larger ones, and give each its own unit.

        Sweeps build them up from below. An entry is near its size once as many sweeps again could not raise it much.
        """
        done = 0
        while True:
            sweeps = 2 + done // 8
            self.effort.spend(2 * sweeps * self.scaled.matrix.work)
            earlier, estimate = estimate, self.scaled.matrix.smoothed(self.scaled.first, estimate, sweeps)
            done += sweeps
            faint = estimate < 2.0**-FAINT_BITS
            if (faint | (estimate <= earlier * min(2, 1 + 8 * sweeps / done))).all():
                shift = np.where(faint, -FAINT_BITS, np.frexp(estimate)[1])
                self._adopt(DoubleDouble.of(np.where(faint, 0, estimate)), shift)
                if not faint.any():
                    return
                estimate, done = self.estimate.high, 0
            elif not np.isfinite(estimate).all():
                raise Stalled

    def _adopt(self, estimate: DoubleDouble, shift: Ints) -> None:
        """Go on from an estimate in the present units, with the units raised by some powers of two."""
        self._level = self._witness = None
        self.scaled = self.equations.scaled(self.given, self.scaled.units + shift.astype(np.int64))
        self.estimate = DoubleDouble(np.ldexp(estimate.pairs, -shift[:, None]))
        self.residual, self.error = self.scaled.residual(self.estimate)
