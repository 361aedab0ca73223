"""The mixing time: the first n at which d(n) = max over starts of the total variation from stationarity is at most eps.

d never rises, so n is found bit by bit from the deviations E(n) = Pⁿ - Π at powers of two, with E(a + b) = E(a) E(b).
While d is large P itself is squared, which keeps a slow leak; once it is small E is, which keeps a tiny d's digits.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from mcl.chains import horizon, longrun, structure
from mcl.chains.chain import Chain, Start
from mcl.chains.stepping.dense import dense_matrix, multiply, stochastic
from mcl.errors import MclError
from mcl.numerics.arrays import Floats
from mcl.numerics.context import limits, progress
from mcl.numerics.wide import as_floats

_TIE = 1e-12  # a distance this close to eps, relatively, is settled in fractions where they are cheap
_EXACT_STATES, _EXACT_STEPS = 30, 500
_MOST_BITS = 850  # beyond this the floor of `multiply` would pass for a leak


def mixing_time(chain: Chain, eps: Fraction) -> int | float:
    """inf where there is no such n: with several closed classes, or a period that keeps d above eps."""
    if eps < Fraction(1, 10**250):
        raise MclError("eps must be positive, and at least 1e-250", "0.25 is the usual choice")
    if eps >= 1:
        return 0
    closed = structure.classes(chain).closed
    if closed.sum() > 1 or eps < 1 - Fraction(1, int(structure.periods(chain)[closed][0])):
        return math.inf
    _afford(chain, 1)
    shares = as_floats(longrun.stationary(chain).numbers)
    if _is_mixed(chain, np.eye(len(chain)) - shares, 0, eps):
        return 0
    power = as_floats(dense_matrix(chain))
    deviations = [power - shares]
    while not _is_mixed(chain, deviations[-1], 2 ** (len(deviations) - 1), eps):
        _afford(chain, len(deviations) + 1)
        if _distance(deviations[-1]) < 0.25:
            deviations.append(deviations[-1] @ deviations[-1])
        else:
            power = stochastic(multiply(power, power))
            deviations.append(power - shares)
    steps, deviation = 0, None  # the last step known to be unmixed
    for bit in reversed(range(len(deviations) - 1)):
        progress("finding the mixing time")
        later = deviations[bit] if deviation is None else deviation @ deviations[bit]
        if not _is_mixed(chain, later, steps + 2**bit, eps):
            steps, deviation = steps + 2**bit, later
    return steps + 1


def _afford(chain: Chain, bits: int) -> None:
    progress("finding the mixing time")
    what, instead = f"the mixing time of {len(chain):,} states", 'ask for the gap with "spectrum top=2"'
    limits().check("cells", (bits + 4) * len(chain) ** 2, what, instead)
    limits().check("operations", 2 * bits * len(chain) ** 3, what, instead)
    if bits > _MOST_BITS:
        raise MclError("the chain takes more than 1e250 steps to mix")


def _distance(deviation: Floats) -> float:
    return float(np.abs(deviation).sum(axis=1).max() / 2)


def _is_mixed(chain: Chain, deviation: Floats, steps: int, eps: Fraction) -> bool:
    distance = _distance(deviation)
    doubtful = abs(distance - eps) <= _TIE * eps or (eps < _TIE and distance < _TIE)
    if doubtful and len(chain) <= _EXACT_STATES and steps <= _EXACT_STEPS:
        try:
            exact = chain.exactly()
            power: Any = horizon.at_steps(exact, Start(np.arange(len(chain))), None, [steps], None).numbers
            return bool(abs(power[:, 0] - longrun.stationary(exact).numbers).sum(axis=1).max() <= 2 * eps)
        except MclError:  # The chain is irrational, or its fractions are too long: the doubles must decide.
            pass
    return distance <= eps * (1 + _TIE / 100)
