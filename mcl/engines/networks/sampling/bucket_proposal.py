"""The default proposal: elimination that is exact wherever a bucket fits, and drops the weakest links elsewhere.

In a bucket of x that is too large, each table f(x, S) is written as f(S) r(x, S). Every f(S) is passed on whole.
Only their interaction, the sum over x of the product of the r, is approximated, by leaving out the variables on which
the r depend least in the contexts that will be visited. x itself is still drawn from the true product.

f(S) is a norm of f over x, not its mean. A mean underrates the contexts in which several tables agree on an unlikely
x, and a region that is never drawn is an error that no sample can show. Overrating one only wastes a few draws.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from mcl.engines.networks.buckets import Buckets
from mcl.engines.networks.sampling.log_factors import (
    LogFactor,
    log_factor,
    log_sum,
    multiplied,
    reciprocal,
    relative,
    softmax,
    summed,
)
from mcl.engines.networks.sampling.proposal import Draw, Potential, Proposal
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.estimates import ratio
from mcl.runtime.context import limits, progress
from mcl.runtime.stopwatch import STOPWATCH

_BREADTH = 0.5  # a power of the beliefs: a context that they overlook must not be starved of draws
_CAUTION = 0.8  # 0 passes on plain means, and 1 the norms of Hölder's inequality
_MOST_POWER = 3.0
_CONTEXTS = 256  # in which the strength of a link is measured
_SLAB_CELLS = 1 << 18
_SPLIT_COST = 3  # of a cell of a table that is split, beside a cell of a product


def bucket_proposal(
    tables: Sequence[LogFactor],
    sizes: Ints,
    order: Sequence[int],
    beliefs: Mapping[int, Floats],
    leaves: float = math.inf,
    deadline: float = math.inf,
    is_asked: bool = False,
) -> Proposal:
    """A proposal for the product of tables and beliefs, in which no product makes a message of over `leaves` cells.

    Past the deadline, interactions are left out altogether. Only `leaves` that the user asked for can be too many.
    """
    counts, buckets = sizes.tolist(), Buckets[LogFactor](order)
    terms: list[Potential] = []
    draws, work, hurried = [], 0, False

    def scope_of(parts: Sequence[LogFactor]) -> list[int]:
        return sorted({variable for part in parts for variable in part.scope}, key=buckets.rank.__getitem__)

    for table in tables:
        buckets.add(table, table.scope)
    for variable, bucket in buckets:
        progress("building the proposal", buckets.share_done(variable))
        if beliefs and STOPWATCH.now() > deadline:
            leaves, hurried = 1, True
        own = LogFactor((variable,), beliefs[variable] if variable in beliefs else np.zeros(counts[variable]))
        scope = scope_of([own, *bucket])
        cells = math.prod(counts[other] for other in scope)
        fits = cells <= max([leaves * counts[variable], *(table.logs.size for table in bucket)])
        work += cells if fits else _SPLIT_COST * sum(table.logs.size for table in bucket) + int(leaves) * own.logs.size
        limits().check("cells", work * is_asked, "this proposal", "lower leaves=")
        if fits:
            rows, total = softmax(multiplied([own, *bucket], scope).logs)
            draws.append(Draw(variable, tuple(scope[1:]), rows))
            buckets.add(LogFactor(tuple(scope[1:]), total), scope[1:])
            continue

        wholes = [multiplied(group, scope_of(group)) for group in _nested(bucket)]
        links = [] if hurried else [_Link(table, beliefs) for table in wholes]
        norms = [_norm(table, own, power) for table, power in zip(wholes, _powers(links) or repeat(1.0), strict=False)]
        factors = [
            LogFactor(table.scope, table.logs + reciprocal(norm.logs))
            for table, norm in zip(wholes, norms, strict=True)
        ]
        for norm in norms:
            buckets.add(norm, norm.scope)
        if links:
            for link, norm in zip(links, norms, strict=True):
                link.divide_by(norm.logs)
            _thin(links, counts, leaves)
            thinned = [link.averaged(own) for link in links]
            interaction = multiplied([own, *thinned], scope_of(thinned))
            message = LogFactor(interaction.scope[1:], log_sum(interaction.logs))
            buckets.add(message, message.scope)
            terms.append(LogFactor(message.scope, reciprocal(message.logs)))
        factors[-1] = multiplied([own, factors[-1]], factors[-1].scope)
        draws.append(Draw(variable, tuple(scope[1:]), factors=tuple(factors)))
    return Proposal(draws[::-1], terms, sum(float(table.logs) for table in buckets.constants), work, hurried)


def _norm(table: LogFactor, own: LogFactor, power: float) -> LogFactor:
    """The table's norm over its first variable, whose states weigh as `own` says."""
    raised = multiplied([own, LogFactor(table.scope, power * table.logs)], table.scope)
    return LogFactor(table.scope[1:], log_sum(raised.logs) / power)


