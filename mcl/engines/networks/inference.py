"""Posteriors and probabilities, computed on a junction tree."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mcl.engines.networks.junction.barren import cheaper_parts
from mcl.engines.networks.junction.planning import plan_for
from mcl.engines.networks.junction.propagation import Outcome, propagate
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.ordering import KEPT
from mcl.engines.networks.problem import Problem, minimal_conflict, reduced
from mcl.errors import IntractableError, MclError
from mcl.numerics.arithmetic import narrowed, quotient, scattered, where, zeros
from mcl.numerics.arrays import Ints
from mcl.numerics.checks import require_probabilities
from mcl.numerics.wide import Numbers, Wide, as_floats
from mcl.runtime.context import progress


def posteriors(network: Network, evidence: Sequence[Finding], exact: bool = False) -> Numbers:
    """Every node's distribution, laid out by `network.offsets`."""
    if network is not network.decomposed:
        return posteriors(network.decomposed, evidence, exact)[: network.offsets[-1]]
    elimination_ops = np.zeros(len(network), np.int64)
    whole = plan_for(network, problem := _consistent(network, evidence, None, exact), elimination_ops, marginals=True)
    parts = cheaper_parts(network, evidence, whole, exact)
    if parts is None:
        return _marginals(_checked(network, evidence, propagate(network, problem, elimination_ops, True, whole)))
    answer: Numbers = zeros(len(problem.possible), exact)
    for done, targets in enumerate(parts):
        progress("propagating the evidence through each part", done / len(parts))
        cells = propagated(network, evidence, targets, elimination_ops, exact, marginals=True)
        part, possible = _marginals(cells), cells.problem.possible
        del cells
        answer = where(possible, part, answer)
    return answer


def joint(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], exact: bool = False) -> Numbers:
    """The joint distribution of some distinct nodes, with one axis for each."""
    network = network.decomposed
    shape = [len(network.nodes[node].states) for node in nodes]
    size = math.prod(shape)
    elimination_ops = np.zeros(len(network.nodes), np.int64)
    for node in nodes:
        elimination_ops[node] = KEPT
    cells = propagated(network, evidence, nodes, elimination_ops, exact)
    shares, axes = narrowed(quotient(root := cells.root(), root.sum())), cells.plan.nodes_of(cells.plan.root)
    if axes == nodes and len(shares) == size:
        return shares.reshape(shape)
    # Where each entry of the root belongs. Its axes are in the plan's order, and settled nodes have none.
    places: Any = None
    for node in axes + [node for node in nodes if node not in axes]:
        along = possible_states(network, cells.problem, node) * math.prod(shape[nodes.index(node) + 1 :])
        places = along if places is None else np.add.outer(places, along).ravel()
    return scattered(shares, places, size).reshape(shape)


def probability(
    network: Network, event: Sequence[Finding], evidence: Sequence[Finding], exact: bool = False
) -> Numbers:
    """P(event | evidence). An intervention is part of the condition, wherever it is listed."""
    network = network.decomposed
    given = [*evidence, *(finding for finding in event if finding.intervention)]
    asked = [finding for finding in event if not finding.intervention]
    whole = _weight(network, given, exact)
    if whole is None:
        raise _impossible(network, given, exact)
    part = _weight(network, given + asked, exact)
    if part is None:
        return zeros((), exact)
    if isinstance(part, Fraction):
        return np.array(part / whole, dtype=object)
    share = (part / whole).narrowed()
    if as_floats(share) > 1 and all(finding.likelihood.max() <= 1 for finding in asked):
        require_probabilities(share)
    if isinstance(share, Wide) or not 0 < abs(share - 1) < 1e-9:
        return share
    # The two sums round differently, so whether the event is certain is decided by whether it can fail.
    if any(np.any((finding.likelihood != 0) & (finding.likelihood != 1)) for finding in asked):
        return share
    failures = ([*given, finding._replace(likelihood=1 - finding.likelihood)] for finding in asked)
    return np.ones(()) if share > 1 or all(_is_impossible(network, each, exact) for each in failures) else share


def _weight(network: Network, evidence: Sequence[Finding], exact: bool) -> Fraction | Wide | None:
    """The probability of the evidence, or None where that is 0."""
    problem = reduced(network, evidence, (), exact)
    if problem is None:
        return None
    cells = propagate(network, problem, np.zeros(len(network), np.int64))
    return None if cells.is_zero() else cells.total()


def propagated(
    network: Network,
    evidence: Sequence[Finding],
    targets: Sequence[int] | None,
    elimination_ops: Ints,
    exact: bool,
    marginals: bool = False,
) -> Outcome:
    """Reduce, plan and run. Impossible evidence is an error."""
    problem = _consistent(network, evidence, targets, exact)
    return _checked(network, evidence, propagate(network, problem, elimination_ops, marginals))


def possible_states(network: Network, problem: Problem, node: int) -> Ints:
    return problem.possible[network.offsets[node] : network.offsets[node + 1]].nonzero()[0]


def _consistent(network: Network, evidence: Sequence[Finding], targets: Sequence[int] | None, exact: bool) -> Problem:
    problem = reduced(network, evidence, targets, exact)
    if problem is None:
        raise _impossible(network, evidence, exact)
    return problem


def _checked(network: Network, evidence: Sequence[Finding], cells: Outcome) -> Outcome:
    if cells.is_zero():
        raise _impossible(network, evidence, cells.exact)
    return cells


def _impossible(network: Network, evidence: Sequence[Finding], exact: bool) -> MclError:
    return minimal_conflict(network, evidence, lambda findings: _is_impossible(network, findings, exact), exact)


def _is_impossible(network: Network, evidence: Sequence[Finding], exact: bool) -> bool:
    """Whether the evidence is proved impossible. Fewer findings can make a wider tree, which proves nothing."""
    progress("checking that the evidence is possible")
    try:
        return _weight(network, evidence, exact) is None
    except IntractableError:
        return False


def _marginals(cells: Outcome) -> Numbers:
    return scattered(narrowed(cells.posteriors()), cells.problem.possible, len(cells.problem.possible))
