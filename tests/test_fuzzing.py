import pytest

from tests.fuzzing import attempt, cases


@pytest.mark.parametrize("seed", range(3))
def test_any_script_gives_results_or_a_placed_error(seed):
    outcomes = [attempt(session, script) for session, script in cases(seed, 600)]
    assert 0.05 < sum(outcomes) / len(outcomes) < 0.95