def _nested(bucket: Sequence[LogFactor]) -> list[list[LogFactor]]:
    """The tables in groups, largest first, each within the scope of its first member."""
    groups: list[list[LogFactor]] = []
    for table in sorted(bucket, key=lambda table: -table.logs.size):
        scope = set(table.scope)
        home = next((group for group in groups if scope.issubset(group[0].scope)), None)
        if home is None:
            groups.append([table])
        else:
            home.append(table)
    return groups


class _Link:
    """How one table ties the bucket's variable x to others, as their joint distribution under the beliefs."""

    def __init__(self, table: LogFactor, beliefs: Mapping[int, Floats]) -> None:
        prior = np.zeros(1)
        for variable in reversed(table.scope[1:]):
            prior = np.add.outer(_BREADTH * beliefs[variable], prior).ravel()
        self.scope, self._prior = table.scope, prior.reshape(table.logs.shape[1:])
        self.joint, self._top = relative(table.logs + np.add.outer(beliefs[table.scope[0]], self._prior))
        self._measure()

    def divide_by(self, total: Floats) -> None:
        """Say what has been passed on, in logarithms, so that `averaged` gives what is left."""
        passed, top = relative(total + self._prior)
        self._passed = passed[None] * math.exp(top - self._top)

    def drop(self, variable: int) -> None:
        axis = self.scope.index(variable)
        self.joint, self._passed = summed(self.joint, [axis]), summed(self._passed, [axis])
        self.scope = self.scope[:axis] + self.scope[axis + 1 :]
        self._measure()

    def averaged(self, own: LogFactor) -> LogFactor:
        """r, averaged over the variables that were dropped."""
        logs = log_factor(self.scope, ratio(self.joint, self._passed)).logs
        return LogFactor(self.scope, (logs.reshape(len(logs), -1) - own.logs[:, None]).reshape(logs.shape))

    def _measure(self) -> None:
        """Find how much x depends on all of the others, and on each of them given the rest."""
        self.strength, self.given_rest = 0.0, {}
        rows = self.joint.reshape(len(self.joint), -1)
        running = rows.sum(axis=0).cumsum()
        if len(self.scope) == 1 or running[-1] == 0:
            return
        sizes = np.array(self.joint.shape[1:])
        count = max(1, min(_CONTEXTS, _SLAB_CELLS // (len(rows) * len(sizes) * sizes.max())))
        # Evenly spaced points would keep step with the states of the axes; multiples of the golden ratio do not.
        contexts = running.searchsorted(np.arange(1, count + 1) * 0.6180339887498949 % 1 * running[-1])
        visited = rows[:, contexts] / rows[:, contexts].sum(axis=0)
        self.strength = float(_dependence(visited))

        strides = (rows.shape[1] // sizes.cumprod())[:, None]
        states = np.arange(sizes.max())[:, None, None]
        valid = states < sizes[:, None]
        slabs = rows[:, contexts + (states * valid - contexts // strides % sizes[:, None]) * strides] * valid
        self.given_rest = dict(zip(self.scope[1:], _dependence(slabs).mean(axis=-1).tolist(), strict=True))


def _dependence(joint: Floats) -> Floats:
    """χ² between the first two axes. Unlike mutual information, it sees a rigid tie between rare states."""
    joint = joint / joint.sum(axis=(0, 1))
    apart = joint.sum(axis=0, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return np.asarray(((joint - apart) ** 2 / (apart + 1e-100)).sum(axis=(0, 1)))


def _powers(links: Sequence[_Link]) -> list[float]:
    """The norm to take of each link. One that is strong beside the others is passed on nearly as its mean."""
    spreads = [math.sqrt(link.strength) + 1e-6 for link in links]
    total = sum(spreads)
    return [min(1 + _CAUTION * (total / spread - 1), _MOST_POWER) for spread in spreads]


def _thin(links: Sequence[_Link], sizes: Sequence[int], leaves: float) -> None:
    """Drop variables from the links until the others span at most `leaves` cells."""
    kept = {variable for link in links for variable in link.scope[1:]}
    while math.prod(sizes[variable] for variable in kept) > leaves:
        # The interaction is a sum of covariances between links, so a variable matters only as the others do.
        strength = sum(link.strength for link in links)
        loss = dict.fromkeys(sorted(kept), 0.0)
        for link in links:
            for variable, dependence in link.given_rest.items():
                loss[variable] += dependence * (strength - link.strength + 1e-6) / math.log(sizes[variable])
        weakest = min(loss, key=loss.__getitem__)
        kept.remove(weakest)
        for link in links:
            if weakest in link.scope:
                link.drop(weakest)
