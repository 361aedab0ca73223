"""A finite Markov chain in discrete time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.model import LONE_TOLERANCE, ROW_TOLERANCE, Model
from mcl.core.states import States
from mcl.errors import MclError
from mcl.numerics.arithmetic import quotient
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.numerics.wide import Numbers, as_floats, decimals, is_exact
from mcl.runtime import thresholds


class Jump(NamedTuple):
    """Damping, the rank-one term: P = rows + outer(chance, target)."""

    chance: Numbers
    target: Numbers


class Start(NamedTuple):
    """One distribution, of positive weights on ascending states; or, with no weights, each of the states in turn."""

    states: Ints
    weights: Numbers | None = None

    @property
    def count(self) -> int:  # type: ignore[override]
        """How many answers it asks for."""
        return len(self.states) if self.weights is None else 1


class Fit(NamedTuple):
    """The evidence for a fitted chain: for each observed or smoothed transition, its count and 95% interval."""

    sources: Ints
    targets: Ints
    counts: Ints | Floats  # whole, unless the weights of the data were not
    low: Floats
    high: Floats
    scores: Floats  # for each state, its row's part of each field of a Score


class Chain(Model):
    """A transition matrix with named states.

    `Chain(matrix, states)` takes a numpy array, nested lists or a scipy.sparse matrix whose rows total 1.
    It takes a `CsrMatrix` on trust. Its numbers may be doubles, Wide or Fractions, and answers follow suit.
    """

    kind = "chain"

    def __init__(
        self,
        matrix: Any,
        states: Sequence[Any] | None = None,
        *,
        jump: Jump | None = None,
        labels: Mapping[str, Bools] | None = None,
        rewards: Mapping[str, Numbers] | None = None,
        start: Start | None = None,
        fit: Fit | None = None,
        rebuild_exactly: "Callable[[], Chain] | None" = None,
    ) -> None:
        super().__init__()
        rows = matrix if isinstance(matrix, CsrMatrix) else CsrMatrix.from_matrix(matrix)
        states = range(1, rows.size + 1) if states is None else states
        self.states = states if isinstance(states, States) else States.of(states)
        if len(self.states) != rows.size:
            raise MclError(f"the matrix has {rows.size} rows, but {len(self.states)} states are named")
        self._written = rows  # before scaling, which would spoil the decimals that `exactly` reads
        if not isinstance(matrix, CsrMatrix):
            require_stochastic(rows, self.states)
            rows = normalized(rows)
        self.rows = rows
        self.jump = jump
        self.labels = dict(labels or {})
        self.rewards = dict(rewards or {})
        self.start = start
        self.fit = fit
        self._rebuild_exactly = rebuild_exactly

    def __len__(self) -> int:
        return self.rows.size

    def __repr__(self) -> str:
        return f"<Chain of {len(self):,} states and {len(self.rows.indices):,} transitions>"

    @property
    def is_exact(self) -> bool:
        return is_exact(self.rows.data)

    @property
    def suits_fractions(self) -> bool:
        return len(self) <= thresholds.RETRY_STATES and len(self.rows.indices) <= thresholds.RETRY_TRANSITIONS

    def require_rational(self) -> None:
        self.exactly()

    def exactly(self) -> "Chain":
        """The same chain in Fractions."""
        return self if self.is_exact else self.remember("exact", self._rebuild_exactly or self._as_written)

    def _as_written(self) -> "Chain":
        if self.jump is not None:
            raise MclError("this damped chain was given in floats, so it has no exact form")
        rewards = {name: decimals(as_floats(reward)) for name, reward in self.rewards.items()}
        start = self.start
        if start and start.weights is not None:
            weights = decimals(as_floats(start.weights))
            start = Start(start.states, weights / weights.sum())
        exact = normalized(self._written._replace(data=decimals(as_floats(self._written.data))))
        return Chain(exact, self.states, labels=self.labels, rewards=rewards, start=start)

    @property
    def matrix(self) -> Any:
        """The transition matrix as a scipy.sparse array, or a LinearOperator if the chain is damped."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import aslinearoperator

        rows = self.rows
        links: Any = csr_array(
            (as_floats(rows.data), rows.indices, rows.indptr), shape=(len(self), len(self)), copy=True
        )
        if self.jump is None:
            return links
        chance, target = as_floats(self.jump.chance)[:, None], as_floats(self.jump.target)[None, :]
        return aslinearoperator(links) + aslinearoperator(chance) @ aslinearoperator(target)


def normalized(rows: CsrMatrix) -> CsrMatrix:
    """The rows, each scaled to total 1."""
    totals = rows.totals()
    if isinstance(totals, np.ndarray) and (totals == 1).all():
        return rows
    each = totals.repeat(np.diff(rows.indptr)) if isinstance(totals, np.ndarray) else totals[rows.sources()]
    return rows._replace(data=quotient(rows.data, each))


def require_stochastic(rows: CsrMatrix, states: States, unchecked: Bools | None = None) -> None:
    totals = as_floats(rows.totals())
    lone = np.diff(rows.indptr) == 1
    wrong = np.abs(totals - 1) > np.where(lone, LONE_TOLERANCE, ROW_TOLERANCE)
    for row in np.flatnonzero(wrong if unchecked is None else wrong & ~unchecked)[:1]:
        columns = np.bincount(rows.indices, as_floats(rows.data), rows.size)
        by_columns = np.allclose(columns, 1, rtol=0, atol=ROW_TOLERANCE)
        way_out = "for weights or counts, add normalize=true"
        if abs(totals[row] - 1) > ROW_TOLERANCE and by_columns:
            way_out = "the columns total 1, so add transpose=true"
        elif lone[row] and 0.9 < totals[row] < 1:
            way_out = lone_entry_help(totals[row])
        raise MclError(f"the row of state {states[row]} totals {totals[row]:.12g}, not 1", way_out)


def lone_entry_help(total: float, whole: float = 1) -> str:
    """For a row whose only entry falls a little short. To scale it would close off a way out that was rounded to 0."""
    missing = f"{whole - total:.3g}"
    return f"scaling would make its one entry certain; put the missing {missing} where it goes, or write {whole:g}"
