"""A fault planted in an engine ends in an internal error, never in a number."""

import math

import numpy as np
import pytest

import mcl
from mcl.engines.chains import horizon
from mcl.engines.chains.solve.band import Band
from mcl.engines.chains.stepping import kernels, squaring
from mcl.engines.networks.junction.run import TableStore
from mcl.errors import InternalError
from mcl.runtime import thresholds

AGEING = "chain c { states x in 0..700; start 0; x -> x + 1: 0.9, 700: 0.1; absorbing 700 }\n"
RUIN = "chain c { states x in 0..9; start 4; x -> x + 1: 0.4, x - 1: rest; absorbing 0, 9 }\n"
QUEUE = "chain c { states x in 0..9; x -> min(x + 1, 9): 0.4, max(x - 1, 0): rest }\n"
FLU = "node Flu { yes: 0.1, no: rest }\nnode Fever | Flu { states yes, no; yes -> [0.9, 0.1]; no -> [0.2, 0.8] }\n"


def assert_caught(script, what):
    with pytest.raises(InternalError, match=what) as caught:
        mcl.run(script)
    assert caught.value.line == script.count("\n") + 1


def spoil(monkeypatch, owner, name, change):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: change(real(*arguments)))


def one_entry_off(numbers):
    numbers.flat[numbers.size // 2] += 1e-4
    return numbers


@pytest.mark.parametrize("query", ["prob -> 700 within 10", "prob * -> 699 in 4"])
def test_a_step_that_leaves_old_mass_behind(query, monkeypatch):
    def reads_zeros(pieces, piece, low, high):
        return pieces[piece, kernels.HIGHEST] < low or pieces[piece, kernels.LOWEST] >= high

    monkeypatch.setattr(thresholds, "WORTH_COMPILING", math.inf)
    monkeypatch.setattr(thresholds, "SQUARING_PRICE", math.inf)
    monkeypatch.setattr(thresholds, "LONGEST_PIECE", 1)
    monkeypatch.setattr(kernels, "_is_idle", reads_zeros)
    assert_caught(AGEING + query, "a step gained or lost")


def test_a_power_whose_rows_do_not_total_one(monkeypatch):
    spoil(monkeypatch, squaring, "multiply", one_entry_off)
    assert_caught(RUIN + "prob -> 9 in 100", "a power of the matrix")


@pytest.mark.parametrize(
    ("query", "what"), [("prob -> * in 9", "does not total 1"), ("prob -> 0 in 99", "beyond 0 to 1")]
)
def test_too_much_mass_is_not_scaled_away(query, what, monkeypatch):
    spoil(monkeypatch, horizon, "solve_transient", lambda answer: answer._replace(numbers=2 * answer.numbers))
    assert_caught(RUIN + query, what)


@pytest.mark.parametrize("script", [RUIN + "prob -> 9", RUIN + "expect 1 until {0, 9}", QUEUE + "stationary c"])
def test_a_solution_that_is_a_little_off(script, monkeypatch):
    spoil(monkeypatch, Band, "solve", lambda solution: solution * (1 + 1e-5))
    assert_caught(script, "does not satisfy its equations")


def test_marginals_that_disagree(monkeypatch):
    spoil(monkeypatch, TableStore, "read", lambda cells: one_entry_off(np.array(cells)) if len(cells) > 1 else cells)
    assert_caught(FLU + "posterior *", "the nodes disagree")
