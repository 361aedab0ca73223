"""Solving with I − Q by iteration, in three degrees of effort: sweeps, coarse levels, and anchors in the traps."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain
from mcl.engines.chains.matvec import matvec, vecmat
from mcl.engines.chains.solve.dense import inverse
from mcl.engines.chains.solve.iterative.anchors import traps
from mcl.engines.chains.solve.iterative.bicgstab import Effort, Stalled
from mcl.engines.chains.solve.iterative.excursions import Excursions
from mcl.numerics.arithmetic import indicator, narrowed, plus, rearranged, scattered, summed, times
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.matmul import matmul
from mcl.numerics.wide import Numbers
from mcl.runtime.context import progress

CLOSED = 1e-11  # a query chains a few solves, and must stay within 1e-9
MOST_SEARCHES = 8  # for traps; each finds all those that the flows of the one before kept apart


class Iteration:
    """One query's iterations on one system. After a failure, `escalate` makes it try harder from then on.

    A set that is almost never left defeats any iteration in doubles. One of its states then becomes an anchor. Paths
    between anchors are short, so iteration finds where they lead, and the chain on the anchors alone is eliminated.
    """

    def __init__(self, rows: CsrMatrix, leak: Numbers, inside: Bools, component: Ints | None) -> None:
        self.inside, self.anchors = inside, np.zeros(0, dtype=np.int64)
        self._excursions = Excursions(rows, leak, inside, component, Effort())
        self._searches = 0
        self._among_anchors: Numbers | None = None

    def solve(self, given: Numbers, left: bool) -> tuple[Numbers, float] | None:
        """The solution and its bound, or None."""
        with suppress(Stalled), np.errstate(all="ignore"):
            if len(self.anchors):
                return self._through_anchors(given, left), CLOSED
            return self._excursions.solve(given, left, CLOSED)
        return None

    def escalate(self) -> bool:
        """Add anchors, or else coarse levels. False if there is nothing more to try."""
        last, self._searches = self._excursions, self._searches + 1
        if self._searches > MOST_SEARCHES or not last.inside.any():
            return False
        was_multilevel = last.effort.multilevel
        found = traps(last)[: None if len(self.anchors) else 1]  # The others may all lead to the first.
        if not len(found):
            last.effort.multilevel = True
            return not was_multilevel
        inside = last.inside.copy()
        inside[found], last.effort.multilevel = False, False  # With the traps gone, sweeps may do.
        self.anchors, self._among_anchors = np.append(self.anchors, found), None
        self._excursions = replace(last, inside=inside)
        return True

    def _through_anchors(self, given: Numbers, left: bool) -> Numbers:
        chain = Chain(self._excursions.rows)

        def onward(vector: Numbers) -> Numbers:
            return vecmat(chain, vector) if left else matvec(chain, vector)

        if self._among_anchors is None:
            self._among_anchors = self._censored(chain)
        at_anchors = plus(given, onward(self._between_anchors(given, left)))[self.anchors]
        found = matmul(self._among_anchors.T if left else self._among_anchors, at_anchors[:, None])[:, 0]
        known = scattered(found, self.anchors, len(chain))
        return narrowed(plus(known, self._between_anchors(plus(given, onward(known)), left)))

    def _censored(self, chain: Chain) -> Numbers:
        """N among the anchors, from the chain that is watched only while it is at one."""
        excursions, staying, leaving = self._excursions, [], []
        for done, anchor in enumerate(self.anchors.tolist()):
            progress("following paths between busy states", done / len(self.anchors))
            start = indicator(np.arange(len(chain)) == anchor, chain.rows.data)
            visits = plus(start, self._between_anchors(vecmat(chain, start), left=True))
            arrivals = vecmat(chain, visits, ~excursions.inside)
            staying.append(arrivals[self.anchors])
            leaving.append(plus(summed(arrivals[~self.inside]), summed(times(visits, excursions.leak))))
        return inverse(rearranged(np.vstack, staying), rearranged(np.vstack, leaving))

    def _between_anchors(self, given: Numbers, left: bool) -> Numbers:
        """An entry of N among k anchors is a quotient of sums of products of k numbers, so errors count 2 k times."""
        return self._excursions.solve(given, left, CLOSED / (2 * len(self.anchors) + 3))[0]
