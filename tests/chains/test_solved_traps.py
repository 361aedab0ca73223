"""Chains with known answers, on which ordinary linear algebra loses every digit or leaves the range of a double."""

import math
from fractions import Fraction as F

import numpy as np
import pytest

import mcl
from mcl.core.csr import CsrMatrix
from mcl.engines.chains import absorption, longrun, passage, rewards, structure
from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.solve import methods
from mcl.errors import LimitError, MclError
from mcl.runtime.context import Context, using
from tests.chains.solving import assert_same, numbers


def chain_of(size, row, exact=False):
    edges = [(i, j, p) for i in range(size) for j, p in row(i) if p]
    sources, targets, chances = zip(*edges, strict=True)
    rows = CsrMatrix.from_edges(size, np.array(sources), np.array(targets), numbers(chances, exact))
    return Chain(rows, range(size), rebuild_exactly=lambda: chain_of(size, row, exact=True))


def walk(last, up, absorbing=False):
    def row(x):
        return [(x, 1)] if absorbing and x in (0, last) else [(min(x + 1, last), up), (max(x - 1, 0), 1 - up)]

    return chain_of(last + 1, row)


def at(state):
    return Start(np.array([state]))


def time_to(chain, state, *targets, given=False):
    return passage.passage_time(chain, at(state), np.isin(np.arange(len(chain)), targets), None, given)


def test_haddad_and_monmege():
    def row(x):
        if x in (0, 200):
            return [(x, 1)]
        return [(99, F(7, 10)), (101, F(3, 10))] if x == 100 else [(x + (1 if x > 100 else -1), 0.5), (100, 0.5)]

    chain = chain_of(201, row)
    assert_same(absorption.absorb(chain, at(100)).probability.numbers, [[F(7, 10), F(3, 10)]])
    assert_same(time_to(chain, 100, 0, 200).mean.numbers, [[3 * 2**99 - 2]])


@pytest.mark.parametrize("last", [60, 3000])
def test_against_the_drift(last):
    assert_same(time_to(walk(last, F(1, 3)), 0, last).mean.numbers, [[3 * (2 ** (last + 1) - last - 2)]])


def test_ruin_beyond_a_double():
    chain = walk(2050, F(2, 3), absorbing=True)
    ruin = F(2**50 - 1, 2**2050 - 1)
    for model in chain, chain.exactly():
        assert_same(absorption.absorb(model, at(2000)).probability.numbers, [[ruin, 1 - ruin]], model.is_exact)
    found = time_to(chain, 2000, 0, given=True)
    assert found.mean.numbers == pytest.approx(6000, rel=1e-11)
    assert found.sd == pytest.approx(math.sqrt(24 * 2000), rel=1e-10)


@pytest.mark.parametrize("up", [F(501, 1000), F(2, 3)])
def test_a_line_so_long_that_roundings_add_up_says_so(up, monkeypatch):
    def ruin():
        return absorption.absorb(walk(3000, up, absorbing=True), at(2999)).probability

    assert ruin().accuracy.bound is None
    monkeypatch.setattr(methods, "PROMISED", 1e-13)
    ratio, found = (1 - up) / up, ruin()
    assert_same(found.numbers[0, :1], [(ratio**2999 - ratio**3000) / (1 - ratio**3000)], tolerance=found.accuracy.bound)
    assert found.accuracy.bound < 1e-11


def test_a_long_passage_with_a_small_spread():
    found = time_to(chain_of(100_001, lambda x: [(min(x + 1, 100_000), 0.75), (x, 0.25)]), 0, 100_000)
    assert found.sd == pytest.approx(math.sqrt(100_000 * 4 / 9), rel=1e-10)


@pytest.mark.parametrize("slip", [0, F(1, 10**40)])
def test_parallel_paths_of_one_length(slip):
    def row(x):
        ahead = min(x // 2 * 2 + 2, 400)
        return [(ahead, F(1, 3)), (ahead + 1, F(2, 3) - slip), (x, slip)]

    assert_same(time_to(chain_of(402, row), 0, 400, 401).sd, [[math.sqrt(200 * slip)]])


def test_a_spread_that_cannot_be_computed_is_left_out():
    notes, size = [], 200_000
    states = np.arange(size)
    targets = np.append(states, np.minimum(states + 1, size - 1))
    rows = CsrMatrix.from_edges(size, np.tile(states, 2), targets, np.repeat([1, 1e-20], size))
    with using(Context(on_note=notes.append)):
        found = time_to(Chain(rows, range(size)), 0, size - 1)
    assert found.mean.numbers == pytest.approx(1e20 * (size - 1), rel=1e-10)
    assert np.isnan(found.sd).all()
    assert "left out" in notes[0]


@pytest.mark.parametrize("up", [F(1, 2), F(1, 10**6)])
def test_every_target_of_a_walk(up):
    chain, size = walk(149, up), 150
    found = passage.passage_time(chain, Start(np.arange(size)), None, None, False)
    for state, target in (0, 149), (149, 0), (70, 70), (3, 100):
        single = time_to(chain.exactly(), state, target)
        assert_same(found.mean.numbers[[state], [target]], single.mean.numbers[0])
        assert_same(found.sd[[state], [target]] / single.sd[0], [1], tolerance=1e-9)


def test_every_target_of_a_large_chain():
    assert (passage.reach(walk(5000, F(1, 2)), at(0), None, None).numbers == 1).all()
    last = 20_000
    hops = chain_of(last + 1, lambda x: [(min(x + 1, last), 0.5), (min(x + 2, last), 0.5)])
    landing = np.append(2 / 3 + (-0.5) ** np.arange(last) / 3, 1)
    landing[0] = 0
    np.testing.assert_allclose(passage.reach(hops, at(0), None, None).numbers[0], landing, rtol=1e-11)
    with pytest.raises(LimitError, match="name a state"):
        passage.passage_time(hops, at(0), None, None, True)


def test_rewards_that_cancel_are_redone_in_fractions():
    session = mcl.Session()
    session.run("let p = 1/2; chain c { states x in 0..20; x -> min(x + 1, 20): p, max(x - 1, 0): rest }")
    assert session.eval("expect (x - 10) / 3 longrun").value == 0
    p = F(1, 2) + F(1, 10**13)
    weights = [(p / (1 - p)) ** x for x in range(21)]
    expected = sum(weight * F(x - 10, 3) for x, weight in enumerate(weights)) / sum(weights)
    found = session.eval("expect (x - 10) / 3 longrun", p=p)
    assert (found.value, found.exact, found.bound) == (pytest.approx(float(expected), rel=1e-9, abs=0), None, None)


def test_rewards_that_cancel_in_a_large_chain_say_so():
    notes, chain, reward = [], walk(1000, F(1, 2)), np.arange(-500.0, 501)
    with using(Context(doubts=notes)):
        assert longrun.mean(chain, None, reward).numbers == 0
    assert "cancel" in notes[0]
    found = longrun.mean(chain, None, reward + 2.0**-20)
    assert abs(found.numbers * 2**20 - 1) <= found.accuracy.bound < 1e-4


def test_totals_without_a_value_and_long_runs_without_a_start():
    chain = walk(2, F(1, 2), absorbing=True)
    with pytest.raises(MclError, match="the total from 1 has no value"):
        rewards.total(chain, at(1), np.array([-1.0, 0, 1]), None, 1)
    with pytest.raises(MclError, match="2 closed classes"):
        longrun.mean(chain, None, np.ones(3))


def test_reachable_states():
    rows = walk(3, 1, absorbing=True).rows
    assert structure.reachable(rows, np.array([1])).tolist() == [False, True, True, True]
