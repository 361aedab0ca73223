"""The mutual information between some nodes X and each other node Y, given the evidence.

I(X; Y) = Σ p(x) Σ p(y) φ(d), where d = p(y | x) / p(y) − 1 and φ(d) = (1 + d) ln(1 + d) − d. No term is negative, so
only the differences d can lose digits, and their errors are carried through to a bound for each node.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcl.engines.networks.independence import bayes_ball
from mcl.engines.networks.inference import joint, posteriors
from mcl.engines.networks.network import Factor, Finding, Network
from mcl.numerics.accuracy import ROUNDING, Accuracy
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import positive, rearranged, where, widened, zeros
from mcl.numerics.arrays import Bools
from mcl.numerics.wide import SMALLEST, Numbers, Wide, decimals, sum_by
from mcl.runtime.context import progress

_SMALL = 0.25  # below this |d|, the two terms of φ cancel, and its series is used
_SERIES = [(-1) ** k / (k * (k - 1)) for k in range(28, 1, -1)]  # of φ(d) / d², highest power first
_OWN_ROUNDING = 256 * ROUNDING  # of φ and the sums


def mutual_information(
    network: Network,
    nodes: Sequence[int],
    others: Sequence[int],
    evidence: Sequence[Finding],
    rounding: float,
    exact: bool = False,
) -> Answer:
    """In bits, for each of `others`. `rounding` is the relative error of a posterior; `exact` takes d in fractions."""
    network = network.decomposed
    weights, given = _conditionals(network, nodes, evidence, exact)
    owners = np.arange(len(network)).repeat(network.sizes)
    overall = (weights * given).sum(axis=0)
    is_settled = np.bincount(owners, positive(overall)) == 1
    is_open = _d_connected(network, nodes, evidence, is_settled) & (np.arange(len(network)) < network.stated)
    columns = np.flatnonzero(is_open[owners] & positive(overall))
    owners, given, overall = owners[columns], given[:, columns], overall[columns]

    gaps, errors = _gaps(weights, given, overall, owners, rounding)
    terms, term_errors = _divergences(Wide.of(given), Wide.of(overall), Wide.of(gaps), errors)
    bits, error = (
        Wide.of(sum_by(owners, (Wide.of(weights) * each).sum(axis=0), len(network)))[list(others)] / math.log(2)
        for each in (terms, term_errors)
    )
    is_known = bits > error  # Otherwise the nodes may be independent, by their numbers if not by the graph.
    relative = (error / bits.where(is_known, Wide(1.0))).floats() + 2 * rounding + _OWN_ROUNDING
    absolute = np.maximum((bits + error).floats(), SMALLEST) * (error > 0)
    bounds = np.where(is_known, relative, absolute)
    return Answer(bits.where(is_known, Wide(0.0)).narrowed(), Accuracy(error_bounds=bounds))


def in_fractions(evidence: Sequence[Finding]) -> list[Finding] | None:
    """The same findings for an exact run; None if a weight may have been rounded on its way to a double."""
    if any(float(f"{weight:.12g}") != weight for finding in evidence for weight in finding.likelihood):
        return None
    return [finding._replace(likelihood=decimals(finding.likelihood)) for finding in evidence]


def _conditionals(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], exact: bool) -> tuple[Any, Any]:
    """A row for each possible x, the likeliest first: p(x), and every node's distribution given x."""
    chances = widened(joint(network, nodes, evidence, exact))
    shape, chances = chances.shape, chances.reshape(-1)
    order = np.argsort(-Wide.of(chances).log(), kind="stable")[: np.count_nonzero(positive(chances))]
    rows = []
    for done, place in enumerate(order):
        progress("conditioning on each state", done / len(order))
        supposed = list(evidence)
        for node, size, state in zip(nodes, shape, np.unravel_index(place, shape), strict=True):
            likelihood = zeros(size, exact)
            likelihood[state] += 1
            supposed.append(Finding(node, likelihood, ""))
        rows.append(posteriors(network, supposed, exact))
    return chances[order].reshape(-1, 1), widened(rearranged(np.stack, rows))


def _gaps(weights: Any, given: Any, overall: Any, owners: Any, rounding: float) -> tuple[Numbers, Wide]:
    """p(y | x) − p(y), and its absolute error.

    Beside a rare state, a common one has a gap far below the rounding of its own probability. So the rows are measured
    from the likeliest x, and the gap of each node's likeliest y is what balances the others.
    """
    shifts = given - given[:1]
    errors = (Wide.of(given) + given[:1]) * (rounding * (np.arange(len(given)) > 0)[:, None])
    gaps = shifts - (weights * shifts).sum(axis=0)
    errors = errors + (Wide.of(weights) * errors).sum(axis=0) * 2

    order = np.lexsort((-Wide.of(overall).log(), owners))
    is_likeliest = np.zeros(len(owners), dtype=bool)
    is_likeliest[order[np.flatnonzero(np.diff(owners, prepend=-1))]] = True
    count = int(owners.max(initial=0)) + 1
    groups = np.arange(len(given))[:, None] * count + owners

    def of_the_others(numbers: Numbers) -> Any:
        others = where(~is_likeliest, numbers, 0).reshape(-1)
        return sum_by(groups.ravel(), others, len(given) * count)[groups]

    return where(is_likeliest, -of_the_others(gaps), gaps), Wide.of(where(is_likeliest, of_the_others(errors), errors))


def _divergences(given: Wide, overall: Wide, gaps: Wide, errors: Wide) -> tuple[Wide, Wide]:
    """p(y) φ(d), and what the errors of the gaps can make of it. φ′(d) is ln(1 + d), and φ″ is 1 / (1 + d)."""
    d = gaps / overall
    is_small = abs(d) < _SMALL
    series = np.polyval(_SERIES, np.where(is_small, d.floats(), 0))
    logs = (given / overall).where(given > 0, Wide(1.0)).log()
    terms = (gaps * d * series).where(is_small, given * logs - (given - overall))
    slopes = (abs(d) + errors / overall).where(is_small, Wide(np.abs(logs) + 1))
    return terms, errors * slopes * 1.5


def _d_connected(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], is_settled: Bools) -> Bools:
    """Which nodes have an open path to any of `nodes`.

    A finding or a factor is an observed child, which opens a collider. A node with one possible state blocks a path.
    """
    cut = {finding.node for finding in evidence if finding.intervention}
    found = {finding.node for finding in evidence if np.any(finding.likelihood != finding.likelihood[0])}
    found.update(index for index, node in enumerate(network.nodes) if isinstance(node, Factor))
    parents = [() if node in cut else each for node, each in enumerate(network.parents)]
    visited = bayes_ball(parents, network.parents_first, nodes, set(np.flatnonzero(is_settled).tolist()), found)
    reached = np.zeros(len(network), dtype=bool)
    reached[[node for node, _ in visited]] = True
    return reached & ~is_settled
