"""Rules with powers and distributions, against the same formulas in Fractions and in FLINT's balls."""

import random
from fractions import Fraction as F
from math import comb, factorial

import flint
import numpy as np

import mcl
from mcl.numerics.wide import Wide


def ball(number):
    return flint.arb(number.numerator) / number.denominator if isinstance(number, int | F) else number


def fraction(function, *arguments):
    """A function of FLINT's, to 600 digits."""
    with flint.ctx.workprec(2000):
        mantissa, exponent = function(*map(ball, arguments)).mid().man_exp()
    return int(mantissa) * F(2) ** int(exponent)


def exp(number):
    return fraction(flint.arb.exp, number)


def binomial(k, n, p):
    return comb(n, k) * p**k * (1 - p) ** (n - k) if 0 <= k <= n else 0


def poisson(k, mean):
    return exp(-mean) * F(mean) ** k / factorial(k)


def models(rng, n):
    """For states x in 0..n: rules, and the branches of a state apart from its rest, which goes to the last target."""
    a, steep = F(rng.randint(900, 999), 1000), rng.randint(20, 90)
    yield f"x -> 1: 0.9 * ({a})^x, 0: rest", lambda x: ([(1, F(9, 10) * a**x)], 0)
    yield f"x -> 1: 1 - 0.001^({steep} * x), 0: rest", lambda x: ([(1, 1 - F(1, 1000) ** (steep * x))], 0)
    yield f"x -> 1: 0.5^({steep}00 * x), 0: rest", lambda x: ([(1, F(1, 2) ** (100 * steep * x))], 0)
    yield "x -> 1: exp(-x * 1e-7), 0: rest", lambda x: ([(1, exp(F(-x, 10**7)))], 0)
    yield (
        "x -> 1: 0.99 / (1 + x / 7)^0.3, 2: log(1 + x) / 900, 0: rest",
        lambda x: (
            [(1, F(99, 100) / fraction(pow, 1 + F(x, 7), F(3, 10))), (2, fraction(flint.arb.log, 1 + x) / 900)],
            0,
        ),
    )
    yield f"x -> 1: sqrt(x / {n}), 0: rest", lambda x: ([(1, fraction(flint.arb.sqrt, F(x, n)))], 0)
    yield f"x -> 1: ((x - 5) / {n})^6, 2: 1 - ((x - 5) / {n})^6, 0: rest", lambda x: ([(1, F(x - 5, n) ** 6)], 2)
    yield "x -> 1: min(1, 0.25 * 1.5^x), 0: rest", lambda x: ([(1, min(1, F(3, 2) ** x / 4))], 0)
    yield "x -> 1: max(0, 0.8^x - 0.64), 0: rest", lambda x: ([(1, max(0, F(4, 5) ** x - F(16, 25)))], 0)
    yield "x -> 1: (decay(x) if x > 3 else 1/3), 0: rest", lambda x: ([(1, F(7, 10) ** x if x > 3 else F(1, 3))], 0)
    yield "x -> 1: (-1)^x / 4 + 0.5, 0: rest", lambda x: ([(1, F((-1) ** x, 4) + F(1, 2))], 0)
    yield (
        "x -> 1: 0.5^x, 2: rest / 3, 0: 2 * rest / 3",
        lambda x: ([(1, F(1, 2) ** x), (2, (1 - F(1, 2) ** x) / 3)], 0),
    )
    yield (
        "x -> 1: 0.5^x, 2: (rest if x < 2 else 0.6), 0: (0 if x < 2 else rest - 0.6)",
        lambda x: ([(1, F(1, 2) ** x), (2, min(1 - F(1, 2) ** x, F(3, 5)))], 0),
    )
    yield (
        "x -> 1: 0.5^x when x > 2; x -> 2: 1/8 when x > 4; x -> 0: rest",
        lambda x: ([(1, F(1, 2) ** x * (x > 2)), (2, F(x > 4, 8))], 0),
    )
    yield (
        f"x -> k: binomial(k, {n}, (x / {n})^(1/{1 + steep % 2})) for k in 1..{n}, 0: rest",
        lambda x: ([(k, binomial(k, n, fraction(pow, F(x, n), F(1, 1 + steep % 2)))) for k in range(1, n + 1)], 0),
    )
    yield (
        f"x -> k: binomial(k, x, 1e-{steep}) for k in 0..4, 5: rest",
        lambda x: ([(k, binomial(k, x, F(1, 10**steep))) for k in range(5)], 5),
    )
    yield (
        f"x -> k: 0.5 * binomial(k, x, {a}) for k in 0..x when k != 2, x: rest",
        lambda x: ([(k, binomial(k, x, a) / 2) for k in range(x + 1) if k != 2], x),
    )
    yield (
        f"x -> k: poisson(k, x / {steep}) for k in 0..{n - 1}, {n}: rest",
        lambda x: ([(k, poisson(k, F(x, steep))) for k in range(n)], n),
    )
    yield (
        f"x -> k: poisson(k, 1e-9) for k in 0..2; x -> 3: 1e-40 * x; x -> {n}: rest",
        lambda x: ([(k, poisson(k, F(1, 10**9))) for k in range(3)] + [(3, F(x, 10**40))], n),
    )
    yield (
        f"x -> k: choose(x, k) * choose({n} - x, 4 - k) / choose({n}, 4) for k in 1..4, 0: rest",
        lambda x: ([(k, F(comb(x, k) * comb(n - x, 4 - k), comb(n, 4))) for k in range(1, 5)], 0),
    )


def check_estimates(seed):
    rng = random.Random(seed)
    n = rng.choice([16, 25])
    for rules, branches_of in models(rng, n):
        session = mcl.Session()
        session.run(f"let decay(t) = 0.7^t; chain c {{ states x in 0..{n}; {rules} }}")
        rows, expected = session["c"].rows, {}
        for x in range(n + 1):
            branches, last = branches_of(x)
            for target, probability in [*branches, (last, 1 - sum(probability for _, probability in branches))]:
                expected[x, target] = expected.get((x, target), 0) + probability
        entries = sorted(entry for entry, value in expected.items() if value > 0)
        assert list(zip(rows.sources().tolist(), rows.indices.tolist(), strict=True)) == entries, rules
        exact = Wide.of(np.array([F(expected[entry]) for entry in entries], dtype=object))
        np.testing.assert_allclose((Wide.of(rows.data) / exact).floats(), 1, rtol=1e-15, err_msg=rules)
