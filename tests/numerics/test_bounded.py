"""Every bound holds against FLINT's balls, and is near the precision of a pair of doubles."""

import math
import operator
import random
from fractions import Fraction as F

import flint
import numpy as np
import pytest

from mcl.numerics import counts
from mcl.numerics.bounded import Bounded


@pytest.fixture(autouse=True)
def _precision():
    with flint.ctx.workprec(400):
        yield


def operands(seed, scale=1, signed=False, count=300):
    rng = random.Random(seed)
    tops = [rng.getrandbits(rng.choice([3, 40, 61, 200])) + 1 for _ in range(count)]
    numbers = [
        F(top, rng.randint(top // 4 + 1, 2 * top)) * scale * rng.choice([1, -1 if signed else 1]) for top in tops
    ]
    parts = ([number.numerator for number in numbers], [number.denominator for number in numbers])
    return operator.truediv(*map(Bounded.of_integers, parts)), [flint.arb(a) / b for a, b in zip(*parts, strict=True)]


def assert_encloses(found, truths, within):
    for row, truth in enumerate(truths):
        unit = flint.arb(2) ** int(found.exponent[row]) if found.high[row] or found.radius[row] else 0
        gap = abs((flint.arb(found.high[row]) + found.low[row]) * unit - truth)
        assert gap.mid() <= (found.radius[row] * unit if unit else 0)
        assert not truth.mid() or (found.radius[row] * flint.arb(unit)).mid() <= (within * abs(truth)).mid()


@pytest.mark.parametrize("scale", [1, F(1, 10**20), F(10**700)])
@pytest.mark.parametrize("sign", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic(sign, scale):
    (first, firsts), (second, seconds) = operands(1, signed=True), operands(2, scale * F(1009, 1000), signed=True)
    assert_encloses(sign(first, second), list(map(sign, firsts, seconds)), 1e-25)


@pytest.mark.parametrize("scale", [F(1, 10**40), F(1, 10**4), 1, 700, 10**9])
def test_exp(scale):
    found, truths = operands(3, scale, signed=True)
    assert_encloses(found.exp(), [truth.exp() for truth in truths], 1e-28 * (1 + scale))


@pytest.mark.parametrize("scale", [F(1, 10**900), F(1009, 1000), 10**9])
def test_log_and_power(scale):
    (base, bases), (power, powers) = operands(4, scale), operands(5, 1000, signed=True)
    assert_encloses(base.log(), [truth.log() for truth in bases], 1e-24)
    assert_encloses(base**power, list(map(pow, bases, powers)), 1e-21)


def test_an_error_is_carried_through_each_function():
    rough = Bounded.of(1.5, 0.0, 1e-9)
    for function in (
        lambda x: x.exp(),
        lambda x: x.log(),
        lambda x: x * x,
        lambda x: x**x,
        lambda x: (x + x) / (x * x),
    ):
        for edge in (-1e-9, 1e-9):
            assert_encloses(function(rough), [function(flint.arb(1.5) + edge)], 1e-7)


def test_what_has_no_value_stays_in_doubt():
    zero, below = Bounded.of(0), Bounded.of(-2)
    unknown = counts.exactly(F(1, 3)) - counts.exactly(F(1, 3))
    for found in (
        below.log(),
        zero.log(),
        below / zero,
        below**below,
        zero**below,
        below / unknown,
        Bounded.of(1e20).exp(),
    ):
        assert not any(each.is_sure[0] for each in (found, found * zero, found**zero, (found + below).exp()))
    assert not unknown.is_sure[0]
    assert (zero ** Bounded.of(3)).is_zero[0]
    assert_encloses(zero**zero, [flint.arb(1)], 1e-28)


def test_totals_of_groups():
    found, truths = operands(6, F(1, 10**500), count=3000)
    groups = np.random.default_rng(1).choice([0, 2, 3], 3000, p=[0.9, 0.099, 0.001])
    sums = [
        sum((truth for truth, its in zip(truths, groups, strict=True) if its == group), flint.arb(0))
        for group in range(4)
    ]
    assert_encloses(found.totals(groups, 4), sums, 1e-28)


@pytest.mark.parametrize("tries", [0, 7, 199, 200, 5000, 10**9])
def test_binomial_terms(tries):
    chance = F(3, 1000)
    ks = np.unique([-1, 0, 1, 199, 200, 201, tries * 3 // 1000, tries // 2, tries + 1])
    distribution = counts.Counts.binomial(np.array([tries]), counts.exactly(chance), counts.exactly(1 - chance))
    p = flint.arb(3) / 1000
    truths = [
        flint.arb.bin_uiui(tries, k) * p**k * (1 - p) ** (tries - k) if 0 <= k <= tries else flint.arb(0)
        for k in ks.tolist()
    ]
    assert_encloses(
        distribution.probabilities(ks, np.zeros_like(ks)), truths, 1e-27 * (9 + tries * math.log(9 + tries))
    )
