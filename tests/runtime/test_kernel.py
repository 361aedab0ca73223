import threading

import numpy as np
import pytest

from mcl.errors import LimitError
from mcl.runtime.context import Context, using
from mcl.runtime.kernel import inlined, kernel
from mcl.runtime.threads import interruptible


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


def test_one_long_call_gives_its_result_or_its_error():
    assert norm.unsliced(1e9)(np.array([3.0, 4.0])) == 5
    with pytest.raises(ZeroDivisionError):
        interruptible(lambda: 1 / 0)


def test_waiting_for_a_long_call_can_be_stopped():
    released = threading.Event()
    with using(Context(deadline=-np.inf)), pytest.raises(LimitError, match="seconds"):
        interruptible(released.wait)
    released.set()
