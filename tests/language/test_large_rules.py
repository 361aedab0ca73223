"""Rules whose numbers are costly as fractions, and states whose codes pass a machine word."""

import math
import random
from fractions import Fraction as F

import numpy as np
import pytest

import mcl
from mcl.core.coding import Coding
from mcl.numerics.wide import Wide
from mcl.runtime import thresholds


def test_a_power_keeps_every_digit_down_a_long_line():
    chain = mcl.Session()
    chain.run("chain c { states x in 0..30000; x -> 30000: 0.999^(x + 1), 0: rest }")
    rests, powers = np.reshape(chain["c"].rows.data, (-1, 2)).T
    for x in (0, 1, 777, 29_999):
        truth = F(999, 1000) ** (x + 1)
        assert [powers[x], rests[x]] == pytest.approx([float(truth), float(1 - truth)], rel=3e-16, abs=0)


def test_the_rest_of_a_binomial_row_is_right_far_below_doubles():
    session = mcl.Session()
    session.run("chain c { states x in 0..600; x -> k: binomial(k, 600, x / 600) for k in 1..600, 0: rest }")
    rows = session["c"].rows
    assert rows.indices[rows.indptr[[0, 1, 599, 600]]].tolist() == [0, 0, 0, 600]
    for x in (1, 300, 599):
        truth = Wide.of(np.array([F(600 - x, 600) ** 600]))
        assert (rows.data[rows.indptr[[x]]] / truth).floats() == pytest.approx(1, rel=1e-15)
    assert session.eval("prob 150 -> 600").value == pytest.approx(0.25, rel=1e-12)  # The mean is a martingale.


@pytest.mark.parametrize(
    "branches",
    [
        "0: 1.001^x / 2, 1: rest",
        "0: 0.6 * 0.999^x, 1: 0.9 * 0.999^(999 - x), 2: 0.3, 3: rest",
        "0: 0.999^x / (x - 400) / 500 + 0.1, 1: rest",
        "0: log(x - 1) / 10, 1: rest",
        "0: 0 * sqrt(500 - x), 1: rest",
        "k: binomial(k, 5, x / 900) for k in 0..5",
        "k: poisson(k, 0.5 - x / 1000) for k in 0..5, 6: rest",
        "k: binomial(k / 2, 5, 0.5) for k in 0..5",
        "0: 0.5^x, 1: 0.25",
        "x + 1: 0.5^x, 0: rest",
    ],
)
def test_a_fault_reads_the_same_whether_or_not_the_rule_is_estimated(branches, monkeypatch):
    messages = []
    for threshold in (0, math.inf):
        monkeypatch.setattr(thresholds, "WORTH_ESTIMATING", threshold)
        with pytest.raises(mcl.MclError) as fault:
            mcl.Session().run(f"chain c {{ states x in 0..999; x -> {branches} }}; stationary c")
        messages.append(str(fault.value))
    assert messages[0] == messages[1]


def test_exact_is_still_exact():
    script = "chain c { states x in 0..399; x -> min(x + 1, 399): 0.5^(x + 1), 0: rest }; prob 0 -> 3 in 3 exact"
    assert mcl.Session().run(script)[0].value == F(1, 64)


@pytest.mark.parametrize("seed", range(6))
def test_codes_of_any_width_act_as_their_integers(seed):
    rng = random.Random(seed)
    sizes = [rng.choice([1, 2, 33, 256, 10**6, 2**61]) for _ in range(rng.randint(2, 30))]
    coding, states = Coding(sizes), [[rng.choice([0, rng.randrange(size)]) for size in sizes] for _ in range(200)]
    integers = [sum(position * math.prod(sizes[axis + 1 :]) for axis, position in enumerate(each)) for each in states]
    codes, axis = coding.array(integers), rng.randrange(len(sizes))
    assert coding.integers(np.sort(codes)).tolist() == sorted(integers)
    assert (codes == codes[[7]]).tolist() == [each == integers[7] for each in integers]
    old = coding.positions(codes, axis)
    assert old.tolist() == [each[axis] for each in states]
    new = np.array([rng.randrange(-1, min(sizes[axis], 9)) for _ in states])
    moved = coding.moved(codes, [(axis, old, new)])
    assert coding.is_state(moved).tolist() == (new >= 0).tolist()
    for other in range(len(sizes)):
        expected = new if other == axis else coding.positions(codes, other)
        assert coding.positions(moved[new >= 0], other).tolist() == expected[new >= 0].tolist()


def test_queries_on_counters_past_a_machine_word():
    names = [f"c{k}" for k in range(40)]
    moves = ", ".join(f"(turn = turn + 1, {name} = {name} + 1): 1/40" for name in names)
    session = mcl.Session()
    session.run(f"""chain tally {{ states (turn in 0..3, {", ".join(f"{name} in 0..99" for name in names)}) reachable
        start (turn = 0); absorbing {{turn == 3}}; reward last = c39; _ -> {moves} }}""")
    one = "(3, 1, " + "0, " * 38 + "2)"
    assert len(session["tally"]) == math.comb(43, 3)
    assert session["tally"].states[session["tally"].states.index(one)] == one
    assert session.eval("prob -> {c0 >= 2}").value == pytest.approx((3 * 39 + 1) / 40**3, rel=1e-12)
    assert session.eval(f"prob -> {one}").value == pytest.approx(3 / 40**3, rel=1e-12)
    assert session.eval("expect last in 2").value == pytest.approx(2 / 40, rel=1e-12)
