"""The quick ways to rank a long column agree with sorting it."""

import numpy as np
import pytest

from mcl.data.columns import ranked, ranked_together


@pytest.mark.parametrize("unit", [1, 7, 86_400 * 10**9])
@pytest.mark.parametrize("first", [0, -500, 1_600_000_000 * 10**9, -(2**63)])
@pytest.mark.parametrize("late", [None, 1, 2**63 - 1], ids=["on the grid", "one off it", "one far away"])
def test_integers(unit, first, late):
    values = first + unit * np.random.default_rng(1).integers(0, 900, 1000)
    if late:  # beyond the rows from which the grid is guessed
        values[-1] = late if late > 1 else values[-1] + 1
    distinct, places = ranked_together(values[:600], values[600:])
    assert distinct.tolist() == sorted(set(values.tolist()))
    assert distinct[np.concatenate(places)].tolist() == values.tolist()


def test_empty_cells_have_no_place():
    for values in (
        np.array([2.5, np.nan, -1, 2.5]),
        np.array(["2021-01-02", "NaT", "1960-01-01", "2021-01-02"], "M8[s]"),
    ):
        distinct, places = ranked(values)
        assert places.tolist() == [1, -1, 0, 1]
        assert (distinct == values[[2, 0]]).all()
