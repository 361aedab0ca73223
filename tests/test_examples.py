"""Each script in examples/, against closed forms, enumeration or plain numpy."""

import csv
import itertools
import math
from collections import Counter
from fractions import Fraction as F
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.linalg import matrix_power, solve
from scipy.stats import binom

import mcl
from mcl.display.text import render

EXAMPLES = Path(__file__).parent.parent / "examples"
WEATHER = np.array([[0, 2, 2], [1, 2, 1], [1, 1, 2]]) / 4


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-300)


def run(name):
    """The results by their query; of a plot, what is plotted."""
    path = EXAMPLES / f"{name}.mcl"
    assert mcl.Session().check(path.read_text(encoding="utf-8"), folder=path.parent) == []
    results = mcl.Session().run_file(path)
    assert not any("nan" in render(result).split() for result in results)
    return {result.query: result.value.subject if result.kind == "plot" else result for result in results}


def is_within_its_error(result, truth):
    return abs(result.value - truth) <= 4 * result.stderr + 1e-12


def stationary_of(matrix):
    equations = np.vstack([(matrix.T - np.eye(len(matrix)))[1:], np.ones(len(matrix))])
    return solve(equations, np.eye(len(matrix))[-1])


def visits_before(matrix, stop):
    """The fundamental matrix, with zeros for the states in `stop`."""
    going = np.setdiff1d(np.arange(len(matrix)), stop)
    visits = np.zeros_like(matrix)
    visits[np.ix_(going, going)] = np.linalg.inv(np.eye(len(going)) - matrix[np.ix_(going, going)])
    return visits


def gets_home(p):
    """The gambler's ruin, from 100 of 300."""
    ratio = (1 - p) / p
    return F(1, 3) if ratio == 1 else (1 - ratio**100) / (1 - ratio**300)


def test_every_example_has_a_test():
    assert {f"test_{path.stem.lstrip('12345678_')}" for path in EXAMPLES.rglob("*.mcl")} <= globals().keys()


def test_tour():
    found = run("tour")
    assert found["prob rain -> sun in 14"].value == close(matrix_power(WEATHER, 14)[1, 0])
    assert found["stationary weather exact"].exact.tolist() == [F(1, 5), F(2, 5), F(2, 5)]
    assert found["absorb drunk from pub"]["lake"] == close(float(1 - gets_home(F(2, 3))))
    sweep = found["prob pub -> home with p in 0.49..0.51 by 0.01"]
    assert sweep.value == close([float(gets_home(F(p, 100))) for p in (49, 50, 51)])
    assert found["posterior Ill | Test=positive"]["yes"] == close(2 / 13)
    assert is_within_its_error(found["posterior Ill | Test=positive antithetic n=10000 seed=1"].pick("yes"), 2 / 13)


def test_salzburg():
    found = run("course/1_salzburg")
    assert found["prob rain -> * in 0..4"].value == close(np.array([matrix_power(WEATHER, n)[1] for n in range(5)]))
    assert (
        found["prob rain -> sun in 14 exact"].exact == found["formula rain -> sun"].value(14) == (1 - F(1, 4**14)) / 5
    )
    rainy = sum(matrix_power(WEATHER, n)[1, 1] for n in range(1, 31))
    assert found["visits rain from rain during 1..30"].value == close(rainy)
    assert [found["time rain -> sun"].value, found["stay {rain, snow}"].value] == close([4, 4])
    assert found["stationary weather"].value == close([0.2, 0.4, 0.4])


def test_drunkard():
    found = run("course/2_drunkard")
    assert found["absorb drunk from pub"]["lake"] == close(float(1 - gets_home(F(2, 3))))
    assert found["time pub -> home"].value == np.inf
    assert found["time pub -> home given reached"].value == close(200 / (2 / 3 - 1 / 3))
    assert found["prob pub -> home with p = 1/2"].value == close(1 / 3)
    sweep = found["plot prob pub -> home with p in 0.48..0.52 by 0.001"]
    assert sweep.value == close([float(gets_home(F(p, 1000))) for p in range(480, 521)])


def test_cat():
    """On a tree, a return takes twice the edges over the degree, and the ways out add up as conductances do."""
    found = run("course/3_cat")
    assert found["prob ground -> ground"].value == 1
    assert found["prob ground -> ground first at 1..8 exact"].exact[:4].tolist() == [0, F(1, 3), 0, F(2, 27)]
    assert found["time ground -> ground"].value == close(2 * 9)
    below_a = F(2, 3) + 1 / (1 + 1 / (1 + F(2, 3)))
    assert found["prob ground -> ground avoiding leaves exact"].exact == 1 / (1 + below_a)
    assert found["prob ground -> ground avoiding l4"].value == close(1 - 1 / 4)
    assert found["visits l4 from ground until ground"].value == close(1)


