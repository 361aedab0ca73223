"""Plans that are fitted into little memory, on networks too large to enumerate."""

import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context

import numpy as np
import pytest
from scipy.stats import binom

import mcl
from mcl.engines.networks import inference
from mcl.engines.networks.explain import explain
from mcl.engines.networks.junction.planning import plan_for
from mcl.engines.networks.network import Factor, Network
from mcl.engines.networks.problem import reduced
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from mcl.runtime.limits import Limits
from tests.networks.sampling.traps import coupling, markov


def whole_plan(network):
    network = network.decomposed
    return plan_for(network, reduced(network, []), np.zeros(len(network), np.int64), marginals=True)


def strip(width, length):
    """A grid with random couplings; each node's posterior and the best configuration, from its transfer matrices."""
    rng, bits = np.random.default_rng(width), np.indices([2] * width).reshape(width, -1)
    priors = rng.dirichlet([3, 3], (length, width))
    across, along = np.exp(rng.normal(0, 0.5, (2, length, width, 2, 2)))
    nodes = np.arange(length * width).reshape(length, width)
    factors = [(nodes[row, k : k + 2], across[row, k]) for row in range(length) for k in range(width - 1)]
    factors += [(nodes[row : row + 2, k], along[row, k]) for row in range(length - 1) for k in range(width)]
    own = np.prod([priors[:, k, bits[k]] for k in range(width)], axis=0)
    own *= np.prod([across[:, k, bits[k], bits[k + 1]] for k in range(width - 1)], axis=0)

    def moved(message, tables, reduce):
        for k, table in enumerate(tables):
            message = reduce(message.reshape(2**k, 2, 1, -1) * table[:, :, None], axis=1)
        return message.ravel() / message.sum()

    def beliefs(reduce):
        before, after = [np.ones(2**width)], [np.ones(2**width)]
        for row in range(length - 1):
            before.append(moved(before[-1] * own[row], along[row], reduce))
            after.append(moved(after[-1] * own[-1 - row], along[-2 - row].transpose(0, 2, 1), reduce))
        rows = np.array(before) * own * np.array(after[::-1])
        return rows / rows.sum(axis=1, keepdims=True)

    network, _ = markov(priors.reshape(-1, 2), factors)
    return network, (beliefs(np.sum) @ bits.T).ravel(), bits.T[beliefs(np.max).argmax(axis=1)].ravel()


def test_a_long_strip_is_recomputed_within_the_limit():
    network, second_states, best = strip(13, 60)
    limit = int(whole_plan(network).cells / 10)
    with using(Context(Limits(cells=limit))):
        plan = whole_plan(network)
        assert plan.is_fitted
        assert not plan.sliced
        assert plan.cells <= limit
        assert inference.posteriors(network, [])[1::2] == pytest.approx(second_states, rel=1e-10)
        assert list(explain(network, None, []).states.values()) == best.tolist()


def all_pairs(count):
    """The weight depends only on how many of the nodes are 1, which gives the first one's posterior."""
    pairs = [(pair, coupling(0.02)) for pair in combinations(range(count), 2)]
    network, _ = markov([np.array([0.6, 0.4])] * count, pairs)
    ones = np.arange(count + 1)
    weights = binom.pmf(ones, count, 0.4)
    weights *= np.exp(-0.04 * ones * (count - ones))
    return network, weights @ ones / count / weights.sum()


def test_a_clique_is_sliced_within_the_limit_and_reports_its_progress(monkeypatch):
    monkeypatch.setattr(thresholds, "SLICE_BLOCK", 1e7)
    network, truth = all_pairs(24)
    shares = []
    with using(Context(Limits(cells=10**6), threads=2, on_progress=lambda *report: shares.append(report))):
        assert whole_plan(network).sliced
        inference.posteriors(network, [])  # Compiling takes memory of its own.
        tracemalloc.start()
        shares.clear()
        found = inference.posteriors(network, [])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert found[1::2] == pytest.approx([truth] * 24, rel=1e-11)
    assert peak < 1.2 * 8 * 10**6
    assert {task for task, _ in shares} == {"propagating the evidence through each slice"}
    assert shares == sorted(shares)
    assert shares[-1][1] > 0.5


def test_slices_give_the_same_bits_on_any_threads_or_workers(monkeypatch):
    monkeypatch.setattr(thresholds, "SLICE_BLOCK", 1e6)
    network, truth = all_pairs(19)
    answers = []
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        for threads, executor in ((1, None), (3, None), (None, processes)):
            with using(Context(Limits(cells=30_000), executor, threads)):
                best = explain(network, None, [])
                answers.append((inference.posteriors(network, []).tobytes(), best.states, float(best.probability)))
    assert answers[0] == answers[1] == answers[2]
    assert np.frombuffer(answers[0][0])[1] == pytest.approx(truth, rel=1e-11)
    assert set(answers[0][1].values()) == {0}


def test_signs_with_many_causes_cost_two_to_the_power_of_the_signs():
    """Against Heckerman's Quickscore, whose subtractions are harmless at these probabilities."""
    rng = np.random.default_rng(0)
    strengths = rng.choice([0.2, 0.5, 0.8], (11, 150)) * (rng.random((11, 150)) < 0.3)
    lines = [f"node D{cause} {{ yes: 0.05, no: rest }}" for cause in range(150)]
    for sign, row in enumerate(strengths):
        causes = np.flatnonzero(row)
        rules = "; ".join(f"(D{cause} = yes) -> on: {row[cause]}" for cause in causes)
        lines.append(f"noisy node F{sign} | {', '.join(f'D{cause}' for cause in causes)} {{ states off, on; {rules} }}")
    result = mcl.run("\n".join(lines) + "\nprob " + ", ".join(f"F{sign}=on" for sign in range(11)))[-1]
    subsets = np.indices([2] * 11).reshape(11, -1).T
    absent = (0.95 + 0.05 * np.exp(subsets @ np.log1p(-strengths))).prod(axis=1)
    assert (result.method, result.value) == (
        "computed",
        pytest.approx((-1.0) ** subsets.sum(axis=1) @ absent, rel=1e-9),
    )


@pytest.mark.parametrize("scale", [1e-10, 1e-3, 1e3, 1e10])
def test_an_explanation_from_recomputed_tables_does_not_depend_on_their_scale(scale):
    network, _, best = strip(9, 30)
    scaled = Network(network, [Factor(each.name, each.parents, each.weights * scale) for each in network.factors])
    for cells in (9000, 14_000, 30_000):
        with using(Context(Limits(cells=cells))):
            assert list(explain(scaled, None, []).states.values()) == best.tolist()
