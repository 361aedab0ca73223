"""Turning batches of draws into tallies. A batch is the independent unit of every standard error."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcl.engines.networks.sampling.batches import Batch, Coupling, largest_batch
from mcl.engines.networks.sampling.draw_kernel import run_steps
from mcl.engines.networks.sampling.program import Program
from mcl.numerics.answer import Sampling
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.estimates import Moments, Tally, draw_until, ratio
from mcl.runtime import thresholds
from mcl.runtime.blocks import stream

DRAW_RATE = 2e8  # variable-draws a second, assumed when `seconds` is turned into a budget
_INTERPRETED_RATE = 2e6
PILOT_DRAWS = 2048
_UNITS = 64
_PILOT_STREAM = 1 << 60  # one that no run reaches


class JointCells(NamedTuple):
    """A tally over several variables.

    A draw adds the product of its `likelihoods`, times the sum of any `summands`, to the cell of its `variables`.
    """

    variables: tuple[int, ...]
    shape: tuple[int, ...]
    likelihoods: tuple[tuple[int, Floats], ...] = ()
    summands: tuple[tuple[int, Floats], ...] = ()


class Question(NamedTuple):
    """Its tally has the program's states, then the cells, and last one entry for the weights of each component."""

    program: Program
    cells: JointCells | None = None

    @property
    def entries(self) -> int:
        """Not counting those of the components."""
        return len(self.program.groups) + (math.prod(self.cells.shape) if self.cells else 0)

    def groups(self) -> Ints:
        program = self.program
        cells = np.full(self.entries - len(program.groups), program.whole)
        return np.concatenate([program.groups, cells, np.arange(program.components + 1)])


class Job(NamedTuple):
    """What a worker needs to draw a block of samples."""

    questions: Sequence[Question]  # drawn independently, with their tallies end to end
    batch: int
    coupling: Coupling


def expected_draws(sampling: Sampling, cost: float) -> float:
    """About how many draws of that cost will be made."""
    return min(
        math.inf if sampling.n is None else min(sampling.n, 1e30),
        math.inf if sampling.seconds is None else min(sampling.seconds * DRAW_RATE / cost, 1e30),
        math.inf if sampling.error is None else max(0.05 / max(sampling.error, 1e-15) ** 2, 4096),
    )


def job_for(questions: Sequence[Question], sampling: Sampling) -> Job:
    coupling: Coupling = "pairs" if sampling.plain else "stratified pairs"
    draws = expected_draws(sampling, _cost(questions))
    draws = min(draws, max(_timed_work(sampling) / 4 / _cost(questions), 1))
    batch = min(2 * math.ceil(draws / _UNITS / 2), *(largest_batch(question.program) for question in questions))
    return Job(questions, batch, coupling if sampling.method == "antithetic" else "independent")


def tally_until(job: Job, sampling: Sampling, worst_error: Callable[[Tally], float], started: float) -> Tally:
    cost = _cost(job.questions)
    work = min(thresholds.BLOCK_WORK, _timed_work(sampling) / 50)
    batches = min(work / cost / job.batch, 2e6 / sum(question.entries + 1 for question in job.questions))
    if sampling.error is not None:
        batches = min(batches, expected_draws(sampling, cost) / job.batch / 2)
    block = job.batch * max(1, int(batches))
    parallel = expected_draws(sampling, cost) * cost > thresholds.BLOCK_WORK
    return draw_until(tally_block, job, sampling, block, worst_error, cost=cost, started=started, parallel=parallel)


def pilot(question: Question, draws: int) -> Tally:
    """A sample that guides a choice and is then thrown away. It is the same whatever the user's seed."""
    batch = min(draws, largest_batch(question.program))
    return tally_block(Job([question], batch, "independent"), draws, stream(0, _PILOT_STREAM))


def tally_block(job: Job, size: int, random: np.random.Generator) -> Tally:
    return Tally.joined([_tally(question, job, size, random) for question in job.questions])


def _timed_work(sampling: Sampling) -> float:
    """The variable-draws that the time allows. A run too short to import the compiler may be interpreted."""
    if sampling.seconds is None:
        return math.inf
    # Where another rule may stop the run, its batches must not depend on what ran before it.
    ready = run_steps.compiled is not None and sampling.n is None and sampling.error is None
    return sampling.seconds * (DRAW_RATE if ready or sampling.seconds >= 1 else _INTERPRETED_RATE)


def _cost(questions: Sequence[Question]) -> float:
    return sum(question.program.cost for question in questions)


