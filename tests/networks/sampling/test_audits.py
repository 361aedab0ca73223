"""Attempts to fool the sampler. An answer is right within its errors, or says that it cannot be trusted."""

import json
import math
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context

import numpy as np
import pytest

import mcl
from mcl.display.json_text import json_pieces
from mcl.display.text import render
from mcl.engines.networks import inference
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.sampling import queries
from mcl.engines.networks.sampling.scouts import Scouting
from mcl.errors import LimitError
from mcl.numerics.answer import Sampling
from mcl.numerics.wide import as_floats
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from tests.networks.sampling import traps


def agreeing(count, strength=0.9):
    """Swapping on and off everywhere leaves the findings as likely, so x0 keeps its prior of 0.6."""
    lines = [f"node x{k} {{ on: {0.5 if k else 0.6}, off: rest }}" for k in range(count)]
    pairs = list(combinations(range(count), 2))
    row = f"_ -> yes: {strength} if x%d == x%d else {1 - strength:.3f}, no: rest"
    lines += [f"node m{a}_{b} | x{a}, x{b} {{ states yes, no; {row % (a, b)} }}" for a, b in pairs]
    return "\n".join([*lines, "evidence e = " + ", ".join(f"m{a}_{b}=yes" for a, b in pairs), ""])


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(thresholds, "FREE_CELLS", 1)
    monkeypatch.setattr(thresholds, "MOST_CELLS", 4000)


@pytest.fixture
def no_bound(monkeypatch):
    monkeypatch.setattr(Scouting, "resolution", lambda self, total: 1e9)
    monkeypatch.setattr(Scouting, "missed", lambda self, heaviest, total: 0.0)


def checks_passed(family, seeds, **way):
    checks = []
    for seed in range(seeds):
        network, evidence = family(np.random.default_rng(seed))
        answer = queries.posteriors(network, evidence, Sampling("antithetic", seed, 10_000)._replace(**way))
        run, misses = answer.accuracy.run, abs(answer.numbers - as_floats(inference.posteriors(network, evidence)))
        assert (run.doubt is None) != (run.check is None)
        assert run.doubt or np.all(misses <= 6 * answer.accuracy.stderr + 1e-12)
        checks.append(run.check)
    return checks


@pytest.mark.parametrize("way", [{}, {"plain": True, "leaves": 4}, {"method": "weighting"}], ids=str)
@pytest.mark.parametrize("family", [traps.agreeing_pairs, traps.stored_patterns, traps.rare_conjunction])
def test_traps_with_every_method(family, way, little_room):
    checks = checks_passed(family, 4, **way)
    assert way or "bound" in checks


@pytest.mark.parametrize("family", traps.TRAPS)
def test_traps_where_only_restarts_are_left(family, little_room, no_bound):
    assert "bound" not in checks_passed(family, 4)


@pytest.mark.parametrize("family", traps.ORDINARY)
def test_ordinary_networks_pass(family, little_room):
    assert all(checks_passed(family, 4))


@pytest.mark.parametrize("family", traps.ORDINARY)
def test_ordinary_networks_pass_the_restarts_too(family, little_room, no_bound):
    checks = checks_passed(family, 4)
    assert all(checks)
    assert "restarts" in checks


def test_a_missed_mode_in_one_of_several_components(little_room):
    rng = np.random.default_rng(1)
    pairs = [(pair, traps.coupling(rng.normal(0, 0.1))) for pair in combinations(range(14), 2)]
    pairs += [(pair, traps.coupling(1)) for pair in combinations(range(14, 28), 2)]
    network, _ = traps.markov([np.array([0.6, 0.4] if node == 14 else [1, 1]) for node in range(28)], pairs)
    thinned = queries.joint(network, [14], [], Sampling("antithetic", 1, 10_000, leaves=2))
    assert thinned.accuracy.run.doubt.startswith("the draws miss about")
    free = queries.joint(network, [14], [], Sampling("antithetic", 1, 10_000))
    assert free.accuracy.run.check == "bound"
    assert abs(free.numbers[0] - 0.6) <= 5 * free.accuracy.stderr[0] < 0.05


