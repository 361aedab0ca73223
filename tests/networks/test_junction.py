"""The junction tree on networks too large to enumerate: closed forms, costs, limits and repeatable bits."""

import math
import subprocess
import sys

import numpy as np
import pytest

import mcl
from mcl.engines.networks import inference
from mcl.engines.networks.explain import explain
from mcl.engines.networks.junction.layout import WORK
from mcl.engines.networks.junction.planning import plan_for
from mcl.engines.networks.network import Finding, Network, Node
from mcl.engines.networks.ordering import RULES, _Passes, find_order
from mcl.engines.networks.problem import reduced
from mcl.errors import IntractableError, MclError
from mcl.numerics.wide import Wide
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from mcl.runtime.limits import Limits


def seen(node, state, size=2):
    return Finding(node, np.eye(size)[state], f"{node}={state}")


def with_random_tables(parents, size=2, seed=0):
    rng = np.random.default_rng(seed)
    return Network(
        Node(f"N{node}", range(size), rng.dirichlet([1] * size, [size] * len(up)), [f"N{parent}" for parent in up])
        for node, up in enumerate(parents)
    )


def grid(side):
    return [[node - 1] * (node % side > 0) + [node - side] * (node >= side) for node in range(side * side)]


def pairs(count):
    """Roots, and a child for each two of them."""
    return [[]] * count + [[first, second] for first in range(count) for second in range(first)]


def whole_plan(network, evidence=()):
    return plan_for(network, reduced(network, evidence), np.zeros(len(network), np.int64), marginals=True)


def naive_bayes(tables):
    return Network([Node("H", "ab", [0.7, 0.3])] + [Node(f"C{i}", "yn", t, ["H"]) for i, t in enumerate(tables)])


@pytest.mark.parametrize("each", [40, 400])
def test_odds_that_leave_the_range_of_a_double_and_come_back(each):
    rare, even = [1e-10, 1 - 1e-10], [0.5, 0.5]
    network = naive_bayes([[rare, even]] * each + [[even, rare]] * each)
    evidence = [seen(node, 0) for node in range(1, 2 * each + 1)]
    assert inference.joint(network, [0], evidence) == pytest.approx([0.7, 0.3], rel=1e-12)
    assert inference.probability(network, evidence, []).log() == pytest.approx(each * math.log(5e-11), abs=1e-9)
    halfway = inference.posteriors(network, evidence[:each])
    assert halfway[:2].log() == pytest.approx([math.log(7 / 3) + each * math.log(2e-10), 0], abs=1e-9)


def test_likelihoods_at_both_ends_of_the_range():
    network = naive_bayes([])
    evidence = [Finding(0, np.array(weights), "") for weights in ([1e308, 5e-324], [5e-324, 1e308])]
    assert inference.posteriors(network, evidence) == pytest.approx([0.7, 0.3], rel=1e-12)


def test_a_long_hidden_chain_against_the_forward_recursion():
    length = 1000
    network = with_random_tables([[node - 1] * (node > 0) for node in range(length)] + [[n] for n in range(length)])
    evidence = [seen(length + node, node % 2) for node in range(length)]
    belief, log = np.ones(1), 0.0
    for node in range(length):
        belief = belief @ np.atleast_2d(network.nodes[node].table) * network.nodes[length + node].table[:, node % 2]
        log += math.log(belief.sum())
        belief /= belief.sum()
    assert inference.posteriors(network, evidence)[2 * length - 2 : 2 * length] == pytest.approx(belief, rel=1e-11)
    assert Wide.of(inference.probability(network, evidence, [])).log() == pytest.approx(log, abs=1e-9)


