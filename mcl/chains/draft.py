"""Weighted links on their way to becoming a chain."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from mcl.chains.chain import Fit, Start
from mcl.chains.rows import Rows
from mcl.chains.states import States
from mcl.numerics.arrays import Bools


class Draft(NamedTuple):
    """What a file, a graph or a matrix gives. Rows hold weights as they were written, and may be empty."""

    states: States
    rows: Rows
    labels: Mapping[str, Bools] = MappingProxyType({})
    start: Start | None = None  # with weights that need not total 1
    fit: Fit | None = None
