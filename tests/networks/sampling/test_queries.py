import itertools
import math
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mcl.engines.networks import inference
from mcl.engines.networks.network import Finding, Network, Node
from mcl.engines.networks.sampling import draw_kernel, planning, tree_kernels
from mcl.engines.networks.sampling.queries import cases, joint, posteriors, probability
from mcl.engines.networks.sampling.target import Target
from mcl.errors import LimitError, MclError
from mcl.numerics.answer import Sampling
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from mcl.runtime.kernel import Kernel
from tests.networks.sampling.models import (
    enumerated,
    garden,
    lattice,
    marginals,
    observed,
    random_case,
    signs_seen,
)
from tests.oracles.sampled_networks import WAYS, assert_close


@pytest.mark.parametrize("sampling", WAYS)
def test_impossible_evidence_is_an_error_and_has_probability_zero(sampling):
    impossible = [case for case in map(random_case, range(150)) if not enumerated(*case).any()]
    assert impossible
    for network, evidence in [*impossible, odd_cycle()]:
        with pytest.raises(MclError, match="impossible"):
            joint(network, [0], evidence, sampling)
        assert probability(network, evidence, [], sampling).numbers == 0


def odd_cycle():
    """Three coins that all differ: no single table shows that they cannot."""
    differ = [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    coins = [Node(name, "ab", [0.5, 0.5]) for name in "ABC"]
    network = Network(coins + [Node(f"S{a}{b}", "yn", differ, [a, b]) for a, b in ("AB", "BC", "CA")])
    return network, signs_seen(network)


def test_when_every_draw_dies_the_evidence_is_not_called_impossible():
    network = Network([Node("A", "ab", [1e-12, 1 - 1e-12]), Node("S", "yn", [[1, 0], [0, 1]], ["A"])])
    with pytest.raises(MclError, match="no configuration that agrees with the findings was found in 1,000 draws"):
        posteriors(network, signs_seen(network), Sampling("weighting", 1, 1000))


def test_the_partner_of_a_dead_draw_still_counts(monkeypatch):
    network = Network(
        [
            Node("B", ["off", "live"], [[1, 0], [0, 1], [0, 1]], ["A"]),
            Node("A", "abc", [0.25, 0.25, 0.5]),
            Node("S", "yn", [[0, 1], [0.5, 0.5]], ["B"]),
        ]
    )
    monkeypatch.setattr(Target, "order", [0, 1])
    answer = joint(network, [1], signs_seen(network), Sampling("antithetic", 1, 20_000, plain=True, leaves=1))
    assert answer.accuracy.run.ess < 20_000
    assert_close(answer, [0, 1 / 3, 2 / 3])


@pytest.mark.parametrize("sampling", WAYS)
def test_evidence_too_unlikely_for_a_double(sampling):
    chances = [[[1e-10, 1 - 1e-10], [0.5, 0.5]][:: 1 if k < 80 else -1] for k in range(160)]
    network = Network([Node("H", "ab", [0.7, 0.3]), *(Node(f"S{k}", "yn", chances[k], ["H"]) for k in range(160))])
    evidence = signs_seen(network)
    assert_close(joint(network, [0], evidence, sampling), [0.7, 0.3])
    assert probability(network, evidence, [], sampling).numbers.log() == pytest.approx(80 * math.log(0.5e-10))


def test_a_markov_blanket_too_unlikely_for_a_double():
    nodes = lattice(3) + [Node(f"M{k}", range(70), [1 / 70] * 70) for k in range(80)]
    for k in range(80):
        chances = np.linspace([1e-10, 0.5], [3e-10, 0.4], 70).T[:: 1 if k < 40 else -1]
        nodes.append(Node(f"S{k}", "yn", np.stack([chances, 1 - chances], axis=-1), ["C1_1", f"M{k}"]))
    network = Network(nodes)
    answer = joint(network, [4], signs_seen(network), Sampling("antithetic", 1, 2000, leaves=1))
    assert_close(answer, inference.joint(network, [4], signs_seen(network)))


def test_a_rare_event_gets_a_relative_error():
    network = Network([*lattice(3), Node("R", "ab", [[1e-200, 1], [3e-200, 1]], ["C1_1"])])
    event, evidence = [observed(network, "R", "a")], signs_seen(network)
    answer = probability(network, event, evidence, Sampling("antithetic", 1, 10_000, leaves=2))
    truth = inference.probability(network, event, evidence)
    assert 0 < answer.accuracy.stderr < 0.02 * truth
    assert abs(answer.numbers - truth) < 5 * answer.accuracy.stderr


def test_a_state_never_drawn_has_an_error_and_an_observed_one_has_none():
    network = Network([Node("R", "ab", [1e-7, 1 - 1e-7]), Node("S", "yn", [[0.9, 0.1], [0.1, 0.9]], ["R"])])
    answer = posteriors(network, signs_seen(network), Sampling("sample", 1, 1000, plain=True))
    assert answer.numbers.tolist() == [0, 1, 1, 0]
    assert answer.accuracy.stderr[0] > 1e-3
    assert not answer.accuracy.stderr[2:].any()


def test_components_are_weighed_apart():
    one = Network(lattice(4))
    many = Network([node for copy in range(12) for node in lattice(4, prefix=f"K{copy}")])
    sampling = Sampling("antithetic", 1, 4000, prune=0.5)
    alone, together = (posteriors(network, signs_seen(network), sampling) for network in (one, many))
    assert alone.accuracy.run.ess < 3800
    assert together.accuracy.run.ess > 0.8 * alone.accuracy.run.ess
    assert_close(together, inference.posteriors(many, signs_seen(many)))
    assert_close(probability(many, signs_seen(many), [], sampling), inference.probability(many, signs_seen(many), []))


def test_a_node_below_two_components_takes_both_weights():
    table = np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    network = Network([*lattice(3, 1, "A"), *lattice(3, 2, "B"), Node("Both", "ab", table, ["AC1_1", "BC1_1"])])
    answer = posteriors(network, signs_seen(network), Sampling("antithetic", 1, 100_000, prune=0.5))
    assert_close(answer, inference.posteriors(network, signs_seen(network)))


def test_the_leaf_limit_grows_while_that_pays(monkeypatch):
    monkeypatch.setattr(thresholds, "FREE_CELLS", 100)
    monkeypatch.setattr(planning, "BUILDING_SHARE", 1e-9)
    monkeypatch.setattr(planning, "CELL_COST", 0.1)
    network = Network(lattice(9))
    starved = posteriors(network, signs_seen(network), Sampling("antithetic", 1, 4000, leaves=4))
    grown = posteriors(network, signs_seen(network), Sampling("antithetic", 1, 4000))
    assert starved.accuracy.run.ess < grown.accuracy.run.ess <= 4000
    assert_close(grown, inference.posteriors(network, signs_seen(network)))


def test_nodes_with_more_states_than_a_byte_holds():
    random = np.random.default_rng(0)
    network = Network(
        [Node("A", range(300), random.dirichlet([9] * 300)), Node("B", "ab", random.dirichlet([1, 1], 300), ["A"])]
    )
    for plain in (True, False):
        assert_close(
            posteriors(network, [], Sampling("antithetic", 1, 600, plain=plain)), marginals(enumerated(network, []))
        )


def test_the_measured_gain_of_pairs_on_three_states():
    # Pairs always hold the outer states together: the variances total 1 per pair, against 5/4 for two free draws.
    network = Network([Node("A", "abc", [0.25, 0.5, 0.25])])
    answer = posteriors(network, [], Sampling("antithetic", 1, 2_000_000, plain=True))
    alone = np.sqrt(np.array([3 / 16, 1 / 4, 3 / 16]) / 2_000_000)
    assert (answer.accuracy.stderr / alone) ** 2 == pytest.approx([2 / 3, 2, 2 / 3], rel=0.2)
    assert answer.accuracy.run.gain == pytest.approx(5 / 6, rel=0.2)


@pytest.mark.parametrize("sampling", [WAYS[0], WAYS[4], WAYS[7]])
def test_intervals_hold_the_truth_and_are_not_too_wide(sampling):
    network = Network(lattice(3))
    evidence = signs_seen(network)
    truth = inference.posteriors(network, evidence)[:18]
    answers = [posteriors(network, evidence, sampling._replace(seed=seed)) for seed in range(100)]
    errors = np.array([answer.numbers[:18] - truth for answer in answers])
    stderrs = np.array([answer.accuracy.stderr[:18] for answer in answers])
    assert np.mean(np.abs(errors) <= 1.96 * stderrs) > 0.92
    assert 0.8 < np.median(stderrs / errors.std(axis=0)) < 1.5


def test_even_weights_that_miss_a_rare_cause_are_doubted():
    # Half of all alarms are true, but likelihood weighting never draws the fault, and all its weights are equal.
    fault = Node("Fault", "yn", [1e-9, 1 - 1e-9])
    network = Network([fault, Node("Alarm", "yn", [[1, 0], [1e-9, 1 - 1e-9]], ["Fault"])])
    alarm, sampling = [Finding(1, np.array([1.0, 0.0]), "")], Sampling("weighting", 1, 4000)
    for answer in (
        posteriors(network, alarm, sampling),
        joint(network, [0, 1], alarm, sampling),
        probability(network, alarm, [], sampling),
        probability(network, [Finding(0, np.array([0.0, 1.0]), "")], alarm, sampling),
    ):
        assert answer.accuracy.run.doubt.startswith("the draws miss about")
        assert 45 <= int(re.search(r"\d+", answer.accuracy.run.doubt)[0]) <= 55


@pytest.mark.parametrize(
    ("method", "asked", "drawn"),
    [("antithetic", 1, 2), ("antithetic", 1001, 1002), ("sample", 1, 1), ("sample", 777, 777)],
)
def test_n_is_what_was_asked(method, asked, drawn):
    run = posteriors(garden(), [], Sampling(method, 1, asked)).accuracy.run
    assert run.n == drawn
    assert (run.doubt is not None) == (drawn < 100)


def test_stopping_by_error_and_by_seconds(monkeypatch):
    answer = posteriors(garden(), [], Sampling("sample", 1, error=0.002, plain=True))
    assert 0.001 < answer.accuracy.stderr.max() <= 0.002
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 1000)
    assert posteriors(garden(), [], Sampling("antithetic", 1, seconds=0.02)).accuracy.run.n > 0
    assert next(ticks) < 40


