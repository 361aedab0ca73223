"""Arithmetic on single numbers: exact where it can be, and otherwise to 50 digits with no practical limit on range.

The spare digits are what let `rest` after a sum of Poisson terms keep nine of its own.
"""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from mcl.errors import MclError
from mcl.evaluator.values import NUMBERS, TRUTHS, Exact, Number, Value, described, shown, simplest
from mcl.numerics.context import limits
from mcl.numerics.labels import label_of

_DIGITS_PER_BIT = math.log10(2)
INFINITY = Decimal("inf")
_NOISE_DIGITS = 45  # the last five of an inexact number's digits are rounding


# Their flags are never read, so threads may share them.
_WORKING, _TRUSTED = (
    decimal.Context(
        digits, Emin=-(10**15), Emax=10**15, traps=[decimal.InvalidOperation, decimal.Overflow, decimal.Underflow]
    )
    for digits in (50, _NOISE_DIGITS)
)


def _approximately(name: str, *numbers: Number) -> Decimal:
    try:
        answer: Decimal = getattr(_WORKING, name)(*map(inexact, numbers))
    except (decimal.Overflow, decimal.Underflow):
        raise MclError("this number is past the limit on size: its exponent has more than 15 digits") from None
    except decimal.InvalidOperation:
        raise MclError(f"this has no value for {' and '.join(map(shown, numbers))}") from None
    return answer


def inexact(value: Number) -> Decimal:
    if isinstance(value, Decimal):
        return value
    return _WORKING.divide(value.numerator, value.denominator)


def number(value: Value) -> Number:
    if isinstance(value, NUMBERS):
        return value
    if isinstance(value, str) and value in TRUTHS:
        return TRUTHS[value]
    raise MclError(f"expected a number, but this is {described(value)}")


def identity(value: Value) -> str:
    """What values share if they are equal: a loaded state "1" is the state 1, and so is true."""
    text = label_of(value)
    return str(int(TRUTHS[text])) if text in TRUTHS else text


def exact(value: Value) -> Exact:
    """A number where only an exact one will do. An inexact one is taken at its decimal digits."""
    if isinstance(value := number(value), Decimal):
        if not value.is_finite():
            raise MclError(f"expected a finite number, but this is {shown(value)}")
        limits().check("digits", abs(value.adjusted()), "this number")
        return simplest(Fraction(_TRUSTED.plus(value)))
    return int(value) if isinstance(value, bool) else value


def integer(value: Value) -> int:
    if not isinstance(whole := exact(value), int):
        raise MclError(f"expected a whole number, but this is {shown(value)}")
    return whole


def _bits(value: Exact) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _arithmetic(name: str, on_exact: Callable[[Exact, Exact], Exact]) -> Callable[[Value, Value], Number]:
    def apply(first: Value, second: Value) -> Number:
        if (
            type(first) is type(second) is int
            and name != "divide"
            and -(2**64) < (whole := on_exact(first, second)) < 2**64
        ):
            return whole
        a, b = number(first), number(second)
        if name == "divide" and b == 0:
            raise MclError("division by zero")
        if isinstance(a, Decimal) or isinstance(b, Decimal):
            answer = _approximately(name, a, b)
            cancelled = name in ("add", "subtract") and answer.adjusted() < inexact(a).adjusted() - _NOISE_DIGITS
            return Decimal(0) if cancelled and answer.is_finite() and a != 0 else answer
        if (bits := _bits(result := on_exact(a, b))) > 4096:
            limits().check("digits", bits * _DIGITS_PER_BIT, "this number")
        return simplest(result)

    return apply


add = _arithmetic("add", operator.add)
subtract = _arithmetic("subtract", operator.sub)
multiply = _arithmetic("multiply", operator.mul)
divide = _arithmetic("divide", Fraction)


def floor(value: Value) -> int:
    return math.floor(exact(value))


