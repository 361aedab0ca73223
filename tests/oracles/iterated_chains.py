"""Iteration alone, with no room to eliminate: each answer has a bound, and the bound holds against Fractions."""

import random
from contextlib import contextmanager
from fractions import Fraction as F
from functools import cache

import numpy as np

from mcl.engines.chains import longrun, passage
from mcl.engines.chains.chain import Start
from mcl.engines.chains.solve.system import Solver, transient_states
from mcl.runtime.context import current, using
from mcl.runtime.limits import Limits
from tests.chains import solving as reference
from tests.chains.solving import KINDS, SHAPES, Case, assert_same, numbers, random_case, shaped_case


@contextmanager
def without_elimination():
    with using(current()._replace(limits=Limits(fill=0))):
        yield


def assert_within_bound(answer, expected):
    assert 0 < answer.accuracy.bound <= 1e-9
    assert_same(answer, expected, tolerance=0)


def check_both_sides(case, rng):
    chain = case.chain()
    inside = transient_states(chain, np.arange(case.size) == rng.randrange(case.size))
    unknown = np.flatnonzero(inside).tolist()
    for left in (False, True) if unknown else ():
        far = rng.choice([1, F(1, 10**400), F(10**95)])
        for given in [far] * case.size, [far * (state in unknown[:2]) for state in range(case.size)]:
            with without_elimination():
                solver = Solver(chain, inside)
                found = solver.answer((solver.left if left else solver.right)(numbers(given, False)), 1)
            assert_within_bound(
                found, reference.solve(np.transpose(case.matrix) if left else case.matrix, unknown, given)
            )


def check_iterated(seed):
    rng = random.Random(seed)
    for kind in ("stiff", "periodic", "reducible", KINDS[seed % len(KINDS)]):
        check_both_sides(random_case(kind, seed % 3, 6 if kind == "beyond" else 10), rng)
    check_both_sides(shaped_case(SHAPES[seed % len(SHAPES)], seed % 2), rng)


@cache
def clusters(count, size, weakness, seed):
    """Tangles in a ring, with one weak link from each to the next."""
    rng, total = random.Random(seed), count * size
    links = [[F(0)] * total for _ in range(total)]
    for state, row in enumerate(links):
        first = state - state % size
        for other in first + (state + 1) % size, first + rng.randrange(size):
            row[other] += rng.randint(1, 9)
        if state == first:
            row[(state + size + 1) % total] += F(rng.randint(1, 9), 10**weakness)
    return Case([[weight / sum(row) for weight in row] for row in links])


def check_traps(seed):
    """Links too weak for doubles, and for doubles of doubles."""
    for count, weakness in (2, 9), (3, 18), (4, 40), (2, 400):
        case = clusters(count, 4, weakness, seed % 2)
        chain, last = case.chain(), case.size - 1
        with without_elimination():
            shares = longrun.stationary(chain)
            time = passage.passage_time(chain, Start(np.array([2])), np.arange(case.size) == last, None, False).mean
        assert_within_bound(shares, reference.stationary(case.matrix))
        assert_within_bound(time, [[reference.passage_moments(case.matrix, (last,), ())[1][2]]])