@pytest.mark.parametrize("plain", [True, False])
def test_a_proposal_finished_in_a_hurry_is_valid_and_is_not_remembered(plain, monkeypatch):
    network = Network(lattice(6))
    evidence, sampling = (
        signs_seen(network),
        Sampling("antithetic", 1, 4000, plain=plain, leaves=20, prune=0 if plain else None),
    )
    with monkeypatch.context() as patch:
        clock = itertools.chain([0] * 10, itertools.repeat(8))
        patch.setattr(time, "monotonic", lambda: next(clock))
        hurried = posteriors(network, evidence, sampling._replace(seconds=10))
    assert_close(hurried, inference.posteriors(network, evidence))
    assert (
        hurried.accuracy.run
        != posteriors(network, evidence, sampling).accuracy.run
        == posteriors(Network(lattice(6)), evidence, sampling).accuracy.run
    )


def test_a_sample_past_the_limit_is_refused():
    for sampling in (Sampling("sample", 1, 10**400), Sampling("sample", 1, error=1e-300)):
        with pytest.raises(LimitError, match="operations"):
            posteriors(garden(), [], sampling)


@pytest.mark.parametrize("sampling", WAYS)
def test_the_seed_alone_decides_the_answer(sampling, monkeypatch):
    monkeypatch.setattr(thresholds, "BLOCK_WORK", 2000)

    def bits(network, context, compiled):
        def form(kernel, steps):
            return sized(kernel, 1e9) if compiled else kernel.function

        with monkeypatch.context() as patch, using(context):
            for module in (draw_kernel, tree_kernels):
                for kernel in vars(module).values():
                    if isinstance(kernel, Kernel):
                        patch.setattr(kernel, "sized", form.__get__(kernel))
            answer = posteriors(network, signs_seen(network), sampling._replace(n=1000))
        return answer.numbers.tobytes(), answer.accuracy.stderr.tobytes(), answer.accuracy.run

    sized, network = Kernel.sized, Network(lattice(3))
    first = bits(network, Context(threads=1), compiled=False)
    assert first == bits(network, Context(threads=3), compiled=True)
    with ThreadPoolExecutor(2) as executor:
        assert first == bits(Network(lattice(3)), Context(executor=executor), compiled=True)


