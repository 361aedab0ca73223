"""An upper bound U on the probability of the evidence, and a proposal under which no weight passes U.

A bucket that is too large is split into mini-buckets b, whose powers w total 1. By Hölder's inequality,

    Σ_x Π_b f_b  ≤  Π_b (Σ_x f_b^(1/w_b))^w_b.

Drawing x from the mixture Σ_b w_b q_b, with q_b ∝ f_b^(1/w_b), makes each weight U times a product of ratios of a
geometric mean to an arithmetic one. Liu and Ihler, "Bounding the partition function using Hölder's inequality", 2011;
Liu, Fisher and Ihler, "Probabilistic variational bounds for graphical models", 2015.
"""

import math
from collections.abc import Sequence

import numpy as np

from mcl.engines.networks.buckets import Buckets
from mcl.engines.networks.sampling.log_factors import LogFactor, log_sum, multiplied, reciprocal, softmax, summed
from mcl.engines.networks.sampling.proposal import Draw, Potential, Proposal
from mcl.numerics.arrays import Floats
from mcl.runtime.context import progress

_LONGEST_STEP = 0.7  # the share of a whole shift that is made, after the first
_POWER_STEP = 3.0
_MOST_TRIES = 3
_LEAST_POWER = 0.02  # as a share of an even one
_TINY = 1e-300


class _MiniBucket:
    """Some of the tables and messages in the bucket of `scope[0]`."""

    scope: tuple[int, ...]
    rows: Floats  # q: the distribution of the bucket's variable, given the rest of the scope
    message: LogFactor

    def __init__(self, variables: set[int]) -> None:
        self.variables = variables
        self.parts: list[LogFactor | _MiniBucket] = []
        self.power = 1.0
        self.shift: Floats = np.zeros(())  # over the bucket's variable; those of one bucket cancel
        self.visits: Floats = np.ones(())  # the distribution of the rest of the scope
        self.outside: Floats = np.zeros(())  # what the later buckets say of it, in logarithms
        self.entropy = 0.0  # of its rows, as they are visited

    def product(self) -> Floats:
        tables = [part if isinstance(part, LogFactor) else part.message for part in self.parts]
        return multiplied([LogFactor(self.scope[:1], self.shift), *tables], self.scope).logs


class MiniBuckets:
    """A split in which no message has more than `leaves` cells, unless a table had."""

    def __init__(self, tables: Sequence[LogFactor], sizes: Sequence[int], order: Sequence[int], leaves: float) -> None:
        buckets = Buckets[tuple[set[int], LogFactor | _MiniBucket]](order)
        self._buckets: list[list[_MiniBucket]] = []
        self.cells = self.count = 0
        self.bound = math.inf  # a logarithm
        self._step = _LONGEST_STEP
        for table in tables:
            buckets.add((set(table.scope), table), table.scope)
        for variable, parts in buckets:
            self._buckets.append(minis := _split(parts, sizes, leaves * sizes[variable]))
            for mini in minis:
                mini.scope = tuple(sorted(mini.variables, key=buckets.rank.__getitem__))
                mini.power, mini.shift = 1 / len(minis), np.zeros(sizes[variable])
                buckets.add((mini.variables - {variable}, mini), mini.scope[1:])
                self.cells += math.prod(sizes[other] for other in mini.scope)
            self.count += len(minis)
        self._constants = [part for _, part in buckets.constants]
        self.is_exact = self.count == len(self._buckets)

    def tighten(self) -> int:
        """Lower the bound by shifting weight between the mini-buckets of each bucket. Gives the passes that it took."""
        if self.bound == math.inf:
            self.bound = self._pass(1.0)
            return 1
        for minis in reversed(self._buckets):
            _look_back(minis)
        saved = [(mini, mini.shift, mini.power) for minis in self._buckets for mini in minis]
        for tries in range(1, _MOST_TRIES + 1):
            if (bound := self._pass(self._step)) <= self.bound or tries == _MOST_TRIES:
                break
            # Each bucket moves as if the others stood still, so together they can overshoot.
            self._step /= 3
            for mini, shift, power in saved:
                mini.shift, mini.power = shift, power
        self.bound, self._step = bound, min(1.3 * self._step, _LONGEST_STEP)
        return tries

    def _pass(self, step: float) -> float:
        for done, minis in enumerate(self._buckets):
            progress("bounding the probability of the findings", done / len(self._buckets))
            _eliminate(minis, step)
        return sum(float((part if isinstance(part, LogFactor) else part.message).logs) for part in self._constants)

    def proposal(self) -> Proposal:
        draws = []
        terms: list[Potential] = []
        for minis in reversed(self._buckets):
            variable, context = minis[0].scope[0], tuple(sorted({v for mini in minis for v in mini.scope[1:]}))
            if len(minis) == 1:
                draws.append(Draw(variable, minis[0].scope[1:], minis[0].rows))
                continue
            draws.append(Draw(variable, context, mixture=tuple((m.scope[1:], m.power * m.rows) for m in minis)))
            terms += [LogFactor(mini.scope, mini.product() + reciprocal(mini.message.logs)) for mini in minis]
        return Proposal(draws, terms, self.bound, 2 * self.cells)


