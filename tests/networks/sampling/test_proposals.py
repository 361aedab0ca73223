"""Every proposal is checked at every configuration: probability times weight must be the target itself."""

import itertools
import math

import numpy as np
import pytest

from mcl.engines.networks.sampling.mini_buckets import MiniBuckets
from mcl.engines.networks.sampling.planning import ProposalPlanner
from mcl.engines.networks.sampling.target import weighting_proposal
from mcl.engines.networks.sampling.tree_proposal import tree_proposal
from mcl.engines.networks.sampling.trees import product
from tests.networks.sampling import traps
from tests.networks.sampling.models import enumerated, leaf_at, possible_cases, value_at

CASES = possible_cases(12, nodes=6)


def chance_and_weight(proposal, states):
    chance, weight = 1.0, math.exp(proposal.constant + sum(value_at(term, states) for term in proposal.terms))
    for draw in proposal.draws:
        if draw.factors:
            row = np.exp(sum(value_at(table, {**states, draw.variable: slice(None)}) for table in draw.factors))
            weight *= row.sum()
            row = row / (row.sum() or 1)
        elif draw.mixture:
            row = sum(
                rows[(slice(None), *(states[variable] for variable in context))] for context, rows in draw.mixture
            )
            row = row / (row.sum() or 1)
            weight /= row[states[draw.variable]] or 1
        elif draw.tree:
            row = draw.rows[:, leaf_at(draw.tree, states)]
        else:
            row = draw.rows[(slice(None), *(states[variable] for variable in draw.context))]
        chance *= row[states[draw.variable]]
    return chance, weight


def check(network, evidence, target, proposal):
    """Give the largest weight of a configuration that can be drawn."""
    truth = enumerated(network, evidence)
    kept = truth[np.ix_(*np.split(target.possible, network.offsets[1:-1]))]
    assert kept.sum() == pytest.approx(truth.sum())
    every = itertools.product(*map(range, target.sizes))
    chances, weights = np.transpose([chance_and_weight(proposal, dict(enumerate(states))) for states in every])
    assert chances[kept.ravel() > 0].all()
    assert chances.sum() <= 1 + 1e-12
    assert np.allclose(chances * weights, kept.ravel(), rtol=1e-9, atol=0)
    return weights[chances > 0].max()


def trees(target, leaves, epsilon):
    return target.completed(tree_proposal(target.tables, target.sizes, target.order, leaves, epsilon, math.inf))


@pytest.mark.parametrize(("leaves", "epsilon"), [(1, 0), (4, 0.05), (1000, 0.2), (1000, 0)])
@pytest.mark.parametrize("case", CASES)
def test_tree_proposals(case, leaves, epsilon):
    target = ProposalPlanner(*case, None, plain=True).target
    proposal = trees(target, leaves, epsilon)
    check(*case, target, proposal)
    assert proposal.exact or (leaves, epsilon) != (1000, 0)


@pytest.mark.parametrize("case", CASES)
def test_tree_proposals_whose_products_have_no_room(case, monkeypatch):
    target = ProposalPlanner(*case, None, plain=True).target
    monkeypatch.setattr(f"{tree_proposal.__module__}.product", lambda bucket, room: product(bucket, 8))
    check(*case, target, trees(target, 1000, 0))


@pytest.mark.parametrize("leaves", [1, 3, math.inf])
@pytest.mark.parametrize("case", CASES)
def test_table_proposals(case, leaves):
    plan = ProposalPlanner(*case, None, plain=False)
    check(*case, plan.target, plan.proposal(leaves))


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("leaves", [1, 3, math.inf])
@pytest.mark.parametrize("case", CASES)
def test_no_weight_passes_the_bound_of_mini_buckets_in_any_round(case, leaves, plain):
    target = ProposalPlanner(*case, None, plain).target
    split = MiniBuckets(target.tables, target.sizes.tolist(), target.order, leaves)
    for _ in range(3):
        split.tighten()
        assert check(*case, target, target.completed(split.proposal())) <= math.exp(split.bound) * (1 + 1e-12)
    if split.is_exact:
        assert math.exp(split.bound) == pytest.approx(enumerated(*case).sum(), rel=1e-12)


@pytest.mark.parametrize("family", traps.TRAPS + traps.ORDINARY)
def test_tightening_lowers_the_bound_and_never_below_the_truth(family):
    network, evidence = family(np.random.default_rng(3))
    target = ProposalPlanner(network.decomposed, evidence, None, plain=False).target
    sizes = target.sizes.tolist()
    (whole := MiniBuckets(target.tables, sizes, target.order, math.inf)).tighten()
    (split := MiniBuckets(target.tables, sizes, target.order, 4)).tighten()
    first = split.bound
    for _ in range(5):
        split.tighten()
    assert whole.bound - 1e-9 <= split.bound < first


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_likelihood_weighting_and_its_bound(case, plain):
    target = ProposalPlanner(*case, None, plain).target
    proposal = weighting_proposal(target)
    assert check(*case, target, proposal) <= math.exp(proposal.constant) * (1 + 1e-12)


def test_some_of_these_cases_are_thinned():
    assert sum(not ProposalPlanner(*case, None, plain=False).proposal(1).exact for case in CASES) >= 3
