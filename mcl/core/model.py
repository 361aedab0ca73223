"""What models of every kind share."""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple, TypeVar

Known = TypeVar("Known")
ROW_TOLERANCE = 1e-9  # how far the probabilities of a row may total from 1
LONE_TOLERANCE = 1e-12  # and a row's only one, which scaling would make certain: no more than a double's noise


class Score(NamedTuple):
    """How well a fitted model accounts for its data."""

    loglik: float
    parameters: float
    observations: float


class Model:
    """A chain, a network, or a model of any other kind in `mcl.kinds.registry`. It does not change once it is made."""

    kind: ClassVar[str]  # its key in the registry
    score: Score | None = None  # if it was fitted

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}

    @property
    def suits_fractions(self) -> bool:
        """Whether it is small enough to be worth a try in fractions that nobody asked for."""
        return True

    def require_rational(self) -> None:
        """Raise the error that an exact answer would, if the model has an irrational or a rounded number."""

    def remember(self, key: Hashable, work_out: Callable[[], Known]) -> Known:
        """Work something out about this model once."""
        if key not in self._known:
            self._known[key] = work_out()
        known: Known = self._known[key]
        return known
