"""Every solved query on small random chains, in doubles and in Fractions, against the reference."""

import math
import random
from fractions import Fraction as F

import numpy as np
import pytest

from mcl.chains import absorption, longrun, passage, rewards, structure
from mcl.chains.solve import band, censoring
from mcl.errors import MclError
from mcl.numerics.wide import Wide
from tests.chains import solving as reference
from tests.chains.solving import KINDS, assert_same, dot, mix, numbers, random_case, starts

SEEDS = 6
pytestmark = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True, params=["band", "fronts"])
def elimination(request, monkeypatch):
    """Chains this small would all go to the band."""
    if request.param == "fronts":
        monkeypatch.setattr(band, "WIDEST", -1)


def trials(kind):
    for seed in range(SEEDS):
        case = random_case(kind, seed)
        for exact in (False, True) if band.WIDEST > 0 else (False,):
            yield case, case.chain(exact), exact, random.Random(seed)


def subset(case, rng, least=0):
    members = rng.sample(range(case.size), rng.randint(least, min(2, case.size)))
    return members, np.isin(np.arange(case.size), members)


def test_classes_and_periods(kind):
    for case, chain, _, _ in trials(kind):
        assert [tuple(members) for members in structure.closed_classes(chain)] == reference.closed_sets(case.matrix)
        graph = np.array([[bool(p) for p in row] for row in case.matrix])
        returns = [np.linalg.matrix_power(graph, n).diagonal() for n in range(1, 3 * case.size + 1)]
        expected = [math.gcd(*(np.flatnonzero(times) + 1)) for times in np.transpose(returns)]
        assert structure.periods(chain)[structure.classes(chain).component].tolist() == expected


@pytest.mark.parametrize("each_target", [None, "together", "in turn"])
def test_passages(kind, each_target, monkeypatch):
    if each_target == "in turn":
        monkeypatch.setattr(censoring, "is_affordable", lambda _: False)
    for case, chain, exact, rng in trials(kind):
        (members, mask), (avoided, avoiding) = subset(case, rng, 1), subset(case, rng)
        targets, mask = ([[j] for j in range(case.size)], None) if each_target else ([members], mask)
        moments = [reference.passage_moments(case.matrix, target, avoided) for target in targets]
        for start, weights in starts(case, rng, exact):
            hit, first, second = (np.array([[dot(w, m[k]) for m in moments] for w in weights]) for k in range(3))
            assert_same(passage.reach(chain, start, mask, avoiding).numbers, hit, exact)
            divisor = np.where(hit > 0, hit, F(1))
            for given, finite, otherwise in (True, hit > 0, math.nan), (False, hit == 1, math.inf):
                found = passage.passage_time(chain, start, mask, avoiding, given)
                assert_same(found.mean.numbers, np.where(finite, first / divisor, otherwise), exact)
                assert_same(found.missed, 1 - hit, exact)
                variance = second / divisor - (first / divisor) ** 2
                assert_same(Wide.of(found.sd) * found.sd, np.where(finite, variance, math.nan), tolerance=1e-9)


def test_absorption(kind):
    for case, chain, exact, rng in trials(kind):
        ends = reference.closed_sets(case.matrix)
        moments = [reference.passage_moments(case.matrix, end, []) for end in ends]
        steps = [[0 if i in end else m[1][i] for i in range(case.size)] for end, m in zip(ends, moments, strict=True)]
        for start, weights in starts(case, rng, exact):
            chances = np.array([[dot(w, m[0]) for m in moments] for w in weights])
            means = np.array([[dot(w, each) for each in steps] for w in weights]) / np.where(chances > 0, chances, 1)
            found = absorption.absorb(chain, start)
            assert_same(found.probability.numbers, chances, exact)
            assert_same(found.steps, np.where(chances > 0, means, math.nan), exact)


def test_the_long_run(kind):
    def ratio(share, rate):
        return share / rate if rate else math.inf if share else math.nan

    for case, chain, exact, rng in trials(kind):
        assert_same(longrun.stationary(chain).numbers, reference.stationary(case.matrix), exact)
        limit = np.array(reference.limit_matrix(case.matrix))
        reward, (members, mask) = [rng.randint(-2, 3) for _ in range(case.size)], subset(case, rng, 1)
        leaving = [(1 - sum(row[j] for j in members)) * (i in members) for i, row in enumerate(case.matrix)]
        for start, weights in starts(case, rng, exact):
            shares = np.array(weights) @ limit
            assert_same(longrun.shares(chain, start).numbers, shares, exact)
            found = longrun.mean(chain, start, numbers(reward, exact)).numbers
            assert_same(found, [dot(row, reward) for row in shares], exact, 1e-9)
            spells = [[ratio(sum(row[members]), dot(row, leaving))] for row in shares]
            assert_same(longrun.stay(chain, start, mask).numbers, spells, exact)
            spells = [[ratio(p, p * (1 - case.matrix[i][i])) for i, p in enumerate(row)] for row in shares]
            assert_same(longrun.stay(chain, start, None).numbers, spells, exact)


@pytest.mark.parametrize("discount", [1, F(9, 10), 1 - F(1, 10**20)])
def test_totals(kind, discount):
    for case, chain, exact, rng in trials(kind):
        (members, until), reward = subset(case, rng), [rng.choice([0, 0, 1, 2, -1]) for _ in range(case.size)]
        matrix = reference.visit_matrix(case.matrix, members, discount)
        shares = reference.stationary(case.matrix)
        paying = [end for end in reference.closed_sets(case.matrix) if any(reward[i] for i in end)]
        for start, weights in starts(case, rng, exact):
            counts = [[mix(w, column) for column in zip(*matrix, strict=True)] for w in weights]
            assert_same(rewards.visits(chain, start, until, discount).numbers, counts, exact)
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
            assert_same(
                rewards.total(chain, start, numbers(reward, exact), until, discount).numbers, expected, exact, 1e-9
            )
