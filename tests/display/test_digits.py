import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcl.display.digits import estimate_text, exact_text, number_text

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.25, "0.25"),
        (0.1 + 0.2, "0.3"),
        (0.19999999925, "0.200000"),
        (8 / 3, "2.66667"),
        (1048576.0, "1048576"),
        (1234567.89, "1234568"),
        (999999.7, "1000000"),
        (7.888609052210118e-31, "7.88861e-31"),
        (1.5e22, "1.5e22"),
        (0.9999999, "0.9999999"),
        (1 - 1e-15, ">0.999999999"),
        (1.0000002, "1.0000002"),
        (-0.0, "0"),
        (-math.inf, "-inf"),
        (math.nan, ""),
    ],
)
def test_number(value, text):
    assert number_text(value) == text


def test_no_digit_lies_beyond_the_bound():
    assert number_text(0.123456789, bound=4e-4) == "0.123"
    assert number_text(123456.0, bound=4e-3) == "1.2e5"
    assert number_text(0.123456789, bound=0.5) == "?"


def test_beyond_a_double():
    assert number_text(0.0, -5000 * math.log(2)) == f"{Decimal(2) ** -5000:.5e}"
    assert number_text(-math.inf, 5000 * math.log(2)) == f"{-(Decimal(2) ** 5000):.5e}".replace("+", "")
    assert number_text(0.0, -400 * math.log(10) - 1e-12) == "1.00000e-400"
    assert number_text(0.0, -math.inf) == "0"


@pytest.mark.parametrize(
    ("value", "stderr", "texts"),
    [
        (0.357612, 0.00123, ("0.3576", "0.0012")),
        (0.5, 0.00999, ("0.500", "0.010")),
        (123456.7, 2345.0, ("123500", "2300")),
        (1.23456e-30, 4.1e-32, ("1.235e-30", "0.041e-30")),
        (0.25, 0.0, ("0.25", "0")),
        (0.25, 1e-17, ("0.25", "1e-17")),
        (0.25, math.nan, ("0.25", "?")),
    ],
)
def test_estimate(value, stderr, texts):
    assert estimate_text(value, stderr) == texts


def test_long_fractions_lose_their_middle():
    assert exact_text(Fraction(1, 10**5000)) == "1/1" + "0" * 5000
    assert exact_text(Fraction(1, 10**5000), 40) == "1/10000000…0000 (5,001 digits)"


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_text_reads_back_within_its_digits(value):
    text = number_text(value)
    assert abs(Fraction(text.lstrip(">")) - Fraction(value)) <= abs(Fraction(value)) * Fraction(51, 10**7)
    assert (text == "0") == (value == 0)
    assert value >= 1 or Fraction(text.lstrip(">")) < 1


@quick
@given(st.floats(-1e300, 1e300), st.floats(1e-7, 1e3))
def test_rounding_an_estimate_costs_little_of_its_error(value, relative):
    stderr = abs(value) * relative + 1e-300
    shown, error = map(float, estimate_text(value, stderr))
    assert abs(shown - value) <= 0.06 * stderr
    assert error == pytest.approx(stderr, rel=0.06)


@pytest.mark.parametrize(
    ("value", "log", "text"),
    [
        (0.0, -1e15 * math.log(4), "10^-6.02060e14"),
        (0.0, -1e16 * math.log(10), "<1e-10000000000000000"),
        (-math.inf, 1e16 * math.log(10), "<-1e10000000000000000"),
    ],
)
def test_a_huge_exponent_leaves_no_digits_for_a_mantissa(value, log, text):
    assert number_text(value, log) == text
