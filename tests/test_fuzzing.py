import pytest

from tests.fuzzing import attempt, cases


@pytest.mark.parametrize("seed", range(3))
def test_any_script_gives_results_or_a_placed_error(seed):
    outcomes = [attempt(*case) for case in cases(seed, 400)]
    assert 0.25 < sum(outcomes) / len(outcomes) < 0.95
