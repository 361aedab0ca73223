"""Sampled answers about a network, each with its standard error."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from mcl.networks.network import Finding, Network
from mcl.networks.sampling.planning import Impossible, Plan, impossible_error, none_found, refuted
from mcl.networks.sampling.rejection import accepted_states
from mcl.networks.sampling.tallying import Cells, Question, job_for, mean_weights, pilot, tally_until
from mcl.numerics.answer import Answer, Run, Sampling
from mcl.numerics.arrays import Bools, Floats, Ints
from mcl.numerics.context import limits
from mcl.numerics.estimates import Tally
from mcl.numerics.stopwatch import STOPWATCH
from mcl.numerics.wide import SMALLEST, Wide

_COMMON = 0.05  # an event with this share of a pilot is counted among the draws; a rarer one gets draws of its own
_EVENT_PILOT = 512


def posteriors(network: Network, evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """Every node's distribution from one sample, laid out by `network.offsets`."""
    return _marginals(network, None, evidence, sampling)


def joint(network: Network, nodes: Sequence[int], evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """The distribution of some nodes together, with one axis for each."""
    if len(nodes) == 1:
        return _marginals(network, nodes, evidence, sampling)
    started, shape = STOPWATCH.now(), network.sizes[list(nodes)].tolist()
    limits().check("result", math.prod(shape), "this joint distribution")
    limits().check("cells", 30 * math.prod(shape), "sampling this joint distribution")
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        cells = Cells(tuple(nodes), tuple(plan.target.sizes[list(nodes)].tolist()))
        question = Question(plan.program(sampling, started, (), nodes), cells)
    mean, error, run = _shares(network, evidence, question, float(question.entries == 1), 1.0, sampling, started)
    where = np.ix_(*(_possible(network, plan, node) for node in nodes))
    numbers, stderr = np.zeros(shape), np.zeros(shape)
    numbers[where], stderr[where] = mean.reshape(cells.shape), error.reshape(cells.shape)
    return Answer(numbers, stderr, run)


def probability(network: Network, event: Sequence[Finding], evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """P(event | evidence): the event's share of a sample, or where it is rare, the ratio of two mean weights."""
    started = STOPWATCH.now()
    evidence = [*evidence, *(finding for finding in event if finding.intervention)]
    event = [finding for finding in event if not finding.intervention]
    nodes = [finding.node for finding in event]
    half = sampling._replace(seconds=sampling.seconds and sampling.seconds / 2)
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        given = Question(plan.program(half, started, (), nodes))
    if not all(finding.intervention for finding in evidence):
        likelihoods = tuple((found.node, found.likelihood[_possible(network, plan, found.node)]) for found in event)
        counted = given._replace(cells=Cells((), (), likelihoods))
        low, high = (math.prod(float(end(weights)) for _, weights in likelihoods) for end in (np.min, np.max))
        if high < 1e50 and pilot(counted, _EVENT_PILOT).mean[0] >= _COMMON * high > 1e-50:
            numbers, stderr, run = _shares(network, evidence, counted, low, high, sampling, started)
            return Answer(numbers.reshape(()), stderr.reshape(()), run)
    try:
        both = Question(_plan(network, [*evidence, *event], (), sampling).program(half, STOPWATCH.now(), (), ()))
    except Impossible:
        both = None
    return _ratio(network, event, evidence, both, given, sampling, started)


def cases(network: Network, evidence: Sequence[Finding], count: int, seed: int) -> Ints:
    """Independent, unweighted draws from the posterior: a row of every node's state for each."""
    limits().check("result", min(count, 10**290) * len(network), "this table of cases", "ask for fewer cases")
    with _conditioning(network, evidence):
        plan = Plan(network, evidence, None, plain=False)
        states = accepted_states(plan, count, seed, lambda draws: none_found(network, evidence, draws))
    for node in np.flatnonzero(plan.target.sizes < network.sizes).tolist():
        states[:, node] = np.flatnonzero(_possible(network, plan, node))[states[:, node]]
    return states


@contextmanager
def _conditioning(network: Network, evidence: Sequence[Finding]) -> Iterator[None]:
    try:
        yield
    except Impossible:
        raise impossible_error(network, evidence) from None


def _plan(network: Network, evidence: Sequence[Finding], nodes: Sequence[int] | None, sampling: Sampling) -> Plan:
    return Plan(network, evidence, nodes, sampling.plain or sampling.method == "weighting")


def _possible(network: Network, plan: Plan, node: int) -> Bools:
    return plan.target.possible[network.offsets[node] : network.offsets[node + 1]]


def _marginals(
    network: Network, nodes: Sequence[int] | None, evidence: Sequence[Finding], sampling: Sampling
) -> Answer:
    started, asked = STOPWATCH.now(), range(len(network)) if nodes is None else nodes
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        uncertain = plan.target.sizes > 1
        program = plan.program(sampling, started, [node for node in asked if uncertain[node]], ())
    mean, error, run = _shares(network, evidence, Question(program), program.low, program.high, sampling, started)
    possible = np.concatenate([_possible(network, plan, node) for node in asked])
    sampled = possible & np.repeat(uncertain[asked], network.sizes[asked])
    numbers, stderr = possible.astype(np.float64), np.zeros(len(possible))
    numbers[sampled], stderr[sampled] = mean, error
    return Answer(numbers, stderr, run)


def _shares(
    network: Network,
    evidence: Sequence[Finding],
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
        return mean, np.where(high < SMALLEST, SMALLEST, stderr)  # a row's 0 may stand for an underflow

    job = job_for([question], sampling)
    tally = tally_until(job, sampling, lambda tally: float(estimate(tally)[1].max(initial=0)), started)
    if tally.ess.min() == 0:
        raise none_found(network, evidence, tally.draws)
    run = (tally.part(entries) if question.entries else tally).run(sampling.method == "antithetic")
    mean, stderr = estimate(tally)
    return mean, stderr, run if stderr.max(initial=0) > SMALLEST else run._replace(gain=None, doubt=None)


def _ratio(
    network: Network,
    event: Sequence[Finding],
    evidence: Sequence[Finding],
    both: Question | None,
    given: Question,
    sampling: Sampling,
    started: float,
) -> Answer:
    """The mean weight with the event, over that without. `both` is None where the event is proved impossible."""
    questions = [given, both] if both else [given]
    job = job_for(questions, sampling)
    groups = [question.groups() for question in questions]
    powers = np.concatenate([np.sign(group) * power for group, power in zip(groups, (-1, 1), strict=False)])
    constant = both.program.constant - given.program.constant if both else -math.inf
    ceiling = sum(math.log(max(finding.likelihood.max(), SMALLEST)) for finding in event)

    def estimate(tally: Tally) -> tuple[Wide, Wide]:
        if tally.ess.min() == 0:
            return Wide(0.0), Wide(0.0)
        means = mean_weights(tally, job.batch)
        value = Wide.from_log(min(constant + float(powers @ (np.log(means.mean) + tally.scale)), ceiling))
        relative = np.hypot(means.stderr(0) / means.mean, tally.unseen)
        return value, value * float(np.linalg.norm(powers * relative))

    tally = tally_until(job, sampling, lambda tally: float(estimate(tally)[1].floats()), started)
    dead = tally.ess == 0
    if dead[powers < 0].any():
        raise none_found(network, evidence, tally.draws)
    if dead.any() and not refuted(network, [*evidence, *event]):
        raise none_found(network, [*evidence, *event], tally.draws)
    value, stderr = estimate(tally)
    run = tally.run(paired=False)
    if stderr.mantissa == 0:
        run = run._replace(doubt=None)
    elif sampling.method == "antithetic":
        run = run._replace(gain=mean_weights(tally, job.batch).run(paired=True).gain)
    return Answer(value.narrowed(), stderr.narrowed(), run)
