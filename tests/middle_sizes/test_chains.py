"""Every query about a chain, through the language and the compiled kernels, against plain scipy.

`MCL_SEEDS=20 pytest tests/middle_sizes` tries more chains.
"""

import os
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import mcl
from tests.middle_sizes.irregular import SHAPES, classes_of, leading_to, matrix_of, solved, stationary, stepped

SEEDS = range(int(os.environ.get("MCL_SEEDS", "1")))
SIZES = {"small": (600, 1000), "middle": (2000, 8000), "large": (20_000, 50_000)}


class Case(NamedTuple):
    """The session has the chain c, with the labels B and C, the reward r, and the start A."""

    session: mcl.Session
    matrix: sparse.csr_array
    start: np.ndarray
    target: np.ndarray
    avoided: np.ndarray
    reward: np.ndarray

    def check(self, query, truth, field="value", floor=1e-13):
        """scipy's solves are right only beside their largest entry, so `floor` is a share of that."""
        found, truth = np.asarray(getattr(self.session.eval(query), field)), np.asarray(truth)
        largest = np.abs(truth[np.isfinite(truth)]).max(initial=0)
        np.testing.assert_allclose(found, truth, rtol=1e-8, atol=floor * largest + 1e-300, err_msg=query)


def case_of(shape, sizes, seed):
    rng = np.random.default_rng([seed, sizes[0], len(shape)])
    damping = 0.9 if shape == "damped" else None
    matrix = matrix_of("hubs" if damping else shape, int(rng.integers(*sizes)), rng)
    size = matrix.shape[0]
    states, first = np.arange(size), int(rng.choice([0, rng.integers(size // 2)]))
    firsts = {first: 1} if rng.random() < 0.6 else {first: Fraction(1, 4), size // 2 + 1: Fraction(3, 4)}
    start = np.bincount(list(firsts), list(map(float, firsts.values())), size)
    period = int(rng.integers(20, 200))
    target, avoided = (states % period == 7) | (states == size - 1), states % 97 == 11
    session = mcl.Session()
    session["P"], session["A"] = matrix, firsts
    session.run(f"""chain c = {"walk P damping=0.9 jump=3" if damping else "P"} {{
        states x in 0..{size - 1}
        label B = {{x mod {period} == 7, {size - 1}}}, C = {{x mod 97 == 11}}
        reward r = x mod 5
    }}""")
    if damping:
        matrix = damping * matrix + sparse.csr_array((np.full(size, 0.1), (states, np.full(size, 3))), matrix.shape)
    return Case(session, matrix, start, target, avoided, states % 5)


def cases(*sizes):
    return [(shape, size, seed) for shape in [*SHAPES, "damped"] for size in sizes for seed in SEEDS]


@pytest.fixture(params=cases(*SIZES), ids=str)
def case(request):
    shape, size, seed = request.param
    return case_of(shape, SIZES[size], seed)


@pytest.fixture(params=cases("small"), ids=str)
def small(request):
    shape, size, seed = request.param
    return case_of(shape, SIZES[size], seed)


def test_queries_with_a_horizon(case):
    _, matrix, start, target, avoided, reward = case

    def check(query, truth):
        case.check(query, truth, floor=0)

    mass = stepped(matrix, start, 60)
    check("prob A -> * in [2, 3, 60]", mass[[2, 3, 60]])
    check("prob A -> B in 0..60", mass @ target)
    check("prob A -> B in 0..60 avoiding C", stepped(matrix, start, 60, avoided) @ target)
    for clause, stopped in (("", target), ("avoiding C", target | avoided)):
        first = stepped(matrix, start, 60, stopped)[1:] @ target
        check(f"prob A -> B first at 1..60 {clause}", first)
        check(f"prob A -> B within 60 {clause}", first.sum())
    check("expect r from A in 0..60 by 5", mass[::5] @ reward)
    check("expect r from A during 3..60 discount_rate=2%", 1.02 ** -np.arange(3, 61.0) @ mass[3:] @ reward)
    check("visits * from A during 0..60", mass.sum(axis=0))
    # From every start, the chain is stepped backward.
    check("prob * -> B in 9", stepped(matrix.T, target * 1.0, 9)[-1])
    last = np.arange(len(start)) == len(start) - 5
    check(f"prob * -> {len(start) - 5} in 1..8", stepped(matrix.T, last * 1.0, 8)[1:].T)
    check("expect r from * during 0..9", stepped(matrix.T, reward * 1.0, 9).sum(axis=0))


def test_passages(case):
    _, matrix, start, target, avoided, _ = case
    for clause, through in (("", ~target), ("avoiding C", ~target & ~avoided)):
        live = leading_to(matrix, target, through)
        hit = solved(matrix, live, matrix @ target)
        first = solved(matrix, live, hit)
        second = solved(matrix, live, 2 * first - hit)
        chance, later, square = (start @ matrix @ each for each in (hit + target, first, second))
        case.check(f"prob * -> B {clause}", matrix @ (hit + target))
        if chance > 1e-6:
            case.check(f"time A -> B {clause} given reached", 1 + later / chance)
            sd = case.session.eval(f"time A -> B {clause} given reached").sd
            assert sd**2 == pytest.approx(square / chance - (later / chance) ** 2, abs=1e-8 * (1 + square / chance))
        lost = ~live & ~target
        can_miss = lost | leading_to(matrix, lost, live) if lost.any() else lost
        case.check(f"time * -> B {clause}", np.where(matrix @ can_miss > 0, np.inf, 1 + matrix @ first))


def test_the_long_run(case):
    session, matrix, start, target, _, reward = case
    _, closed = classes_of(matrix)
    transient = ~np.any(closed, axis=0)
    visits = solved(matrix, transient, start, left=True)
    ends = np.array([(start + visits @ matrix) @ members for members in closed])
    case.check("absorb c from A", ends)
    steps = [solved(matrix, transient, visits, left=True) @ matrix @ members for members in closed]
    likely = ends > 1e-6
    assert session.eval("absorb c from A").steps[likely] == pytest.approx(
        np.array(steps)[likely] / ends[likely], rel=1e-7
    )
    within = np.array([stationary(matrix, members) for members in closed])
    found = session.eval("stationary c")
    parts = found.parts.values() if found.parts else [found]
    for part, shares, members in zip(parts, within, closed, strict=True):
        assert part.value == pytest.approx(shares[members] if found.parts else shares, rel=1e-7, abs=1e-10)
    shares = ends @ within
    case.check("stationary c from A", shares, floor=1e-9)
    case.check("expect r + 1 from A longrun", shares @ reward + 1)
    if (leaving := shares * target @ (matrix @ ~target)) > 1e-6:
        case.check("stay B from A", shares @ target / leaving)


def test_sums(case):
    _, matrix, start, target, _, reward = case
    everywhere = np.ones(len(start), dtype=bool)
    for discount in (0.5, 0.999):
        case.check(f"expect r from * discount_factor={discount}", solved(discount * matrix, everywhere, reward))
        case.check(f"visits * from A discount_factor={discount}", solved(discount * matrix, everywhere, start, True))
    trapped = np.any([~everywhere, *(each for each in classes_of(matrix)[1] if not (each & target).any())], axis=0)
    inside = ~target & ~trapped
    visits = start + solved(matrix, inside, start @ matrix, left=True)
    found = case.session.eval("visits * from A until B").value
    assert found[~trapped] == pytest.approx(visits[~trapped], rel=1e-8, abs=1e-11)
    assert set(found[trapped]) <= {0, np.inf}
    case.check(
        "expect r from * until B discount_rate=1%", reward + matrix @ solved(matrix / 1.01, ~target, reward) / 1.01
    )


def test_classes(case):
    owner, closed = classes_of(case.matrix)
    found = case.session.eval("classify c").value
    assert len(found["classes"]) == owner.max() + 1
    ours = [each for each in found["classes"] if each["closed"]]
    for each, members in zip(ours, closed, strict=True):
        assert list(map(int, each["states"])) == np.flatnonzero(members).tolist()
        block = case.matrix[members][:, members]
        depth, (sources, targets) = csgraph.dijkstra(block, indices=0, unweighted=True).astype(int), block.nonzero()
        assert each["period"] == np.gcd.reduce(depth[sources] + 1 - depth[targets])


def test_paths_and_samples(case):
    session, matrix, start, target, _, reward = case
    mass = stepped(matrix, start, 30)
    paths = session.eval("simulate c from A steps=30 runs=4000 seed=1").value
    assert (matrix[paths[:, :-1].ravel(), paths[:, 1:].ravel()] > 0).all()
    drawn = reward[paths[:, -1]]
    assert abs(drawn.mean() - mass[-1] @ reward) <= 5 * drawn.std() / 4000**0.5 + 0.01
    path = session.eval("simulate c from A steps=500 seed=2").value
    case.check("frequency B from A steps=500 seed=2", np.cumsum(target[path]) / np.arange(1, 502))
    for query, truth in (
        ("prob A -> B within 30 sample", stepped(matrix, start, 30, target)[1:].sum(axis=0) @ target),
        ("expect r from A during 0..30 antithetic", mass.sum(axis=0) @ reward),
    ):
        found = session.eval(f"{query} n=4000 seed=3")
        assert abs(found.value - truth) <= 5 * found.stderr + 1e-9


def test_queries_that_take_dense_matrices(small):
    session, matrix, start, *_ = small
    dense, states = matrix.toarray(), np.arange(len(start))
    small.check("prob A -> * in 100000", start @ np.linalg.matrix_power(dense, 100_000), floor=1e-9)
    reached, times = (session.eval(query).value for query in ("prob A -> *", "time A -> * given reached"))
    for state in states[:: len(states) // 7]:
        live = leading_to(matrix, states == state, states != state)
        hit = solved(matrix, live, dense[:, state])
        chance = start @ matrix @ (hit + (states == state))
        assert reached[state] == pytest.approx(chance, rel=1e-6, abs=1e-10)
        if chance > 1e-6:
            assert times[state] == pytest.approx(1 + start @ matrix @ solved(matrix, live, hit) / chance, rel=1e-6)

    _, closed = classes_of(matrix)
    steps = session.eval("mixing c").value
    if steps < np.inf:
        before = np.linalg.matrix_power(dense, int(steps) - 1)
        distances = [
            np.abs(power - stationary(matrix, closed[0])).sum(axis=1).max() / 2 for power in (before, before @ dense)
        ]
        assert distances[0] > 0.25 >= distances[1]
    else:
        assert len(closed) > 1 or session.eval("classify c").value["period"] > 1

    moduli = np.sort(np.abs(np.linalg.eigvals(dense)))[::-1]
    try:
        found = session.eval("spectrum c top=3").value
    except mcl.MclError as refusal:
        assert "sensitive" in refusal.message
    else:
        assert np.hypot(*np.transpose(found["eigenvalues"])) == pytest.approx(moduli[:3], abs=1e-7)


@pytest.mark.parametrize("shape", ["acyclic", "several_classes", "ageing"])
def test_fractions_and_closed_forms(shape):
    _, matrix, start, target, *_ = case = case_of(shape, (600, 700), 0)
    case.check("prob A -> B in 0..12 exact", stepped(matrix, start, 12) @ target, floor=0)
    near_end = np.arange(len(start)) == len(start) - 30
    case.check(f"prob {len(start) - 30} -> B exact", case.session.eval(f"prob {len(start) - 30} -> B").value)
    if shape != "several_classes":
        case.check(f"(formula {len(start) - 30} -> B)(0..40)", stepped(matrix, near_end * 1.0, 40) @ target, floor=0)
