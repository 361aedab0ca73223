"""Sampled answers about a network, each with its standard error."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.sampling.planning import Impossible, ProposalPlanner, impossible_error, refuted
from mcl.engines.networks.sampling.program import Program
from mcl.engines.networks.sampling.rejection import accepted_states
from mcl.engines.networks.sampling.tallying import (
    JointCells,
    MeanWeight,
    Question,
    component_means,
    job_for,
    mean_weight,
    pilot,
    tally_until,
)
from mcl.numerics.accuracy import Run
from mcl.numerics.answer import Answer, Sampling
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.estimates import Tally
from mcl.numerics.wide import SMALLEST, Wide
from mcl.runtime import thresholds
from mcl.runtime.context import limits
from mcl.runtime.stopwatch import STOPWATCH

_EVENT_PILOT = 512
_SHORTFALL = 4  # standard errors by which a mean weight may fall below its known value


def posteriors(network: Network, evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """Every node's distribution from one sample, laid out by `network.offsets`."""
    return _marginals(network.decomposed, None, evidence, sampling)


def joint(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """The distribution of some nodes together, with one axis for each."""
    network = network.decomposed
    if len(nodes) == 1:
        return _marginals(network, nodes, evidence, sampling)
    started, shape = STOPWATCH.now(), network.sizes[list(nodes)].tolist()
    limits().check("cells", 30 * math.prod(shape), "sampling this joint distribution")
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        cells = JointCells(tuple(nodes), tuple(plan.target.sizes[list(nodes)].tolist()))
        question = Question(plan.program(sampling, started, (), nodes), cells)
    mean, error, run = _weighted_means(plan, question, float(question.entries == 1), 1.0, sampling, started)
    where = np.ix_(*(plan.possible(node) for node in nodes))
    numbers, stderr = np.zeros(shape), np.zeros(shape)
    numbers[where], stderr[where] = mean.reshape(cells.shape), error.reshape(cells.shape)
    return Answer.sampled(numbers, stderr, run)


def mean(
    network: Network, summands: Sequence[tuple[int, Floats]], evidence: Sequence[Finding], sampling: Sampling
) -> Answer:
    """The posterior mean of a sum. Each summand is a node, and a number for each of its states."""
    started, network, nodes = STOPWATCH.now(), network.decomposed, [node for node, _ in summands]
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        possible = tuple((node, values[plan.possible(node)]) for node, values in summands)
        question = Question(plan.program(sampling, started, (), nodes), JointCells((), (), summands=possible))
    low, high = (sum(float(end(values)) for _, values in possible) for end in (np.min, np.max))
    numbers, stderr, run = _weighted_means(plan, question, low, high, sampling, started)
    return Answer.sampled(numbers.reshape(()), stderr.reshape(()), run)


def probability(network: Network, event: Sequence[Finding], evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """P(event | evidence): the event's share of a sample, or where it is rare, the ratio of two mean weights."""
    started, network = STOPWATCH.now(), network.decomposed
    evidence = [*evidence, *(finding for finding in event if finding.intervention)]
    event = [finding for finding in event if not finding.intervention]
    nodes = [finding.node for finding in event]
    half = sampling._replace(seconds=sampling.seconds and sampling.seconds / 2)
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        given = plan.program(half, started, (), nodes)
    if not all(finding.intervention for finding in evidence):
        likelihoods = tuple((found.node, found.likelihood[plan.possible(found.node)]) for found in event)
        counted = Question(given, JointCells((), (), likelihoods))
        low, high = (math.prod(float(end(weights)) for _, weights in likelihoods) for end in (np.min, np.max))
        if high < 1e50 and pilot(counted, _EVENT_PILOT).mean[0] >= thresholds.COMMON_EVENT * high > 1e-50:
            numbers, stderr, run = _weighted_means(plan, counted, low, high, sampling, started)
            return Answer.sampled(numbers.reshape(()), stderr.reshape(()), run)
    parts = [(plan, given)]
    with suppress(Impossible):
        both = _plan(network, [*evidence, *event], (), sampling)
        parts.append((both, both.program(half, STOPWATCH.now(), (), ())))
    return _ratio(event, parts, sampling, started)


def cases(network: Network, evidence: Sequence[Finding], count: int, seed: int) -> Ints:
    """Independent, unweighted draws from the posterior: a row of every node's state for each."""
    limits().check("result", min(count, 10**290) * len(network), "this table of cases", "ask for fewer cases")
    network = network.decomposed
    with _conditioning(network, evidence):
        plan = ProposalPlanner(network, evidence, None, plain=False)
        states = accepted_states(plan, count, seed)
    for node in np.flatnonzero(plan.target.sizes < network.sizes).tolist():
        states[:, node] = np.flatnonzero(plan.possible(node))[states[:, node]]
    return states[:, : network.stated]


@contextmanager
def _conditioning(network: Network, evidence: Sequence[Finding]) -> Iterator[None]:
    try:
        yield
    except Impossible:
        raise impossible_error(network, evidence) from None


def _plan(
    network: Network, evidence: Sequence[Finding], nodes: Sequence[int] | None, sampling: Sampling
) -> ProposalPlanner:
    return ProposalPlanner(network, evidence, nodes, sampling.plain or sampling.method == "weighting")


def _marginals(
    network: Network, nodes: Sequence[int] | None, evidence: Sequence[Finding], sampling: Sampling
) -> Answer:
    started, asked = STOPWATCH.now(), range(network.stated) if nodes is None else nodes
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        uncertain = plan.target.sizes > 1
        program = plan.program(sampling, started, [node for node in asked if uncertain[node]], ())
    mean, error, run = _weighted_means(plan, Question(program), program.low, program.high, sampling, started)
    possible = np.concatenate([plan.possible(node) for node in asked])
    sampled = possible & np.repeat(uncertain[asked], network.sizes[asked])
    numbers, stderr = possible.astype(np.float64), np.zeros(len(possible))
    numbers[sampled], stderr[sampled] = mean, error
    return Answer.sampled(numbers, stderr, run)


def _weighted_means(
    plan: ProposalPlanner,
    question: Question,
    low: Floats | float,
    high: Floats | float,
    sampling: Sampling,
    started: float,
) -> tuple[Floats, Floats, Run]:
    """The weighted mean of each of a question's entries, to which a draw adds between `low` and `high`."""
    entries = slice(question.entries)

    def estimate(tally: Tally) -> tuple[Floats, Floats]:
        asked = tally.part(entries)
        mean = np.clip(asked.by_unit.mean, low, high)
        stderr = asked.stderr(np.maximum(high - mean, mean - low)) * (low != high)
        return mean, np.where((low >= 0) & (high < SMALLEST), SMALLEST, stderr)  # a row's 0 may stand for an underflow

    job = job_for([question], sampling)
    tally = tally_until(job, sampling, lambda tally: float(estimate(tally)[1].max(initial=0)), started)
    if tally.ess.min() == 0:
        raise plan.none_found(tally.draws)
    run = (tally.part(entries) if question.entries else tally).run(sampling.method == "antithetic")
    mean, stderr = estimate(tally)
    if stderr.max(initial=0) <= SMALLEST:
        return mean, stderr, run._replace(gain=None, doubt=None)
    return mean, stderr, _audited(run, plan, mean_weight(question.program, tally, job.batch))


def _ratio(
    event: Sequence[Finding], parts: Sequence[tuple[ProposalPlanner, Program]], sampling: Sampling, started: float
) -> Answer:
    """The mean weight with the event, over that without.

    `parts` has the evidence alone and then, unless it is proved impossible, the evidence with the event.
    """
    plans, programs = zip(*parts, strict=True)
    job = job_for([Question(program) for program in programs], sampling)
    split = programs[0].components + 1
    entries = slice(split), slice(split, None)
    ceiling = sum(math.log(max(finding.likelihood.max(), SMALLEST)) for finding in event)

    def weights(tally: Tally) -> list[MeanWeight]:
        return [mean_weight(each, tally.part(own), job.batch) for each, own in zip(programs, entries, strict=False)]

    def estimate(tally: Tally) -> tuple[Wide, Wide]:
        if len(parts) == 1 or tally.ess.min() == 0:
            return Wide(0.0), Wide(0.0)
        given, both = weights(tally)
        value = Wide.from_log(min(both.log - given.log, ceiling))
        return value, value * math.hypot(given.error, both.error)

    tally = tally_until(job, sampling, lambda tally: float(estimate(tally)[1].floats()), started)
    if tally.ess[entries[0]].min() == 0:
        raise plans[0].none_found(tally.draws)
    if tally.ess.min() == 0 and not refuted(plans[1].network, plans[1].evidence):
        raise plans[1].none_found(tally.draws)
    value, stderr = estimate(tally)
    run = tally.run(paired=False)
    if stderr.mantissa == 0:
        return Answer.sampled(value.narrowed(), stderr.narrowed(), run._replace(doubt=None))
    if sampling.method == "antithetic" and not run.doubt:
        run = run._replace(gain=component_means(tally, job.batch).run(paired=True).gain)
    for plan, weight in zip(plans, weights(tally), strict=True):
        run = _audited(run, plan, weight)
    return Answer.sampled(value.narrowed(), stderr.narrowed(), run)


def _audited(run: Run, plan: ProposalPlanner, found: MeanWeight) -> Run:
    """The run, doubted if its weights add up to too little. Even weights hide a region that is never drawn."""
    known = None if run.doubt or not found.error else plan.known_total()
    if known is None or known - found.log <= math.log1p(_SHORTFALL * found.error) + 1e-9:
        return run
    missed = -math.expm1(found.log - known)
    share = "nearly all" if missed > 0.99 else f"{100 * missed:.2g}%"
    return run._replace(gain=None, doubt=f"the draws miss {share} of the probability of the findings")