def _split(
    parts: Sequence[tuple[set[int], LogFactor | _MiniBucket]], sizes: Sequence[int], room: float
) -> list[_MiniBucket]:
    """Largest first, each part joins the mini-bucket that it enlarges least, among those with room."""
    minis: list[_MiniBucket] = []
    for scope, part in sorted(parts, key=lambda part: -len(part[0])):
        # Looking only at the latest keeps a bucket of thousands linear.
        homes = [
            mini
            for mini in minis[-64:]
            if scope <= mini.variables or math.prod(sizes[other] for other in scope | mini.variables) <= room
        ]
        if not homes:
            minis.append(_MiniBucket(set()))
        home = min(homes, key=lambda mini: len(scope - mini.variables), default=minis[-1])
        home.variables |= scope
        home.parts.append(part)
    return minis


def _eliminate(minis: Sequence[_MiniBucket], step: float) -> None:
    """Shift the mini-buckets towards one belief about their variable, favour the surer ones, and send the messages."""
    products = [mini.product() for mini in minis]
    if len(minis) > 1:
        powers = np.array([mini.power * math.exp(-_POWER_STEP * step * mini.entropy) for mini in minis])
        powers = np.maximum(powers / powers.sum(), _LEAST_POWER / len(minis))
        beliefs = []
        for mini, product, power in zip(minis, products, (powers / powers.sum()).tolist(), strict=True):
            mini.power = power
            belief = log_sum(((product + mini.outside) / mini.power).reshape(len(product), -1).T)
            beliefs.append(belief + reciprocal(log_sum(belief)))
        agreed = sum(mini.power * belief for mini, belief in zip(minis, beliefs, strict=True))
        for mini, product, belief in zip(minis, products, beliefs, strict=True):
            shift = step * mini.power * (agreed + reciprocal(belief))  # -inf only where some product is 0 throughout
            mini.shift = mini.shift + shift
            product += shift.reshape(-1, *[1] * (product.ndim - 1))
    for mini, product in zip(minis, products, strict=True):
        mini.rows, total = softmax(product / mini.power)
        mini.message = LogFactor(mini.scope[1:], total * mini.power)


def _look_back(minis: Sequence[_MiniBucket]) -> None:
    """Tell the earlier mini-buckets which of their contexts are visited."""
    for mini in minis:
        joint = mini.rows * mini.visits
        for part in mini.parts:
            if isinstance(part, _MiniBucket):
                part.visits = summed(joint, [axis for axis, v in enumerate(mini.scope) if v not in part.scope[1:]])
        if len(minis) > 1:
            mini.entropy = -float((joint * np.log(mini.rows + _TINY)).sum())
            mini.outside = mini.power * np.log(mini.visits + _TINY) + reciprocal(mini.message.logs)
