"""What a script says of a table of observations."""

from fractions import Fraction
from typing import Literal, NamedTuple

from mcl.data.names import IsMissing, missing_values


class Step(NamedTuple):
    """How far apart two observations are, if they are to count as a transition."""

    size: Fraction
    unit: Literal["", "row", "microsecond", "month"] = ""  # with none, it is in the numbers of the time column


class FitOptions(NamedTuple):
    """The options of `fit`. None leaves a choice to the table, and False says that no column has that role."""

    prior: Fraction = Fraction(0)
    weight: str | Literal[False] | None = None
    missing: tuple[str, ...] | None = None

    # Those of a chain.
    column: str | None = None
    columns: tuple[str, ...] | Literal["*"] | None = None
    split: str | None = None
    by: tuple[str, ...] = ()
    time: tuple[str, ...] | Literal[False] | None = None
    dates: str | None = None
    step: Step | None = None
    order: int = 1
    ignore_case: bool | None = None

    @property
    def is_missing(self) -> IsMissing:
        return missing_values(self.missing)

    @property
    def headings(self) -> list[str]:
        """The columns that are named, by which the header is found."""
        listed = self.columns if isinstance(self.columns, tuple) else ()
        return [name for name in (self.column, *listed, *self.by, *(self.time or ()), self.weight) if name]
