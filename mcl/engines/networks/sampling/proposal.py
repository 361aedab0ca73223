"""What every way of building a proposal hands to the sampler."""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from mcl.engines.networks.sampling.log_factors import LogFactor
from mcl.engines.networks.sampling.trees import ProbabilityTree
from mcl.numerics.arrays import Floats

Potential: TypeAlias = LogFactor | ProbabilityTree


class Draw(NamedTuple):
    """How to draw one variable, given those drawn before it.

    A variable with `rows` is drawn from them: they have a first axis for its states, and then one for each variable of
    the context, or one for the nodes of the `tree`. One with `factors`, which have it first in their scopes, is drawn
    in proportion to their product, and that product's total multiplies the weight. One with a `mixture` is drawn from
    the sum of its rows, each with a context of its own, and the chance of the state drawn divides the weight.
    """

    variable: int
    context: tuple[int, ...]
    rows: Floats | None = None
    tree: ProbabilityTree | None = None
    factors: tuple[LogFactor, ...] = ()
    mixture: tuple[tuple[tuple[int, ...], Floats], ...] = ()


class Proposal(NamedTuple):
    """Draws in order. A configuration weighs exp(`constant`) times its value in every term."""

    draws: list[Draw]
    terms: list[Potential]
    constant: float
    cells: float  # that building it went through
    hurried: bool = False  # finished roughly, because the time for building had passed
    name: Hashable = None  # under which it is remembered

    @property
    def exact(self) -> bool:
        return not self.terms and not any(draw.rows is None for draw in self.draws)
