"""Spectra, mixing, reversibility and paths of small chains, against their definitions."""

from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pytest

from mcl.engines.chains import sampled, simulate
from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.classify import classify
from mcl.engines.chains.mixing import mixing_time
from mcl.engines.chains.spectrum import spectrum
from mcl.errors import MclError
from mcl.numerics.answer import Sampling
from mcl.runtime import thresholds
from mcl.runtime.blocks import stream
from tests.chains import solving as reference
from tests.chains.solving import random_case, shaped_case
from tests.chains.step_reference import KINDS, fractions, random_chain


@contextmanager
def refusal(words, is_allowed):
    """With its second try switched off, a query may be refused. It may still not be wrong."""
    try:
        yield
    except MclError as fault:
        if not (is_allowed and words in fault.message):
            raise


def check_spectra(seed):
    for case in (random_case("plain", seed, 6), *(shaped_case(shape, seed) for shape in ("tree", "hub", "far apart"))):
        values = np.linalg.eigvals(np.array(case.matrix, dtype=float))
        for top in (None, 2):
            with refusal("sensitive", not thresholds.EXACT_SPECTRUM):
                found = spectrum(case.chain(), top).eigenvalues
                assert np.abs(found) == pytest.approx(np.sort(np.abs(values))[::-1][:top], abs=1e-7)
                assert np.abs(found[:, None] - values).min(axis=1).max() < 1e-7
    # Runs of heads, and a fresh draw at each step: both have only the eigenvalues 1 and 0, which doubles find hard.
    runs = np.eye(24, k=1) / 2
    runs[:, 0] = runs[-1, -1] = 0.5
    with refusal("sensitive", not thresholds.EXACT_SPECTRUM):
        assert spectrum(Chain(runs), None).eigenvalues == pytest.approx(np.eye(24)[0], abs=1e-9)
    with refusal("too close", not thresholds.DENSE_EIGENVALUES):
        assert spectrum(Chain([np.arange(1, 26) / 325] * 25), 2).eigenvalues == pytest.approx([1, 0], abs=1e-9)
    # Every walk on a tree is reversible, and one on a lattice with random weights is not.
    assert [classify(shaped_case(shape, seed).chain()).reversible for shape in ("tree", "lattice")] == [True, False]


def check_mixing(seed):
    """One of the levels is a distance itself, and so a tie."""
    cases = (random_case("damped", seed + more, 5) for more in range(99))
    case = next(case for case in cases if len(reference.closed_sets(case.matrix)) == 1)
    matrix, shares = fractions(case.matrix), fractions(reference.stationary(case.matrix))
    distances = [abs(np.linalg.matrix_power(matrix, n) - shares).sum(axis=1).max() / 2 for n in range(1, 40)]
    for eps in filter(None, (Fraction(1, 10), distances[2])):
        may_refuse = eps in distances and not (thresholds.EXACT_MIXING_STATES and thresholds.EXACT_MIXING_STEPS)
        with refusal("within rounding", may_refuse):
            assert min(mixing_time(case.chain(), eps), 40) == 1 + sum(distance > eps for distance in distances)


def inverse_cdf(row, u):
    return next((state for state, edge in enumerate(np.cumsum(row)) if u < edge), np.flatnonzero(row > 0)[-1])


def check_paths(seed):
    """A path is what a plain loop draws from the same uniforms, and samples agree with matrix powers."""
    for kind in KINDS[:5]:
        chain, _, matrix = random_chain(kind, np.random.default_rng(seed))
        matrix, start = matrix.astype(float), Start(np.array([0, 2]), np.array([0.25, 0.75]))
        block, runs, steps = simulate.LANES * thresholds.STRETCH, 3, 100
        streams = range(runs * (steps + 1) // block + 1)
        uniforms = np.concatenate([stream(seed, k).random(min(block, runs * (steps + 1))) for k in streams])

        def walked(uniforms, matrix=matrix):
            path = [inverse_cdf(np.array([0.25, 0, 0.75]), uniforms[0])]
            for u in uniforms[1:]:
                path.append(inverse_cdf(matrix[path[-1]], u))
            return path

        truth = [walked(part) for part in uniforms[: runs * (steps + 1)].reshape(runs, -1)]
        assert simulate.paths(chain, start, steps, runs, seed).tolist() == truth
        ends = np.where(uniforms[:60] < 0.2, 1, uniforms[60:120])
        assert simulate.path_from(chain, start, ends).tolist() == walked(ends)

        target, sampling = np.arange(len(chain)) == 1, Sampling("antithetic", seed, n=400)
        stopped = np.where(target[:, None], np.eye(len(chain)), matrix)
        hit = start.weights @ (matrix @ np.linalg.matrix_power(stopped, 5))[start.states] @ target
        found = sampled.first_passage(chain, start, target, [6], None, True, sampling)
        assert abs(found.numbers.item() - hit) <= 5 * found.accuracy.stderr.item() + 1e-12