def test_square():
    found = run("course/4_square")
    step = (np.roll(np.eye(4), 1, axis=0) + np.roll(np.eye(4), -1, axis=0)) / 2
    assert (found["prob * -> * in 2"].value == step @ step).all() and (found["prob * -> * in 3"].value == step).all()
    assert found["classify square"]["period"] == 2
    assert found["spectrum square exact"]["eigenvalues"] == [[1, 0], [-1, 0], [0, 0], [0, 0]]
    assert [found["formula 1 -> 1"].value(n) for n in range(4)] == [1, 0, F(1, 2), 0]
    assert found["mixing square"].value == np.inf
    assert found["stationary square"].value == close([0.25] * 4)


def test_spain():
    """With two states, the distance from stationarity is the larger share times the second eigenvalue to the n."""
    found = run("course/5_spain")
    assert found["prob rain -> sun in 2 on north"].value == close(0.75 * 0.25 + 0.25 * 0.75)
    assert found["prob rain -> sun in 2 on south"].value == close(0.5 * 0.5 + 0.5 * 0.9)
    assert found["stationary north"].value == close([0.5, 0.5])
    assert found["stationary south exact"].exact.tolist() == [F(1, 6), F(5, 6)]
    for name, share, decay in (("north", 1 / 2, 0.5), ("south", 5 / 6, 0.4)):
        assert found[f"mixing {name} eps=0.01"].value == math.ceil(math.log(0.01 / share, decay))


def test_surfer():
    found = run("course/6_surfer")
    links = np.array([[0, 0.5, 0.5, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 1, 0]])
    assert found["stationary web"].value == close([0.4, 0.2, 0.4, 0])
    assert found["stationary ranked top=4"].labels == (("c", "a", "b", "d"),)
    ranks = np.array([stationary_of(d * links + (1 - d) / 4) for d in (0, 0.5, 0.85, 1)])
    assert found["stationary ranked with d in [0, 0.5, 0.85, 1]"].value == pytest.approx(ranks, rel=1e-9, abs=1e-15)


def test_simulation():
    found = run("course/7_simulation")
    matrix, path = np.array([[0.175, 0.825], [0.526, 0.474]]), [2, 1, 2, 2, 1, 2, 1, 1]
    assert found["simulate c using u"].value.tolist() == path
    assert found["frequency 1 using u"].value == close(np.cumsum(np.equal(path, 1)) / np.arange(1, 9))
    assert found["stationary c"].value == close(stationary_of(matrix))
    truth = ([0.2, 0.8] @ matrix_power(matrix, 5))[0]
    assert found["prob -> 1 in 5"].value == close(truth)
    for method in ("sample", "antithetic"):
        assert is_within_its_error(found[f"prob -> 1 in 5 {method} n=2000 seed=1"], truth)


def test_diagnosis():
    def chance(p, happens):
        return p if happens else 1 - p

    joint = np.zeros((2, 2, 2, 2))  # with a fever and a cough: winter, flu, cold and a positive swab, each no or yes
    for winter, flu, cold, swab in itertools.product((0, 1), repeat=4):
        causes = chance(0.25, winter) * chance((0.01, 0.1)[winter], flu) * chance((0.08, 0.25)[winter], cold)
        signs = (1 - 0.99 * 0.1**flu * 0.8**cold) * (1 - 0.95 * 0.4**flu * 0.3**cold)
        joint[winter, flu, cold, swab] = causes * signs * chance((0.02, 0.7)[flu], swab)
    found, flu = run("course/8_diagnosis"), joint[:, 1].sum() / joint.sum()
    assert found["posterior * | signs"]["Flu"]["yes"] == close(flu)
    assert found["explain Flu, Cold | signs"].probability == close(joint.sum(axis=(0, 3)).max() / joint.sum())
    assert found["posterior Flu | signs, Swab=negative"]["yes"] == close(joint[:, 1, :, 0].sum() / joint[..., 0].sum())
    assert found["independent Flu, Cold | Winter"].value and not found["independent Flu, Cold | Winter, Fever"].value
    assert found["prob Winter=yes | Flu=yes"].value == close(0.025 / (0.025 + 0.0075))
    assert found["prob Winter=yes | do Flu=yes"].value == close(0.25)
    assert all(is_within_its_error(result, flu) for query, result in found.items() if "n=2000" in query)