def floor_divide(first: Value, second: Value) -> int:
    if type(first) is type(second) is int and second:
        return int(first // second)
    return floor(divide(first, second))


def modulo(first: Value, second: Value) -> Number:
    return subtract(first, multiply(floor_divide(first, second), second))


def power(first: Value, second: Value) -> Number:
    base, exponent = number(first), number(second)
    if exponent == 0:
        return 1
    if type(base) is type(exponent) is int and 0 < exponent * int(base).bit_length() < 256:
        return int(base**exponent)
    if base == 0 and compare("<", exponent, 0):
        raise MclError("division by zero")
    if isinstance(base, Decimal) or isinstance(exponent, Decimal):
        return _inexact_power(base, exponent)
    if exponent.denominator > 1:
        if base < 0:
            raise MclError(f"a negative number has no power {shown(exponent)}")
        top, bottom = (_root(whole, exponent.denominator) for whole in (base.numerator, base.denominator))
        if top is None or bottom is None:
            return _inexact_power(base, exponent)
        base = Fraction(top, bottom)
    if abs(base) not in (0, 1):
        size = math.log10(max(abs(base.numerator), base.denominator))
        limits().check("digits", size * min(abs(exponent.numerator), 10**300), "this power")
    return simplest(Fraction(base) ** exponent.numerator)


def _inexact_power(base: Number, exponent: Number) -> Decimal:
    is_root = 2 * exponent == 1 if isinstance(exponent, Fraction) else False  # which is ten times faster
    return _approximately("sqrt", base) if is_root else _approximately("power", base, exponent)


def _root(whole: int, degree: int) -> int | None:
    """The root, if it is an integer."""
    if whole < 2 or degree > whole.bit_length():
        return whole if whole < 2 else None
    root = math.isqrt(whole) if degree == 2 else round(_approximately("power", whole, Fraction(1, degree)))
    return root if root**degree == whole else None


def sqrt(value: Value) -> Number:
    if compare("<", value, 0):
        raise MclError(f"{shown(value)} is negative, so it has no square root")
    return power(value, Fraction(1, 2))


def exp(value: Value) -> Number:
    return 1 if number(value) == 0 else _approximately("exp", value)


def log(value: Value) -> Number:
    if compare("<", value, 0):
        raise MclError(f"{shown(value)} is negative, so it has no logarithm")
    return 0 if value == 1 else _approximately("ln", value)


def choose(first: Value, second: Value) -> int:
    n, k = integer(first), integer(second)
    if n < 0:
        raise MclError(f"there is no choosing from {n} things")
    if not 0 <= k <= n:
        return 0
    fewer = min(k, n - k, 10**300)
    limits().check("digits", fewer and fewer * (math.log10(n) - math.log10(fewer) + 0.44), "this number")
    return math.comb(n, k)


def binomial(successes: Value, tries: Value, chance: Value) -> Number:
    if compare("<", chance, 0) or compare(">", chance, 1):
        raise MclError(f"binomial(k, n, p) needs p between 0 and 1, not {shown(chance)}")
    if not (ways := choose(tries, successes)):
        return 0
    return multiply(multiply(ways, power(chance, successes)), power(subtract(1, chance), subtract(tries, successes)))


def poisson(count: Value, mean: Value) -> Number:
    if compare("<", mean, 0):
        raise MclError(f"poisson(k, mean) needs a mean that is not negative, not {shown(mean)}")
    if (k := integer(count)) < 0 or mean == 0:
        return int(k == 0)
    limits().check("digits", min(k, 10**300) * math.log10(k + 1), f"the factorial of {shown(k)}")
    return divide(multiply(exp(subtract(0, mean)), power(inexact(mean), k)), math.factorial(k))


ORDERINGS: dict[str, Callable[[Value, Value], Value]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def compare(sign: str, first: Value, second: Value) -> bool:
    if type(first) is type(second) is int:
        return bool(ORDERINGS[sign](first, second))
    if sign in ("==", "!=") and not (isinstance(first, NUMBERS) and isinstance(second, NUMBERS)):
        return (identity(first) == identity(second)) == (sign == "==")
    a, b = number(first), number(second)
    if isinstance(a, Decimal) or isinstance(b, Decimal):
        a, b = _TRUSTED.plus(inexact(a)), _TRUSTED.plus(inexact(b))
        if a.is_nan() or b.is_nan():
            raise MclError("an empty cell cannot be compared")
    return bool(ORDERINGS[sign](a, b))


def split(value: Number) -> tuple[float, int]:
    """A mantissa and a binary exponent."""
    value = inexact(value)
    shift = int(value.adjusted() / _DIGITS_PER_BIT) if value.is_finite() and value else 0
    return float(_approximately("divide", value, _approximately("power", 2, shift))), shift


def joined(mantissa: Decimal, exponent: int) -> Decimal:
    return _approximately("multiply", mantissa, _approximately("power", 2, exponent))
