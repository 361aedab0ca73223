"""PRISM's explicit files: its row form, and what mcl saves for it."""

import pytest

from mcl.errors import MclError
from mcl.formats.loading import load_chain
from tests.formats.samples import CHAINS, WEATHER, dense


@pytest.mark.parametrize("head", ["", "# Transitions (DTMC)\n"])
def test_the_row_form(write, head):
    assert dense(load_chain(write("c.tra", head + CHAINS["rows.tra"]))).tolist() == WEATHER.tolist()


def test_the_row_form_with_an_empty_row_and_fractions(write):
    assert dense(load_chain(write("c.tra", "2 2\n0\n1 1/4:0 3/4:1\n"))).tolist() == [[0, 0], [0.25, 0.75]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3:1", "0.3:7", "line 4: 7 is not among the states"),
        ("0.3:1", "0.3", 'line 4: expected probability:target, but found "0.3"'),
        ("0.1:0", "x:0", 'line 3: "x" is not a number'),
        ("0.1:0", "0.5:0", "line 3: the row of state 1 totals 1.4"),
        (" 0.5:2", "", "line 4: the header promises 8 links"),
    ],
)
def test_faults_in_the_row_form(write, old, new, message):
    with pytest.raises(MclError, match=message):
        load_chain(write("c.tra", CHAINS["rows.tra"].replace(old, new)))