def test_board_game():
    def board(jumps):
        matrix = np.zeros((37, 37))
        for square, die in itertools.product(range(37), range(1, 7)):
            matrix[square, square if square + die > 36 else jumps.get(square + die, square + die)] += 1 / 6
        return matrix

    found = run("practice/board_game")
    matrix = board({3: 16, 5: 7, 15: 25, 18: 20, 21: 32, 12: 2, 14: 11, 17: 4, 31: 19, 35: 22})
    visits = visits_before(matrix, [36])[0]
    assert found["time -> last"].value == close(visits.sum())
    assert found["visits * until last top=5"].value == close(np.sort(visits)[:-6:-1])
    ends = np.diff([matrix_power(matrix, n)[0, 36] for n in range(400)])
    assert found["1/2 + sum(ends^2) / 2"].value == close(0.5 + (ends**2).sum() / 2)
    assert found["time -> last with jumps = {0: 0}"].value == close(visits_before(board({}), [36])[0].sum())


def test_cohort():
    def arm(treated, price=1500):
        well, sick, totals = 1.0, 0.0, np.zeros(2)
        for year in range(40):
            totals += (well * np.array([300 + treated * price, 0.92]) + sick * np.array([9000, 0.55])) / 1.03**year
            dying, falling = 0.005 * 1.09**year, 0.05 * 0.6**treated
            well, sick = well * (1 - dying - falling), sick * (1 - 3 * dying) + well * falling
        return totals

    found = run("practice/cohort")
    assert found["{cost: costs, qaly: qalys} with treated in 0..1"].value == close(np.array([arm(0), arm(1)]))
    icers = [np.divide(*(arm(1, price) - arm(0))) for price in range(500, 3001, 500)]
    assert found["icer"].value == close(icers[2])
    assert found["icer with price in 500..3000 by 500"].value == close(icers)


def test_credit():
    _, header, *rows = csv.reader((EXAMPLES / "practice/invented_ratings.csv").read_text().splitlines())
    matrix, at = np.array([row[1:] for row in rows], dtype=float), header[1:].index
    years = matrix_power(matrix / matrix.sum(axis=1, keepdims=True), 5)
    found = run("practice/credit")
    assert found["prob not default -> default within 5"].value == close(years[:-1, -1])
    assert found["prob {BBB: 60%, BB: 40%} -> * in 5"].value == close(0.6 * years[at("BBB")] + 0.4 * years[at("BB")])
    assert found["prob BBB -> A avoiding {BB, B, CCC}"].value == close(4.3 / (100 - 89.4))


def test_forecast():
    rows = csv.DictReader((EXAMPLES / "practice/invented_days.csv").read_text().splitlines()[1:])
    days = [row["weather"] for row in rows]
    counts, states = Counter(pairwise(days)), list(dict.fromkeys(days))
    matrix = np.array([[counts[today, tomorrow] for tomorrow in states] for today in states], dtype=float)
    matrix /= matrix.sum(axis=1, keepdims=True)
    found, wet, dry = run("practice/forecast"), states.index("wet"), states.index("dry")
    assert found["prob wet -> * in 1..5"].value == close(np.array([matrix_power(matrix, n)[wet] for n in range(1, 6)]))
    assert found["stay dry"].value == close(1 / (1 - matrix[dry, dry]))
    matrix[wet] = np.eye(len(states))[wet]
    assert found["prob dry -> wet within 7"].value == close(matrix_power(matrix, 7)[dry, wet])


def test_genetic_drift():
    def fixation(advantage):
        copies = np.arange(101)
        matrix = binom.pmf(copies, 100, np.minimum(copies * (1 + advantage) / (copies * advantage + 100), 1)[:, None])
        return visits_before(matrix, [0, 100])[1] @ matrix[:, 100]

    found = run("practice/genetic_drift")
    assert found["absorb drift from 1"]["fixed"] == close(1 / 100)
    variation = found["expect 2 * (copies / N) * (1 - copies / N) from N / 2 in 0..200 by 50"]
    assert variation.value == close(0.5 * 0.99 ** np.arange(0, 201, 50))
    assert found["prob 1 -> fixed with s in [0, 0.01, 0.02, 0.05]"].value == close(
        [*map(fixation, (0, 0.01, 0.02, 0.05))]
    )


