"""Chains that are too tangled to eliminate, at sizes where that is so, against closed forms and lumped chains."""

import math
import random
from fractions import Fraction as F

import numpy as np
import pytest

import mcl
from mcl.engines.chains import longrun, passage
from mcl.engines.chains.chain import Start
from mcl.errors import LimitError
from mcl.numerics.wide import Wide
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from mcl.runtime.limits import Limits
from tests.chains.test_solve_paths import lattice, reversible, tangle


def clusters(count, weakness, size=2000):
    """Tangles in a row, each joined to the next by one link."""
    _, first, second = tangle(size, 3 * size)
    firsts = np.arange(count) * size
    inner = [(ends + firsts[:, None]).ravel() for ends in (first, second)]
    strength = np.append(np.ones(len(inner[0])), np.full(count - 1, weakness))
    return count * size, np.append(inner[0], firsts[:-1] + 5), np.append(inner[1], firsts[1:] + 9), strength


def tailed(length):
    size, first, second = tangle(8000, 24_000)
    tail = np.arange(size - 1, size + length)
    return size + length, np.append(first, tail[:-1]), np.append(second, tail[1:]), 1


def with_hubs(size):
    later = np.repeat(np.arange(1, size), 3)
    return size, later, (later * np.random.default_rng(1).random(len(later)) ** 2).astype(int), 1


def rugged(size):
    """Each link is as strong as its two ends are heavy, so there are small traps of every depth."""
    _, first, second = tangle(size, 2 * size)
    heaviness = np.exp(5 * np.random.default_rng(1).normal(size=size))
    return size, first, second, heaviness[first] * heaviness[second]


