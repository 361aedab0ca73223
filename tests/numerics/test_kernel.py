import numpy as np

from mcl.numerics.kernel import inlined, kernel


@inlined
def square(x):
    return x * x


@kernel
def total_of_squares(values):
    total = 0.0
    for value in values:
        total += square(value)
    return total


@kernel
def norm(values):
    return np.sqrt(total_of_squares(values))


def test_small_work_is_interpreted_and_large_work_is_compiled_to_the_same_bits():
    values = np.random.default_rng(1).random(100)
    small, large = norm.sized(100), norm.sized(1e9)
    assert small is norm.function
    assert large is not small
    assert small(values) == large(values)
    assert np.isclose(small(values), np.linalg.norm(values))