def test_queues():
    first, second = np.divmod(np.arange(31 * 31), 31)
    matrix = np.zeros((31 * 31, 31 * 31))
    for can, shift, chance in ((first < 30, 31, 0.3), ((first > 0) & (second < 30), -30, 0.35), (second > 0, -1, 0.35)):
        matrix[np.flatnonzero(can), np.flatnonzero(can) + shift] = chance
    matrix += np.diag(1 - matrix.sum(axis=1))
    found, shares = run("practice/queues"), stationary_of(matrix)
    jobs, blocked = shares @ (first + second), shares[first == 30].sum()
    assert found["{jobs: load, blocked: blocked}"].value == close([jobs, blocked])
    assert found["load / (arrival * (1 - blocked))"].value == close(jobs / (0.3 * (1 - blocked)))
    assert found["time -> full"].value == close(visits_before(matrix, np.flatnonzero(first == 30))[0].sum())
    assert found["plot stationary tandem group=a"].value == close(np.bincount(first, shares))


def test_tennis():
    def race(p, needed, from_level):
        """Winning `needed` before the other has one fewer, or else from level at one fewer each."""
        outright = sum(math.comb(needed - 1 + lost, lost) * p**needed * (1 - p) ** lost for lost in range(needed - 1))
        return outright + math.comb(2 * needed - 2, needed - 1) * (p * (1 - p)) ** (needed - 1) * from_level

    by_two = 0.55**2 / (0.55**2 + 0.45**2)
    game, tiebreak = race(0.55, 4, by_two), race(0.55, 7, by_two)
    one_set = race(game, 6, game**2 + 2 * game * (1 - game) * tiebreak)
    found = run("practice/tennis")["{game: wins_game, set: wins_set, match: wins_match}"]
    assert found.value == close([game, one_set, one_set**2 * (3 - 2 * one_set)])


def test_troubleshooting():
    battery, starter, fuel = np.indices([2, 2, 2])
    dead = 1 - 0.998 * 0.1**battery * 0.3**starter * 0.01**fuel
    seen = np.where(battery, 0.04, 0.96) * np.where(starter, 0.01, 0.99) * np.where(fuel, 0.02, 0.98) * dead
    shares = seen * 0.1**battery / (seen * 0.1**battery).sum()
    information, graph, either, bill = run("practice/troubleshooting").values()
    assert graph["Fuel"]["empty"] == close((shares * fuel).sum())
    assert either.value == close((shares * (battery | starter)).sum())
    assert bill.value == close((shares * (120 * battery + 350 * starter + 15 * fuel)).sum())
    joint = seen.sum(axis=(1, 2))[:, None] / seen.sum() * [[0.99, 0.01, 1e-300], [0.099, 0.401, 0.5]]
    bits = (joint * np.log2(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()
    assert (information.labels[0][0], information.value[0]) == ("Lights", close(bits))


def test_migrations():
    _, _, *rows = csv.reader((EXAMPLES / "practice/invented_panel.csv").read_text().splitlines())
    rated = {(firm, 4 * int(day[6:]) + int(day[3:5]) // 3): rating for day, firm, rating in rows if rating != "NR"}
    counts = Counter((rating, rated.get((firm, quarter + 1))) for (firm, quarter), rating in rated.items())
    states = ["A", "BBB", "BB", "B", "default"]
    matrix = np.array([[counts[a, b] + (a == b == "default") for b in states] for a in states], dtype=float)
    matrix /= matrix.sum(axis=1, keepdims=True)
    found = run("practice/migrations")
    assert found["prob * -> * in 4"].value == close(matrix_power(matrix, 4))
    assert found["(time B -> default) / 4"].value == close(visits_before(matrix, [4])[3].sum() / 4)


def test_attribution():
    _, _, *rows = csv.reader((EXAMPLES / "practice/invented_journeys.csv").read_text().splitlines())
    states = ["start", "search", "social", "email", "display", "bought", "left"]
    matrix = np.diag([0.0] * 5 + [1, 1])
    for path, visitors in rows:
        for a, b in pairwise(path.split(" > ")):
            matrix[states.index(a), states.index(b)] += int(visitors)
    matrix /= matrix.sum(axis=1, keepdims=True)
    whole, *without = (visits_before(matrix, [5, 6, channel])[0] @ matrix[:, 5] for channel in (6, 1, 2, 3, 4))
    found = run("practice/attribution")
    assert found["conversion"].value == close(sum(int(count) for path, count in rows if "bought" in path) / 20_000)
    assert found["removal"].value == close(1 - np.array(without) / whole)
