"""Refining a solution of x = b + G x until its error is proved small in every entry.

N = (I − G)⁻¹ is nowhere negative, and the error is N r for the residual r. So any w with (I − G) w ≥ |r| bounds the
error. Where b has no entry near 0, a multiple of x is such a w. Elsewhere one more solve, a rough one, finds it.
"""

from collections.abc import Callable

import numpy as np

from mcl.engines.chains.solve.iterative.bicgstab import Effort, Stalled, bicgstab
from mcl.engines.chains.solve.iterative.equations import LIKE_UNITS, Equations
from mcl.engines.chains.solve.iterative.magnitudes import magnitudes
from mcl.engines.chains.solve.iterative.multigrid import Level, multilevel
from mcl.engines.chains.solve.iterative.residual import DoubleDouble
from mcl.numerics.accuracy import ROUNDING
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide

ROUNDS = 12
ONE_ROUND = 1e-14  # the least share of its residual that one round is asked to leave
TOO_LOW = 5  # the factor by which coarse levels may raise a guess without being made again
LEVEL_PRICE = 100  # sweeps that take as long as making them
REMAKES = 8  # the most times that they are made for one guess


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
        correction, _ = self._solve_for(lambda: self.residual, lambda: ONE_ROUND * float(self.residual.max()))
        return Wide(np.abs(correction), self.scaled.units)

    def proved(self, target: float) -> tuple[Numbers, float]:
        """The solution, and a bound within the target on the relative error of each entry.

        The solution vouches for itself where b is everywhere far above the rounding of a residual. Otherwise each
        entry must first stand clear of the noise and nearly fit its equation, or have its size found another way.
        """
        tolerance = target * float(self.scaled.first.min()) / 4
        for _ in range(ROUNDS):
            earlier, noise = self._improve(tolerance)
            found, vouches = self.estimate.high, (self.error <= target / 4 * self.scaled.first).all()
            if not vouches and not (fits := (found > 1000 * noise) & (self._doubt < found / 100)).all():
                known = Wide(np.where(fits, found, np.maximum(earlier, 0)), self.scaled.units)
                sizes = magnitudes(self.equations, self.given, known, self.weights, self.effort)
                self._adopt(DoubleDouble.of(sizes.mantissa), sizes.exponent)
                tolerance = 0.0
                continue
            margin, reach = (self.scaled.first, 1.0) if vouches else self._margin_and_reach()
            # The hundredth covers the rounding of the bound itself.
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
        if (found := self.estimate.high).max() > 2**LIKE_UNITS * found.min():
            self._rescale(self.estimate, found)
        if self._witness is None:
            witness, _ = self._solve_for(lambda: self.estimate.high, lambda: float(self.estimate.high.min()) / 10)
            residual, error = self.scaled._replace(given=np.zeros_like(witness)).residual(DoubleDouble.of(witness))
            self._witness = witness, -0.99 * residual - error
            if not ((self._witness[1] > self.estimate.high / 10) & (witness > 0)).all():
                raise Stalled
        return self._witness[1], float((self._witness[0] / self.estimate.high).max())

    def _solve_for(self, given: Callable[[], Floats], tolerance: Callable[[], float]) -> tuple[Floats, float]:
        """Making coarse levels can change the units, so the operands are asked for only then."""

        def attempt() -> tuple[Floats, float]:
            level, self._level = self._level or self._new_level(), None
            found = bicgstab(level, given(), tolerance(), self.effort)
            self._level = level
            return found

        return self.effort.escalating(attempt)

    def _new_level(self) -> Level:
        """Coarse levels are only as good as the guess that they are made from. They also improve it."""
        if not self.effort.multilevel:
            return Level(self.scaled.matrix)
        weights, found = Wide.of(self.weights()), self.estimate.high
        guess = np.where(found > 0, found, 1 if found.any() else self.scaled.first.sum())
        for remakes_left in reversed(range(REMAKES)):
            _, units, _, _, matrix, first = self.scaled
            self.effort.spend(LEVEL_PRICE * matrix.work)
            level, shape = multilevel(matrix, first, guess, Wide(weights.mantissa, weights.exponent + units))
            least, most = (shape / guess).min(), (shape / guess).max()
            if not remakes_left or not most > TOO_LOW * max(least, 1):
                break
            guess = np.frexp(shape)[0]
            self._rescale(DoubleDouble.of(shape * found.any()), shape)
        return level

    def _rescale(self, estimate: DoubleDouble, sizes: Floats) -> None:
        """Go on from an estimate in the present units, with units near these sizes."""
        shift = np.frexp(sizes)[1].astype(np.int64)
        self._adopt(DoubleDouble(np.ldexp(estimate.pairs, -shift[:, None])), self.scaled.units + shift)

    def _adopt(self, estimate: DoubleDouble, units: Ints) -> None:
        self._level = self._witness = None
        self.scaled, self.estimate = self.equations.scaled(self.given, units), estimate
        self.residual, self.error = self.scaled.residual(estimate)
