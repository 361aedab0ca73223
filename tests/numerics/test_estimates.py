import numpy as np
import pytest

from mcl.errors import LimitError
from mcl.numerics.answer import Sampling
from mcl.numerics.estimates import Moments, Tally, draw_until


def coin(chance, size, random):
    return Tally.of((random.random((size, 1)) < chance).astype(float))


def test_merged_blocks_give_the_ratio_estimate_of_the_whole():
    random = np.random.default_rng(0)
    values, weights = random.random((600, 3)), random.random((600, 1))
    first = Tally.of(values[:200], weights[:200] * np.exp(5), paired=True)._replace(scale=-1005.0)
    tally = first.merged(Tally.of(values[200:], weights[200:], paired=True)._replace(scale=-1000.0))
    mean = np.average(values, axis=0, weights=weights[:, 0])
    pairs = (weights * (values - mean)).reshape(300, 2, 3).sum(axis=1)
    assert tally.mean == pytest.approx(mean)
    assert tally.stderr(0) == pytest.approx(np.linalg.norm(pairs, axis=0) / weights.sum(), rel=0.01)
    assert tally.ess == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_a_small_variance_survives_a_large_mean():
    values = 1e9 + np.random.default_rng(0).normal(size=1000)
    tally = Tally.of(values[:500]).merged(Tally.of(values[500:]))
    assert tally.stderr(0) == pytest.approx(values.std() / 1000**0.5, rel=0.01)


def test_moments_from_sums_match_moments_from_units():
    totals, weights = np.random.default_rng(0).random((2, 50))
    sums = weights.sum(), weights @ weights, totals.sum(), weights @ totals, totals @ totals
    assert np.allclose(Moments.of_sums(*sums), Moments.of(totals, weights))


def test_an_outcome_never_drawn_keeps_an_interval_as_wide_as_the_rule_of_three():
    assert 3 / 1000 < 1.96 * Tally.of(np.zeros(1000)).stderr() < 5 / 1000


def test_a_mean_without_any_weight_has_no_value():
    assert np.isnan(Tally.of(np.full(10, np.inf), np.zeros(10)).mean)


def test_gain_and_doubt():
    uniforms = np.random.default_rng(0).random(50_000)
    run = Tally.of(np.stack([uniforms, 1 - uniforms], axis=1).ravel() ** 2, paired=True).run(paired=True)
    assert run.gain == pytest.approx(8, rel=0.05)  # (4/45) / 2 against 1/180
    assert run.doubt is None
    uneven = Tally.of(uniforms[:1000], uniforms[:1000] ** 100, paired=True).run(paired=True)
    assert "effective sample size" in uneven.doubt
    assert uneven.gain is None


def test_the_first_stopping_rule_to_be_met_wins():
    assert draw_until(coin, 0.5, Sampling("antithetic", 1, n=1001, error=1e-6), 100).draws == 1002
    assert draw_until(coin, 0.5, Sampling("sample", 1, n=10**6, error=0.01), 100).draws == pytest.approx(2550, abs=100)


def test_a_loose_error_is_refused_where_the_weights_never_even_out():
    drawn = []

    def wild(_, size, random):
        drawn.append(size)
        weights = np.exp(30 * random.standard_normal(size))
        return Tally.of(np.ones(size), weights)

    with pytest.raises(LimitError, match="an error of"):
        draw_until(wild, None, Sampling("sample", 1, error=0.9), 100_000, cost=1e5, parallel=False)
    assert sum(drawn) < 2e6