def test_a_small_missed_mode_widens_the_error_and_says_so():
    script = agreeing(14).replace("on: 0.6", "on: 0.995") + "posterior x0 | e antithetic leaves=2 error=0.0005 seed=1"
    notes = []
    result = mcl.Session(on_note=lambda text, span=None: notes.append(text)).run(script)[-1]
    assert (result.value[0], result.check) == (pytest.approx(1, abs=1e-4), "bound")
    assert 0.003 < result.stderr[0] < 0.008
    assert "the error stays at" in notes[0]


def test_a_network_that_is_too_wide_is_sampled_and_names_its_check():
    result = mcl.run(agreeing(23) + "posterior x0 | e", limits=mcl.Limits(cells=20_000, operations=5 * 10**8))[-1]
    assert (result.method, result.check, result.doubt) == ("antithetic", "bound", None)
    assert abs(result.value[0] - 0.6) <= 5 * result.stderr[0] < 0.01
    assert "checked by a bound" in render(result, 100, False, False)
    assert json.loads("".join(json_pieces(result)))["check"] == "bound"


def test_an_unasked_sample_that_passes_no_check_is_refused_with_advice_that_works(no_bound):
    session = mcl.Session(limits=mcl.Limits(cells=20_000, operations=5 * 10**8))
    session.run(agreeing(23))
    with pytest.raises(LimitError, match="too wide to compute, and a sample of it cannot be trusted") as refusal:
        session.run("posterior x0 | e")
    assert 'add "antithetic"' in refusal.value.help
    assert session.eval("posterior x0 | e antithetic seed=1").doubt
    needed = int(refusal.value.help.split(" needs ")[1].split()[0].replace(",", ""))
    result = mcl.run(agreeing(23) + "posterior x0 | e", limits=mcl.Limits(cells=20_000, operations=needed))[-1]
    assert (result.method, result.value[0]) == ("computed", pytest.approx(0.6, rel=1e-12))


def test_the_checks_give_the_same_bits_on_any_threads_or_workers(little_room):
    network, evidence = traps.frustrated_grid(np.random.default_rng(2))
    answers = []
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        for context in (Context(threads=1), Context(threads=3), Context(executor=processes)):
            with using(context):
                answer = queries.posteriors(Network(network, network.factors), evidence, Sampling("sample", 5, 50_000))
            answers.append((answer.numbers.tobytes(), answer.accuracy.stderr.tobytes(), answer.accuracy.run))
    assert answers[0] == answers[1] == answers[2]


def test_a_rare_event_in_a_mode_that_propagation_overlooks(little_room):
    pairs = [(pair, traps.coupling(1)) for pair in combinations(range(14), 2)]
    network, _ = traps.markov([np.ones(2)] * 13 + [np.array([0.6, 0.4])], pairs)
    event = [Finding(0, np.array([1.0, 0]), ""), Finding(1, np.array([0, 1.0]), "")]
    answer, truth = queries.probability(network, event, [], Sampling("antithetic", 1, 20_000)), math.exp(-26)
    assert answer.accuracy.run.check
    assert abs(answer.numbers - truth) <= 5 * answer.accuracy.stderr + 1e-6 * truth < 0.2 * truth


def test_a_stand_in_that_is_past_the_limits_leaves_the_first_refusal():
    with pytest.raises(LimitError, match="junction tree") as refusal:
        mcl.run(agreeing(23) + "posterior x0 | e", limits=mcl.Limits(cells=2000, operations=10**6))
    assert "draws" not in refusal.value.help


def test_a_stand_in_is_not_refused_for_options_that_were_never_given():
    result = mcl.run(agreeing(23) + "posterior x0 | e", limits=mcl.Limits(cells=1000, operations=10**9))[-1]
    assert abs(result.value[0] - 0.6) <= 5 * result.stderr[0]


def test_a_mean_is_scaled_by_the_states_that_are_possible():
    query = "expect {a: 1e200, b: 1, c: 2}[X] | X != a weighting n=10000 seed=1"
    result = mcl.run("node X { a: 1/3, b: 1/3, c: rest }\n" + query)[-1]
    assert result.stderr == pytest.approx(0.005, rel=0.4)
    assert abs(result.value - 1.5) <= 4 * result.stderr
