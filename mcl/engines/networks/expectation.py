"""The posterior mean of a sum, each term of which is a function of one node."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from mcl.engines.networks.inference import joint, posteriors
from mcl.engines.networks.network import Finding, Network
from mcl.errors import IntractableError
from mcl.numerics.accuracy import PROMISED, Accuracy
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import concatenated
from mcl.numerics.wide import Numbers, Wide
from mcl.runtime.context import progress, report_lost_digits

Summands: TypeAlias = Sequence[tuple[int, Numbers]]  # each a node, and a number for each of its states
_FEW_NODES = 4  # up to which a run for each, which leaves out all that is barren, beats one run for every node


def mean(network: Network, summands: Summands, evidence: Sequence[Finding], rounding: float, exact: bool) -> Answer:
    """`rounding` is the relative error of a posterior. A mean that cancels to that is 0, with a bound of 1."""
    chances = concatenated(_marginals(network.decomposed, [node for node, _ in summands], evidence, exact))
    amounts = concatenated([values for _, values in summands])
    if exact:
        return Answer(np.array((chances * amounts).sum(), dtype=object))
    terms = Wide.of(chances) * amounts
    net, gross = terms.sum(), abs(terms).sum()
    if not (terms > 0).any() or not (terms < 0).any():
        return Answer(net.narrowed())
    left = float((abs(net) / gross).floats())
    if left > 10 * rounding:
        error = rounding / left
        return Answer(net.narrowed(), Accuracy(bound=error if error > PROMISED else None, error_bounds=error))
    report_lost_digits(
        f"the gains and losses cancel to within {10 * rounding:.0e} of their size, so 0 here means no more than that"
    )
    error = max(float((gross * (11 * rounding)).floats()), np.finfo(float).tiny)
    return Answer(np.zeros(()), Accuracy(bound=1.0, error_bounds=error))


def _marginals(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], exact: bool) -> list[Numbers]:
    if len(nodes) > _FEW_NODES:
        with suppress(IntractableError):  # The wide part may be one that no summand needs.
            every = posteriors(network, evidence, exact)
            return [every[network.offsets[node] : network.offsets[node + 1]] for node in nodes]
    marginals = []
    for done, node in enumerate(nodes):
        progress("averaging each term", done / len(nodes))
        marginals.append(joint(network, [node], evidence, exact))
    return marginals
