"""Sums and products of doubles together with exactly what rounding took from them. They work on arrays too."""

from typing import TypeVar

from mcl.numerics.arrays import Floats
from mcl.runtime.kernel import inlined

Doubles = TypeVar("Doubles", float, Floats)


@inlined
def two_sum(first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """Knuth's, from The Art of Computer Programming, 4.2.2."""
    total = first + second
    taken = total - first
    return total, (first - (total - taken)) + (second - taken)


@inlined
def two_product(first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """Dekker's ("A floating-point technique for extending the available precision", 1971)."""
    product, one, other = first * second, (2.0**27 + 1) * first, (2.0**27 + 1) * second
    one, other = one - (one - first), other - (other - second)
    one_low, other_low = first - one, second - other
    return product, ((one * other - product) + one * other_low + one_low * other) + one_low * other_low
