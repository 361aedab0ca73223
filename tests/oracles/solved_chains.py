"""Every query that solves a system, against textbook linear algebra in Fractions."""

import math
import random
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest

import mcl
from mcl.engines.chains import absorption, longrun, passage, rewards, structure
from mcl.engines.chains.solve.system import Solver, transient_states
from mcl.errors import MclError
from mcl.numerics.answer import Answer
from mcl.numerics.wide import Wide
from tests.chains import solving as reference
from tests.chains.solving import KINDS, SHAPES, assert_same, dot, mix, numbers, random_case, shaped_case, starts


def check_solved(seed, exact=False, kind=None):
    """Both sides of a system on every kind and shape of chain, and every query on one of them."""
    cases = check_systems(seed, exact)
    check_every_query(cases[KINDS.index(kind) if kind else seed // 2 % len(KINDS)], exact, seed % 2)


def check_systems(seed, exact=False):
    cases = [random_case(kind, seed % 2, 7 if kind == "beyond" else 12) for kind in KINDS]
    for case in cases + [shaped_case(shape, seed % 2) for shape in SHAPES]:
        check_system(case, case.chain(exact), exact, random.Random(seed % 2))
    return cases


def check_every_query(case, exact, seed):
    chain = case.chain(exact)
    for check in (check_classes, check_passages, check_absorption, check_long_run, check_totals):
        check(case, chain, exact, random.Random(seed))


@cache
def _solution(matrix, left, unknown, given):
    return reference.solve(np.transpose(matrix) if left else matrix, unknown, given)


def check_system(case, chain, exact, rng):
    inside = transient_states(chain, np.arange(case.size) == rng.randrange(case.size))
    solver, unknown = Solver(chain, inside), tuple(np.flatnonzero(inside).tolist())
    for far in (1, F(1, 10**170), F(10**95)):  # The factor may fit in doubles while the solution does not.
        given = tuple(rng.choice([0, 1, 5]) * far for _ in inside)
        for left in (False, True):
            found = (solver.left if left else solver.right)(numbers(given, exact))
            assert_same(found, _solution(case.matrix, left, unknown, given), exact, solver.error(1) or 1e-13)


def subset(case, rng, least=0):
    members = rng.sample(range(case.size), rng.randint(least, min(2, case.size)))
    return tuple(members), np.isin(np.arange(case.size), members)


def check_classes(case, chain, exact, rng):
    assert [tuple(members) for members in structure.closed_classes(chain)] == reference.closed_sets(case.matrix)
    graph = np.array([[bool(p) for p in row] for row in case.matrix])
    returns = [np.linalg.matrix_power(graph, n).diagonal() for n in range(1, 3 * case.size + 1)]
    expected = [math.gcd(*(np.flatnonzero(times) + 1)) for times in np.transpose(returns)]
    assert structure.periods(chain)[structure.classes(chain).component].tolist() == expected


def check_passages(case, chain, exact, rng):
    for each_target in (False, True):
        (members, mask), (avoided, avoiding) = subset(case, rng, 1), subset(case, rng)
        targets, mask = ([(j,) for j in range(case.size)], None) if each_target else ([members], mask)
        moments = [reference.passage_moments(case.matrix, target, avoided) for target in targets]
        for start, weights in starts(case, rng, exact):
            hit, first, second = (np.array([[dot(w, m[k]) for m in moments] for w in weights]) for k in range(3))
            assert_same(passage.reach(chain, start, mask, avoiding), hit, exact)
            divisor = np.where(hit > 0, hit, F(1))
            for given, finite, otherwise in (True, hit > 0, math.nan), (False, hit == 1, math.inf):
                found = passage.passage_time(chain, start, mask, avoiding, given)
                assert_same(found.mean, np.where(finite, first / divisor, otherwise), exact)
                assert_same(found.mean._replace(numbers=found.missed), 1 - hit, exact, 1e-9)
                variance = second / divisor - (first / divisor) ** 2
                assert_same(Wide.of(found.sd) * found.sd, np.where(finite, variance, math.nan), tolerance=1e-9)


def check_absorption(case, chain, exact, rng):
    ends = reference.closed_sets(case.matrix)
    moments = [reference.passage_moments(case.matrix, end, ()) for end in ends]
    steps = [[0 if i in end else m[1][i] for i in range(case.size)] for end, m in zip(ends, moments, strict=True)]
    for start, weights in starts(case, rng, exact):
        chances = np.array([[dot(w, m[0]) for m in moments] for w in weights])
        means = np.array([[dot(w, each) for each in steps] for w in weights]) / np.where(chances > 0, chances, 1)
        found = absorption.absorb(chain, start)
        assert_same(found.probability, chances, exact)
        assert_same(found.probability._replace(numbers=found.steps), np.where(chances > 0, means, math.nan), exact)


def check_long_run(case, chain, exact, rng):
    def ratio(share, rate):
        return share / rate if rate else math.inf if share else math.nan

    assert_same(longrun.stationary(chain), reference.stationary(case.matrix), exact)
    limit = np.array(reference.limit_matrix(case.matrix))
    reward, (members, mask) = [rng.randint(-2, 3) for _ in range(case.size)], subset(case, rng, 1)
    leaving = [(1 - sum(row[j] for j in members)) * (i in members) for i, row in enumerate(case.matrix)]
    for start, weights in starts(case, rng, exact):
        shares = np.array(weights) @ limit
        assert_same(longrun.time_shares(chain, start), shares, exact)
        found = longrun.mean(chain, start, numbers(reward, exact))
        assert_same(found, [dot(row, reward) for row in shares], exact, 1e-9)
        spells = [[ratio(sum(row[list(members)]), dot(row, leaving))] for row in shares]
        assert_same(longrun.stay(chain, start, mask), spells, exact)
        spells = [[ratio(p, p * (1 - case.matrix[i][i])) for i, p in enumerate(row)] for row in shares]
        assert_same(longrun.stay(chain, start, None), spells, exact)


def check_totals(case, chain, exact, rng):
    for discount in (1, F(9, 10), 1 - F(1, 10**20)):
        (members, until), reward = subset(case, rng), [rng.choice([0, 0, 1, 2, -1]) for _ in range(case.size)]
        matrix = reference.visit_matrix(case.matrix, members, discount)
        shares = reference.stationary(case.matrix)
        paying = [end for end in reference.closed_sets(case.matrix) if any(reward[i] for i in end)]
        for start, weights in starts(case, rng, exact):
            counts = [[mix(w, column) for column in zip(*matrix, strict=True)] for w in weights]
            assert_same(rewards.visits(chain, start, until, discount), counts, exact)
            gains = [
                [sum(shares[i] * reward[i] for i in end) for end in paying if row[end[0]] == math.inf] for row in counts
            ]
            signs = [{(gain > 0) - (gain < 0) for gain in each} for each in gains]
            if any(0 in each or len(each) > 1 for each in signs):
                with pytest.raises(MclError, match="has no value"):
                    rewards.total(chain, start, numbers(reward, exact), until, discount)
                continue
            expected = [
                min(sign) * math.inf if sign else dot(row, reward) for sign, row in zip(signs, counts, strict=True)
            ]
            assert_same(rewards.total(chain, start, numbers(reward, exact), until, discount), expected, exact, 1e-9)


def check_cancelling(seed):
    """A reward whose long-run mean is a tiny part of its gains and its losses."""
    case, net = shaped_case("hub", seed % 2), F(1, 10**11)
    shares = reference.stationary(case.matrix)
    first, second = random.Random(seed).sample(range(case.size), 2)
    gain, loss = round((shares[second] + net) * 10**12), round(shares[first] * 10**12)
    reward = [gain * (i == first) - loss * (i == second) for i in range(case.size)]
    session = mcl.Session()
    session["c"] = case.chain()
    found = session.eval("expect amounts longrun", amounts=reward)
    assert_same(Answer.bounded(np.array([found.value]), found.bound), [dot(shares, reward)], tolerance=1e-9)