def test_what_is_remembered_is_bounded():
    network = garden()
    for step in range(1, 60):
        joint(network, [0], [Finding(2, np.array([1, step / 60]), "")], Sampling("sample", 1, 2))
    assert len(network.remember("sampling", dict)) <= 24


def test_cases_by_rejection_follow_the_posterior(monkeypatch):
    monkeypatch.setattr(thresholds, "FREE_CELLS", 1)
    network = Network(lattice(5))
    evidence = signs_seen(network)
    assert not planning.ProposalPlanner(network, evidence, None, plain=False).proposal(4).exact
    truth = inference.joint(network, [6, 12, 18], evidence)
    found = np.zeros(truth.shape)
    np.add.at(found, tuple(cases(network, evidence, 40_000, 1)[:, [6, 12, 18]].T), 1 / 40_000)
    assert np.all(np.abs(found - truth) <= 5 * np.sqrt(truth / 40_000))


def test_a_small_sample_imports_no_compiler():
    script = """
import sys
from tests.networks.sampling.models import possible_cases
from mcl.engines.networks.sampling.queries import Sampling, posteriors
for plain in (False, True):
    posteriors(*possible_cases(1, 8)[0], Sampling("antithetic", 1, 10_000, plain=plain))
print("numba" in sys.modules, "scipy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]


def test_a_product_of_many_trees_is_made_to_fit_in_few_tries(monkeypatch):
    random = np.random.default_rng(0)
    causes = [Node(f"C{k}", "ab", [0.5, 0.5]) for k in range(14)]
    signs = [
        Node(f"S{i}_{j}", "ab", random.dirichlet([30, 30], (2, 2)), [f"C{i}", f"C{j}"])
        for i, j in itertools.combinations(range(14), 2)
    ]
    network, tries = Network(causes + signs), []
    evidence = [Finding(node, np.array([1.0, 0.0]), "") for node in range(14, len(network))]
    monkeypatch.setattr(thresholds, "LEAST_ROOM", 1)
    with using(Context(on_progress=lambda task, share: tries.append((task, share)))):
        answer = posteriors(network, evidence, Sampling("antithetic", 1, 4000, plain=True, leaves=2, prune=0))
    assert_close(answer, inference.posteriors(network, evidence))
    assert 4 < tries.count(("building probability trees", 0)) < 9
