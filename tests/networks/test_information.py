"""Mutual information, against enumeration in fractions with logarithms of 200 digits."""

import random
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest

import mcl
from mcl.engines.networks.network import Factor, Network, Node
from tests.networks.enumerated import STATES, Enumerated

EVIDENCE = {
    "": lambda case: 1,
    "| B=yes": lambda case: case["B"] == "yes",
    "| do B=yes": lambda case: case["B"] == "yes",
    "| C != mid": lambda case: case["C"] != "mid",
    "| N ~ [1, 3]": lambda case: 1 + case["N"],
    "| {M > 0 or B == no}": lambda case: case["M"] > 0 or case["B"] == "no",
}


def bits(cases, asked, other):
    both, first, second = Counter(), Counter(), Counter()
    for case, chance in cases:
        x = tuple(case[name] for name in asked)
        both[x, case[other]] += chance
        first[x] += chance
        second[case[other]] += chance

    def decimal(number):
        return Decimal(number.numerator) / number.denominator

    with localcontext(prec=200):
        terms = (decimal(p) * decimal(p / (first[x] * second[y])).ln() for (x, y), p in both.items())
        return float(sum(terms) / Decimal(2).ln())


@pytest.mark.parametrize("weights", [(0, 1, 1, 2, 3, 5), (1, 10**6, 10**20), (10**9, 10**9 + 1)])
@pytest.mark.parametrize("retries", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_against_enumeration(seed, retries, weights, monkeypatch):
    """With no second try in fractions, the bounds must hold by themselves."""
    if not retries:
        monkeypatch.setattr("mcl.kinds.network.solvers.within_budget", lambda solve: None)
    rng = random.Random(seed)
    network, asked, given = Enumerated(rng, weights), ["A", "K"][: 1 + seed % 4 // 3], list(EVIDENCE)[seed % 6]
    if not (cases := network.cases(EVIDENCE[given], cut="B" if "do" in given else "")):
        return
    (result,) = mcl.run(f"{network.script}\ninformation {', '.join(asked)} {given}")
    assert set(result) == set(STATES) - {*asked, *(["B"] if "B=yes" in given else [])}
    assert list(result.value) == sorted(result.value, reverse=True)
    assert not (retries and result.bound)
    for other, value, bound in zip(result, result.value, result.accuracy.error_bounds, strict=True):
        assert abs(value - bits(cases, asked, other)) <= bound * (value or 1)
        assert result.bound or bound <= 1e-9


def test_a_separated_node_has_exactly_none():
    script = """node A { a: sqrt(1/2), b: rest }; node B | A { a -> x: 1/7, y: rest; b -> x: 2/3, y: rest }
    node C | B { x -> u: 1/3, v: rest; y -> u: 0.9, v: rest }; node D { d: 0.3, e: rest }
    node E | A, D { _ -> f: 0.2 + (A == a) / 3 + (D == d) / 7, g: rest }
    information A | B=x"""
    (result,) = mcl.run(script)
    assert (result["C"], result["D"], result.bound) == (0, 0, None)


def test_a_value_beyond_a_double():
    script = "node A { a: 1e-200, b: rest }; node B | A { a -> x: 1e-200, y: rest; b -> y }; information A"
    assert mcl.run(script)[0].log[0] == pytest.approx(
        -400 * np.log(10) + np.log((200 * np.log(10) - 1) / np.log(2)), abs=1e-2
    )


def test_a_factor_connects_its_nodes():
    session = mcl.Session()
    nodes = [Node(name, ["a", "b"], [0.5, 0.5]) for name in "XYZ"]
    session["field"] = Network(nodes, [Factor("f", ["X", "Y"], [[3, 1], [1, 3]])])
    cases = [({"X": x, "Y": y}, Fraction(3 if x == y else 1, 8)) for x in "ab" for y in "ab"]
    assert session.eval("information X").to_dict() == pytest.approx({"Y": bits(cases, "X", "Y"), "Z": 0})
    assert session.eval("prob {X == Y and Z == a}").value == pytest.approx(3 / 8)


def test_the_advice_for_a_wide_network_works():
    pairs = [(i, j) for i in range(40) for j in range(i)]
    session = mcl.Session()
    session["wide"] = Network(
        [Node(f"X{i}", ["a", "b"], [0.5, 0.5]) for i in range(40)],
        [Factor(f"f{i}_{j}", [f"X{i}", f"X{j}"], [[1.01, 1], [1, 1.01]]) for i, j in pairs],
    )
    with pytest.raises(mcl.MclError, match="no sampled form") as caught:
        session.eval("information X0")
    assert session.eval(caught.value.help.split('"')[1]).stderr is not None