def _tally(question: Question, job: Job, size: int, random: np.random.Generator) -> Tally:
    program, groups, entries = question.program, question.groups(), question.entries
    counts = [min(job.batch, size - start) for start in range(0, size, job.batch)]
    totals, probes = np.zeros((len(counts), len(groups))), np.zeros((len(counts), len(groups), 2))
    scales, weight, square, fourth, probed = np.empty((5, len(counts), program.whole + 1))
    batch, states = Batch(program, counts[0], job.coupling, random, size * program.cost), len(program.groups)
    for unit, count in enumerate(counts):
        if count != batch.count:
            batch = Batch(program, count, job.coupling, random, 0)
        batch.draw()
        totals[unit, :states], probes[unit, :states] = batch.totals, batch.probes
        if question.cells:
            totals[unit, states:entries], probes[unit, states:entries] = _cell_totals(question.cells, batch)
        squares = batch.weights**2
        scales[unit], weight[unit], square[unit] = batch.scales, batch.weights.sum(axis=1), squares.sum(axis=1)
        fourth[unit], probed[unit] = (squares**2).sum(axis=1), squares[:, : batch.probed].sum(axis=1)
    # A component's entry averages the size of the batches, which the error of its mean weight needs.
    totals[:, entries:] = weight[:, groups[entries:]] * np.array(counts)[:, None]

    # Each batch has its weights on a scale of its own; all are brought to the largest.
    scale = scales.max(axis=0)
    factor = np.exp(scales - scale)
    by_unit = Moments.of(totals * factor[:, groups], (weight * factor)[:, groups])
    squared = (square * factor**2).sum(axis=0)
    # Only a batch's first draws are probed, so their sums of w²y and w²y² are scaled up to the whole sample.
    enlargement = ratio(squared, (probed * factor**2).sum(axis=0))
    once, twice = (probes * (factor**2)[:, groups, None]).sum(axis=0).T * enlargement[groups]
    by_draw = Moments.of_sums(by_unit.weight, squared[groups], by_unit.mean * by_unit.weight, once, twice)
    return Tally(size, len(counts), by_unit, by_draw, (fourth * factor**4).sum(axis=0)[groups], scale[groups])


def _cell_totals(cells: JointCells, batch: Batch) -> tuple[Floats, Floats]:
    weights = batch.weights[-1]
    parts, cell = weights.copy(), np.zeros(batch.count, np.int64)
    for variable, likelihood in cells.likelihoods:
        parts *= likelihood[batch.states_of(variable)]
    if cells.summands:
        parts *= sum(values[batch.states_of(variable)] for variable, values in cells.summands)
    for variable, size in zip(cells.variables, cells.shape, strict=True):
        cell = cell * size + batch.states_of(variable)
    count, first = math.prod(cells.shape), slice(batch.probed)
    probes: Any = [np.bincount(cell[first], (parts * other)[first], count) for other in (weights, parts)]
    return np.bincount(cell, parts, count).astype(np.float64, copy=False), np.transpose(probes)


class MeanWeight(NamedTuple):
    """An estimate of the probability of the evidence."""

    log: float
    error: float  # the standard error, as a share of the estimate


def mean_weight(program: Program, tally: Tally, batch: int) -> MeanWeight:
    """The product of the components' mean weights, from a tally whose last entries are theirs."""
    if not program.components:
        return MeanWeight(program.constant, 0.0)
    components = tally.part(slice(-program.components, None))
    if not components.ess.min():
        return MeanWeight(-math.inf, math.inf)
    means = component_means(components, batch)
    errors = np.hypot(means.stderr(0) / means.mean, components.unseen)
    log = program.constant + np.sum(np.log(means.mean) + components.scale)
    return MeanWeight(float(log), float(np.linalg.norm(errors)))


def pilot_total(program: Program) -> float:
    """The logarithm of a pilot's estimate of the probability of the evidence."""
    return mean_weight(program, pilot(Question(program), PILOT_DRAWS), PILOT_DRAWS).log


def component_means(tally: Tally, batch: int) -> Tally:
    """From the entries of components: a tally of each one's mean weight, in units of exp(`tally.scale`)."""
    units, draws = tally.by_unit, tally.draws
    sizes = draws // batch * batch**2 + (draws % batch) ** 2
    by_unit = Moments.of_sums(draws, sizes, units.weight, units.mean * units.weight, units.square)
    return Tally(
        draws, tally.units, by_unit, Moments.of_sums(draws, draws, units.weight, units.weight, tally.by_draw.square)
    )
