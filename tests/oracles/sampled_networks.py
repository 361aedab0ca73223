"""Every sampled query about a network, against enumeration."""

import numpy as np

from mcl.engines.networks.network import Network
from mcl.engines.networks.sampling.planning import ProposalPlanner
from mcl.engines.networks.sampling.queries import cases, joint, posteriors, probability
from mcl.engines.networks.sampling.restarts import landscape_of, restarts
from mcl.numerics.answer import Sampling
from tests.networks.sampling.models import enumerated, marginal, marginals, observed, possible_cases
from tests.oracles.computed_networks import tied_causes

WAYS = [
    Sampling("weighting", 1, 4000),
    Sampling("sample", 2, 4000),
    Sampling("sample", 3, 4000, plain=True, leaves=2),
    Sampling("antithetic", 4, 4000),
    Sampling("antithetic", 5, 4000, leaves=1),
    Sampling("antithetic", 6, 4000, prune=0.2),
    Sampling("antithetic", 7, 4000, plain=True),
    Sampling("antithetic", 8, 4000, plain=True, leaves=1),
]
CASES = possible_cases(12)


def assert_close(answer, truth):
    assert np.all(np.abs(answer.numbers - truth) <= 5 * answer.accuracy.stderr + 1e-12)


def check_sampled_networks(seed):
    """A tangled case and a random one, by the default method and by two others."""
    for network, evidence in CASES[2 * (seed % 6) :][:2]:
        for sampling in (WAYS[3], WAYS[4 + seed % 2], WAYS[6 + seed % 2]):
            check_every_query(Network(network), evidence, sampling._replace(n=1000))
        check_cases(Network(network), evidence, 4000)


def check_every_query(network, evidence, sampling):
    weights = enumerated(network, evidence)
    assert_close(posteriors(network, evidence, sampling), marginals(weights))
    for nodes in ([2], [5, 0, 3]):
        assert_close(joint(network, nodes, evidence, sampling), marginal(weights, nodes))
    cuts = [finding for finding in evidence if finding.intervention]
    assert_close(probability(network, evidence, [], sampling), weights.sum() / enumerated(network, cuts).sum())
    event = [observed(network, "N1", "0"), observed(network, "N4", "1")]
    share = enumerated(network, evidence + event).sum() / weights.sum()
    assert_close(probability(network, event, evidence, sampling), share)


def check_cases(network, evidence, count):
    weights = enumerated(network, evidence)
    found = np.zeros(weights.shape)
    np.add.at(found, tuple(cases(network, evidence, count, 1).T), 1)
    expected = count * weights / weights.sum()
    assert found.sum() == count
    assert not found[weights == 0].any()
    assert np.all(np.abs(found - expected) <= 5 * np.sqrt(expected) + 3)


def check_loops(seed):
    network, evidence, weights = tied_causes(seed)
    for sampling in (WAYS[seed % len(WAYS)], Sampling("antithetic", seed, 1000, plain=True, prune=0)):
        assert_close(joint(network, [7, 2], evidence, sampling), marginal(weights, [7, 2]))


def check_audits(seed):
    """For too few cells to make the proposal exact, so that mini-buckets bound the mass."""
    network, evidence, weights = tied_causes(seed)
    answer = joint(network, [7, 2], evidence, Sampling("antithetic", seed, 600))
    assert_close(answer, marginal(weights, [7, 2]))
    assert answer.accuracy.run.check or answer.accuracy.run.doubt
    drawn, expected = cases(network, evidence, 400, seed)[:, 7], 400 * marginal(weights, [7])
    assert np.all(np.abs(np.bincount(drawn, minlength=len(expected)) - expected) <= 5 * np.sqrt(expected) + 3)


def check_restarts(seed):
    """Cooled chains are draws from the posterior, so the mean of their log-probability is known."""
    network, evidence, weights = tied_causes(seed)
    plan = ProposalPlanner(network, evidence, None, plain=False)
    program = plan.laid_out(plan.proposal(1), (), ())
    ends = restarts(landscape_of(plan.target.tables), program, 96, seed, np.inf)
    logs, shares = np.log(weights).ravel(), weights.ravel() / weights.sum()
    assert all(np.abs(logs - log).min() < 1e-9 for log in ends.logs)
    mean = shares @ logs
    assert abs(ends.logs[: ends.cooled].mean() - mean) <= 5 * np.sqrt(shares @ (logs - mean) ** 2 / ends.cooled)