# For each shape: its graph and the strength of each link; and how many times the share of each state is halved.
SHAPES = {
    "hubs": (lambda: with_hubs(30_000), lambda x: 0 * x),
    "a product of bits": (lambda: (*lattice(*[2] * 13), 1), lambda x: 0 * x),
    "a steep product": (lambda: (*lattice(*[3] * 9), 1), lambda x: 90 * sum(x // 3**k % 3 for k in range(9))),
    "four dimensions": (lambda: (*lattice(13, 12, 11, 12), 1), lambda x: x // 1584),
    "two clusters": (lambda: clusters(2, 1e-6, 10_000), lambda x: 0 * x),
    "many clusters": (lambda: clusters(12, 1e-4), lambda x: 0 * x),
    "ever rarer clusters": (lambda: clusters(12, 1e-3), lambda x: 12 * (x // 2000)),
    "clusters past doubles": (lambda: clusters(3, 1e-30, 6000), lambda x: 0 * x),
    "rugged": (lambda: rugged(30_000), lambda x: 0 * x),
    "a long tail": (lambda: tailed(5000), lambda x: 0 * x),
    "a long, steep tail": (lambda: tailed(5000), lambda x: np.maximum(x - 8000, 0)),
}


def shaped(name):
    graph, halvings = SHAPES[name]
    size, first, second, strength = graph()
    return reversible(size, first, second, -halvings(np.arange(size)), strength=strength)


def assert_within_bound(found, truth):
    assert np.abs((Wide.of(found.numbers) / truth).floats() - 1).max() <= found.accuracy.bound <= 1e-9


@pytest.mark.parametrize("name", SHAPES)
def test_shares_and_return_times(name):
    chain, shares = shaped(name)
    last = np.arange(len(chain)) == len(chain) - 1
    with using(Context(limits=Limits(fill=100_000))):
        assert_within_bound(longrun.stationary(chain), shares)
        back = passage.passage_time(chain, Start(np.flatnonzero(last)), last, None, False).mean
    assert_within_bound(back, 1 / shares[-1])  # Kac's formula


def test_a_tangle_is_iterated_and_a_tree_is_not():
    for extra, is_iterated in (60_000, True), (0, False):
        size, *edges = tangle(20_000, extra)
        chain, _ = reversible(size, *edges, np.zeros(size, dtype=int))
        assert (longrun.stationary(chain).accuracy.bound is not None) == is_iterated


@pytest.mark.parametrize("failure", [F(1, 10**3), F(1, 10**5), F(1, 10**12)])
def test_a_rare_failure_among_like_parts(failure):
    parts, down, repair = 16, 7, F(3, 100)
    flips = ", ".join(f"(s{k} = 1 - s{k}): ({repair} if s{k} == 1 else {failure})" for k in range(parts))
    session, names = mcl.Session(), [f"s{k}" for k in range(parts)]
    session.run(f"""chain plant {{ states ({", ".join(f"{name} in 0..1" for name in names)})
        start (s0 = 0); label down = {{{" + ".join(names)} >= {down}}}; _ -> {flips}, (s0 = s0): rest }}""")
    step = total = 0  # The number of failed parts is a birth and death chain.
    for failed in range(down):
        step = (1 + failed * repair * step) / ((parts - failed) * failure)
        total += step
    found = session.eval("time -> down")
    assert abs(found.value / total - 1) <= found.bound <= 1e-9


def test_a_line_with_resets_keeps_its_order_and_is_bounded_as_a_line(monkeypatch):
    monkeypatch.setattr("mcl.engines.chains.solve.ordering._undirected", None)
    monkeypatch.setattr("mcl.engines.chains.solve.methods.PROMISED", 1e-13)  # as if it had millions of states
    session = mcl.Session()
    session.run("chain c { states x in 0..20000; x -> min(x + 1, 20000): 0.9999, 0: rest }")
    found, truth = session.eval("time 0 -> 20000"), (F(10_000, 9999) ** 20_000 - 1) * 10_000
    assert abs(found.value / float(truth) - 1) <= found.bound <= 1e-10


def test_the_bound_allows_for_roundings_that_lean_one_way_along_a_strip():
    up, down, length = F("0.25000005"), F("0.25000132"), 300_000
    moves = f"(x = min(x + 1, {length})): {up}, (x = max(x - 1, 0)): {down}, (y = 1 - y): rest"
    session = mcl.Session(limits=Limits(fill=0))
    (found,) = session.run(f"chain c {{ states (y in 0..1, x in 0..{length}); _ -> {moves} }}; stationary c")
    ratio = math.exp(length * math.log1p(up / down - 1))
    assert abs(found.value[length] / found.value[0] / ratio - 1) <= found.bound <= 1e-9


def test_a_mean_over_many_like_states_does_not_drift():
    size = 300_007  # With no lingering the tangle's shares are equal, so with it they go by the length of a stay.
    moves = ", ".join(f"({a} * x + {b}) mod {size}: (1 - x mod 2 / 2) / 3" for a, b in ((1, 1), (3, 1), (5, 2)))
    (found,) = mcl.Session().run(
        f"chain c {{ states x in 0..{size - 1}; x -> {moves}, x: rest }}; expect x mod 2 longrun"
    )
    assert found.value == pytest.approx((size - 1) / (size + size // 2), rel=1e-13)


def test_too_many_traps_are_refused_early_with_advice_that_works():
    size, first, second, strength = clusters(60, 1e-30, 100)
    chain, shares = reversible(size, first, second, np.zeros(size, dtype=int), strength=strength)
    tasks = []
    context = Context(Limits(fill=1000, operations=10**10), on_progress=lambda task, _: tasks.append(task))
    with using(context), pytest.raises(LimitError, match="fill=N") as refusal:
        longrun.stationary(chain)
    assert "sampl" not in str(refusal.value)
    assert "following paths between busy states" in tasks
    assert tasks.count("iterating") < 1000
    np.testing.assert_allclose(longrun.stationary(chain).numbers, shares.floats(), rtol=1e-10)


def test_iteration_gives_the_same_bits_however_it_is_run(monkeypatch):
    found = []
    for threads, compiling, sharing in (1, 0, 10**9), (3, np.inf, 0):
        monkeypatch.setattr(thresholds, "WORTH_COMPILING", compiling)
        monkeypatch.setattr(thresholds, "ITERATION_THREADS", sharing)
        size, first, second, strength = clusters(3, 1e-20, 20)
        chain, _ = reversible(size, first, second, -np.arange(size), strength=strength)
        with using(Context(Limits(fill=0), threads=threads)):
            found.append(longrun.stationary(chain).numbers)
    np.testing.assert_array_equal(*found)


def random_product(rng):
    """Queues, cycles and counters with resets, at speeds up to a million apart, each of which may pace another."""
    sizes, moves = [rng.choice([2, 3, 5, 12]) for _ in range(4)], []
    for axis, size in enumerate(sizes):
        name, speed = f"v{axis}", f"1e-{rng.choice([0, 0, 2, 6])} / 200"
        back = rng.choice([f"max({name} - 1, 0)", "0", f"(3 * {name} + v0) mod {size}"])
        moves.append(
            f"({name} = ({name} + 1) mod {size}): {speed} * {rng.choice([1, 0.01])} * (1 + v{rng.randrange(4)})"
        )
        moves.append(f"({name} = {back}): {speed} * {rng.randint(1, 9)}")
    ranges = ", ".join(f"v{axis} in 0..{size - 1}" for axis, size in enumerate(sizes))
    return f"chain c {{ states ({ranges}); _ -> {', '.join(moves)}, (v0 = v0): rest }}"


@pytest.mark.parametrize("seed", range(12))
def test_iteration_agrees_with_elimination_on_random_products(seed):
    queries = """stationary c; time * -> (1, 1, 1, 1); prob * -> {v3 == 1 and v2 == 1} avoiding (0, 0, 0, 0)
        visits * from (0, 1, 0, 1) until {v0 == 1}; expect v1 from * discount_rate=1e-4"""
    script = random_product(random.Random(seed)) + "\n" + queries
    for found, truth in zip(mcl.Session(limits=Limits(fill=0)).run(script), mcl.Session().run(script), strict=True):
        assert found.bound <= 1e-9
        np.testing.assert_allclose(found.value, truth.value, rtol=found.bound + 1e-13)
