"""Numbers as text, with no more digits than are right."""

import math
import sys
from fractions import Fraction

from mcl.core.labels import fraction_text

SHOWN = 6
PROMISED_DIGITS = 9  # the significant digits that a computed answer has right
FARTHEST_LOG = 2.3e16  # the engines stop at 10^±(10^16), so a value there is only a bound
_ROUNDING = 1e-13  # a double this close to a short decimal is taken to be that decimal


def number_text(value: float, log: float | None = None, bound: float | None = None, digits: int = SHOWN) -> str:
    """About so many significant digits. Trailing zeros stay where the value was rounded, so `0.25` means just that."""
    right = PROMISED_DIGITS if not bound else min(PROMISED_DIGITS, math.floor(-math.log10(min(bound, 1))))
    shown = min(digits, right)
    if log is not None and is_beyond_double(value, log):
        return _from_log(value, log, shown) if shown else "?"
    if not math.isfinite(value) or value == 0:
        return "" if math.isnan(value) else str(value) if value else "0"
    if not shown:
        return "?"
    if right == PROMISED_DIGITS and value == round(value) and abs(value) < 1e15:
        return str(round(value))
    if 10**shown - 0.5 <= abs(value) < 10**right:
        return f"{value:.0f}"
    rounded = float(f"{value:.{shown}g}")
    if rounded == 1 and (value < 1 or value > 1 + _ROUNDING):
        return _near_one(value, shown, right)
    is_short = right == PROMISED_DIGITS and abs(rounded - value) <= _ROUNDING * abs(value)
    return _tidy(f"{value:.{shown}g}" if is_short else f"{value:#.{shown}g}")


def estimate_text(value: float, stderr: float, log: float | None = None) -> tuple[str, str]:
    """A sampled value and its standard error, both ending at the error's second digit."""
    if log is not None and is_beyond_double(value, log):
        return _from_log(value, log, 2), "?"  # the error is beyond a double too
    if math.isnan(value):
        return "", ""
    if not (math.isfinite(value) and 0 < stderr < math.inf):
        return number_text(value), number_text(stderr) or "?"
    lead = _exponent(max(abs(value), stderr))
    last = max(_exponent(stderr) - 1, lead - PROMISED_DIGITS + 1)
    if last > _exponent(stderr) - 1:
        return number_text(value), _tidy(f"{stderr:.2g}")
    if lead >= -4 and last <= 0:
        return f"{value:z.{-last}f}", f"{stderr:.{-last}f}"
    if 0 < lead < PROMISED_DIGITS:
        return f"{round(value, -last):z.0f}", f"{round(stderr, -last):.0f}"
    scaled, error = (float(Fraction(number) / Fraction(10) ** lead) for number in (value, stderr))
    return f"{scaled:z.{lead - last}f}e{lead}", f"{error:.{lead - last}f}e{lead}"


def bounded_text(value: float, error_bound: float, log: float | None = None) -> str:
    """A value whose error is `error_bound` times its size, or `error_bound` itself if it is 0."""
    is_far = log is not None and is_beyond_double(value, log)
    error = error_bound * (abs(value) or 1)
    if value != 1 and abs(value - 1) <= error_bound < 1e-9:
        return f"{1:#.{SHOWN}g}"  # It may be 1 itself, as the total of a distribution is.
    if is_far or not error_bound or (value and error_bound <= 0.1):
        return number_text(value, log, error_bound)
    if not error < math.inf:
        return "?"
    return f"0 ± {_tidy(f'{error:.1g}')}" if error > abs(value) else " ± ".join(estimate_text(value, error))


def exact_text(number: float | Fraction, most: int | None = None) -> str:
    """A fraction. Past `most` digits, its numerator and denominator each lose their middle."""
    if isinstance(number, float):
        return number_text(number)
    parts = fraction_text(number).split("/")
    return "/".join(
        part if most is None or len(part) <= most else f"{part[:8]}…{part[-4:]} ({len(part.lstrip('-')):,} digits)"
        for part in parts
    )


def complex_text(real: float, imaginary: float) -> str:
    real, imaginary = (float(f"{part:.13g}") for part in (real, imaginary))  # an entry this close to 1 is 1
    if not imaginary:
        return number_text(real)
    return f"{number_text(real)} {'-' if imaginary < 0 else '+'} {number_text(abs(imaginary))}i"


def is_beyond_double(value: float, log: float) -> bool:
    return math.isfinite(log) and (abs(value) < sys.float_info.min or math.isinf(value))


def _from_log(value: float, log: float, shown: int) -> str:
    power, sign = log / math.log(10), "-" * (math.copysign(1, value) < 0)
    if abs(log) >= FARTHEST_LOG:
        return f"{'<' if (log < 0) != bool(sign) else '>'}{sign}1e{int(math.copysign(1e16, log))}"
    spare = 14 - _exponent(log)  # the exponent uses up digits of the logarithm
    if spare < 2:
        return f"{sign}10^{_tidy(f'{power:#.{SHOWN}g}')}"
    exponent, fraction = divmod(power, 1)
    shown = min(shown, spare)
    mantissa, _, carry = f"{math.copysign(10**fraction, value):.{shown - 1}e}".partition("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def _near_one(value: float, shown: int, right: int) -> str:
    """Add digits until the value is seen not to be 1."""
    for digits in range(shown + 1, right + 1):
        if float(text := f"{value:.{digits}g}") != 1:
            return text
    return f">0.{'9' * right}" if value < 1 else _tidy(f"{value:#.{right}g}")


def _exponent(number: float) -> int:
    return int(f"{number:.1e}".partition("e")[2])


def _tidy(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return mantissa.removesuffix(".") + (f"e{int(exponent)}" if exponent else "")