@pytest.mark.parametrize(
    "parent", [lambda node: node - 1, lambda node: (node - 1) // 2, lambda node: 0], ids=["chain", "tree", "star"]
)
def test_trees_take_linear_work(parent):
    network = with_random_tables([[]] + [[parent(node)] for node in range(1, 5000)])
    passes = _Passes(reduced(network, []), np.zeros(5000, np.int64))
    passes.run(0, np.ones(5000), np.inf)
    assert passes.steps < 50 * 5000
    assert whole_plan(network).work < 50 * 5000


def test_large_cliques_against_the_full_table_with_the_same_bits_on_any_thread_count():
    roots, size = 7, 8
    network = with_random_tables(pairs(roots), size)
    evidence = [seen(node, node % size, size) for node in range(roots, len(network))]
    assert whole_plan(network, evidence).steps[:, WORK].max() >= thresholds.GRAIN
    full = np.ones([size] * roots)
    for node, parents in enumerate(network.parents):
        table = network.nodes[node].table[..., node % size].T if parents else network.nodes[node].table
        full *= table.reshape([size if root in (parents or [node]) else 1 for root in range(roots)])
    full /= full.sum()
    answers = []
    for threads in (1, 3):
        with using(Context(threads=threads)):
            answers.append(inference.posteriors(network, evidence))
    assert answers[0].tobytes() == answers[1].tobytes()
    truth = np.concatenate([np.einsum(full, range(roots), [root]) for root in range(roots)])
    assert answers[0][: roots * size] == pytest.approx(truth, rel=1e-10)
    assert inference.joint(network, [5, 1], evidence) == pytest.approx(np.einsum(full, range(roots), [5, 1]), rel=1e-10)
    states, probability = explain(network, None, evidence)
    assert tuple(states.values()) == np.unravel_index(full.argmax(), full.shape)
    assert probability == pytest.approx(full.max(), rel=1e-10)


def test_interpreted_and_compiled_give_the_same_bits(monkeypatch):
    extreme = [Finding(node, np.array([1e-300, 1, 1e300]), "") for node in (3, 3, 17)]
    answers = []
    for threshold in (math.inf, 0):
        monkeypatch.setattr(thresholds, "WORTH_COMPILING", threshold)
        network = with_random_tables(grid(5), size=3)
        for evidence in ([seen(24, 1, 3)], extreme):
            answer = Wide.of(inference.posteriors(network, evidence))
            answers.append((answer.mantissa.tobytes(), answer.exponent.tobytes(), explain(network, None, evidence)[0]))
    assert answers[:2] == answers[2:]


def test_plans_are_reused_and_bounded_and_change_no_answer(monkeypatch):
    monkeypatch.setattr(thresholds, "REMEMBERED_NODES", 0)
    network = with_random_tables(grid(4))
    assert whole_plan(network, [seen(9, 0)]) is whole_plan(network, [seen(9, 1)])
    for node in range(16):
        for state in range(2):
            fresh = inference.posteriors(with_random_tables(grid(4)), [seen(node, state)])
            assert inference.posteriors(network, [seen(node, state)]).tobytes() == fresh.tobytes()
    assert len(network.remember("plans", dict)) <= 4


def test_barren_nodes_widen_nothing():
    network = with_random_tables(pairs(40))
    first, second, child = (network.nodes[node].table for node in (*network.parents[-1], -1))
    truth = np.einsum("a,b,abc->c", first, second, child)
    assert inference.joint(network, [len(network) - 1], []) == pytest.approx(truth, rel=1e-12)
    assert inference.posteriors(network, [])[-2:] == pytest.approx(truth, rel=1e-12)


@pytest.mark.parametrize(("roots", "needs"), [(40, "arithmetic operations"), (70, "table cells")])
def test_a_network_that_is_too_wide_is_refused(roots, needs):
    network = with_random_tables(pairs(roots))
    evidence = [seen(node, 0) for node in range(roots, len(network))]
    with pytest.raises(IntractableError, match=needs):
        inference.posteriors(network, evidence)
    with pytest.raises(MclError, match="impossible"):
        inference.posteriors(network, [*evidence, seen(roots, 1)])


def test_a_remembered_plan_is_held_to_the_current_limits():
    network = with_random_tables(grid(4))
    inference.joint(network, [15], [])
    with using(Context(Limits(operations=20))), pytest.raises(IntractableError, match="operations"):
        inference.joint(network, [15], [])


@pytest.mark.parametrize("method", ["", "sample"])
def test_a_joint_distribution_has_distinct_nodes_and_fits_the_limit(method):
    session = mcl.Session(limits=mcl.Limits(result=3))
    session.run("node A { a: 0.5, b: rest }; node B { a: 0.5, b: rest }")
    with pytest.raises(MclError, match="A is named twice"):
        session.run(f"posterior A, A {method}")
    with pytest.raises(MclError, match="this joint distribution needs 4 values") as refusal:
        session.run(f"posterior A, B {method}")
    assert refusal.value.help.startswith("ask about fewer nodes")


@pytest.mark.parametrize("rule", RULES)
def test_an_order_keeps_its_stages_and_costs_what_it_says(rule):
    rng = np.random.default_rng(rule)
    parents = [rng.permutation(node)[:3].tolist() for node in range(30)]
    stages = rng.integers(3, size=30)
    order = _Passes(reduced(with_random_tables(parents), []), stages).run(rule, 1 + rng.random(30), np.inf)
    assert sorted(order.nodes) == list(range(30))
    assert (np.diff(stages[order.nodes]) >= 0).all()
    scopes, cost = [{node, *up} for node, up in enumerate(parents)], 0
    for node in order.nodes:
        clique = set().union(*(scope for scope in scopes if node in scope))
        scopes = [scope for scope in scopes if node not in scope] + [clique - {node}]
        cost += 2 ** len(clique)
    assert order.cost == cost


def test_the_search_improves_on_one_greedy_pass():
    problem = reduced(with_random_tables(grid(16)), [])
    assert find_order(problem).cost < _Passes(problem, np.zeros(256, np.int64)).run(0, np.ones(256), np.inf).cost / 2


def test_annealing_finds_the_width_of_a_grid_whose_nodes_are_shuffled():
    nodes = list(with_random_tables(grid(22)))
    in_rows = find_order(reduced(Network(nodes), []), most_moves=0)
    np.random.default_rng(0).shuffle(nodes)
    problem = reduced(Network(nodes), [])
    assert find_order(problem).cost < in_rows.cost < find_order(problem, most_moves=0).cost


def test_a_small_network_needs_neither_numba_nor_scipy():
    script = """
import sys
from mcl.engines.networks import explain, inference
from mcl.engines.networks.network import Network, Node
steps = [Node(str(n), "ab", [[0.9, 0.1], [0.2, 0.8]], [str(n - 1)]) for n in range(1, 30)]
network = Network([Node("0", "ab", [0.5, 0.5]), *steps])
inference.posteriors(network, []), explain.explain(network, None, [])
sys.exit("numba" in sys.modules or "scipy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
