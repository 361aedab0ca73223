"""Sampled answers about a network, each with its standard error."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.sampling.auditing import Audit, Verdict, audited_program
from mcl.engines.networks.sampling.planning import Impossible, ProposalPlanner, impossible_error, refuted
from mcl.engines.networks.sampling.rejection import accepted_states
from mcl.engines.networks.sampling.tallying import (
    JointCells,
    Question,
    component_means,
    job_for,
    mean_weight,
    pilot,
    tally_until,
)
from mcl.numerics.accuracy import Run, weakest_check
from mcl.numerics.answer import Answer, Sampling
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.estimates import Tally
from mcl.numerics.wide import SMALLEST, Numbers, Wide
from mcl.runtime import thresholds
from mcl.runtime.context import limits, note
from mcl.runtime.stopwatch import STOPWATCH

_EVENT_PILOT = 512
_LEAST_SQUARABLE = 1e-140  # the squares of a smaller spread may underflow, so its whole range is its error
_MARGIN_SHARE = 0.7  # of an error that is asked for, the most that is left to the mass which may be missed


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
        audit = audited_program(plan, sampling, started, (), nodes)
    mean, error, run = _weighted_means(plan, audit, cells, float(math.prod(cells.shape) == 1), 1.0, sampling, started)
    where = np.ix_(*(plan.possible(node) for node in nodes))
    numbers, stderr = np.zeros(shape), np.zeros(shape)
    numbers[where], stderr[where] = mean.reshape(cells.shape), error.reshape(cells.shape)
    return Answer.sampled(numbers, stderr, run)


def mean(
    network: Network, summands: Sequence[tuple[int, Numbers]], evidence: Sequence[Finding], sampling: Sampling
) -> Answer:
    """The posterior mean of a sum. Each summand is a node, and a number for each of its states."""
    started, network, nodes = STOPWATCH.now(), network.decomposed, [node for node, _ in summands]
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        # A tally squares its numbers, so any that are far from 1 are scaled by a power of two.
        amounts = [Wide.of(values)[plan.possible(node)] for node, values in summands]
        shift = max((int(each.exponent.max()) for each in amounts if each.mantissa.any()), default=0)
        scale = Wide(1.0, shift if abs(shift) > 100 else 0)
        if sampling.error:
            sampling = sampling._replace(error=float(np.clip((sampling.error / scale).floats(), 1e-300, 1e300)))
        audit = audited_program(plan, sampling, started, (), nodes)
    scaled = [(each / scale).floats() for each in amounts]
    low, high = (sum(float(end(values)) for values in scaled) for end in (np.min, np.max))
    cells = JointCells((), (), summands=tuple(zip(nodes, scaled, strict=True)))
    answer = Answer.sampled(*_weighted_means(plan, audit, cells, low, high, sampling, started))
    return answer.each_entry(lambda found: (scale * found.reshape(())).narrowed())


def probability(network: Network, event: Sequence[Finding], evidence: Sequence[Finding], sampling: Sampling) -> Answer:
    """P(event | evidence): the event's share of a sample, or where it is rare, the ratio of two mean weights."""
    started, network = STOPWATCH.now(), network.decomposed
    evidence = [*evidence, *(finding for finding in event if finding.intervention)]
    event = [finding for finding in event if not finding.intervention]
    nodes = [finding.node for finding in event]
    half = sampling._replace(seconds=sampling.seconds and sampling.seconds / 2)
    with _conditioning(network, evidence):
        plan = _plan(network, evidence, nodes, sampling)
        given = audited_program(plan, half, started, (), nodes)
    if not all(finding.intervention for finding in evidence):
        likelihoods = tuple((found.node, found.likelihood[plan.possible(found.node)]) for found in event)
        counted = JointCells((), (), likelihoods)
        low, high = (math.prod(float(end(weights)) for _, weights in likelihoods) for end in (np.min, np.max))
        if (
            high < 1e50
            and pilot(Question(given.program, counted), _EVENT_PILOT).mean[0] >= thresholds.COMMON_EVENT * high > 1e-50
        ):
            numbers, stderr, run = _weighted_means(plan, given, counted, low, high, sampling, started)
            return Answer.sampled(numbers.reshape(()), stderr.reshape(()), run)
    parts = [(plan, given)]
    with suppress(Impossible):
        both = _plan(network, [*evidence, *event], (), sampling)
        parts.append((both, audited_program(both, half, STOPWATCH.now(), (), ())))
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
        audit = audited_program(plan, sampling, started, [node for node in asked if uncertain[node]], ())
    mean, error, run = _weighted_means(plan, audit, None, audit.program.low, audit.program.high, sampling, started)
    possible = np.concatenate([plan.possible(node) for node in asked])
    sampled = possible & np.repeat(uncertain[asked], network.sizes[asked])
    numbers, stderr = possible.astype(np.float64), np.zeros(len(possible))
    numbers[sampled], stderr[sampled] = mean, error
    return Answer.sampled(numbers, stderr, run)


def _weighted_means(
    plan: ProposalPlanner,
    audit: Audit,
    cells: JointCells | None,
    low: Floats | float,
    high: Floats | float,
    sampling: Sampling,
    started: float,
) -> tuple[Floats, Floats, Run]:
    """The weighted mean of each of a question's entries, to which a draw adds between `low` and `high`."""
    question = Question(audit.program, cells)
    job, entries = job_for([question], sampling), slice(question.entries)
    is_weighted = question.groups()[entries] > 0

    def estimate(tally: Tally, most_margin: float = math.inf) -> tuple[Floats, Floats]:
        asked = tally.part(entries)
        mean = np.clip(asked.by_unit.mean, low, high)
        reach = np.maximum(high - mean, mean - low)
        margin = np.minimum(reach * is_weighted * audit.verdict(tally, job.batch).margin, most_margin)
        stderr = np.where(reach < _LEAST_SQUARABLE, reach, asked.stderr(reach, margin)) * (low != high)
        return mean, np.where((low >= 0) & (high < SMALLEST), SMALLEST, stderr)  # a row's 0 may stand for an underflow

    tally = tally_until(job, sampling, lambda tally: estimate(tally, _most_margin(sampling))[1].max(initial=0), started)
    if tally.ess.min() == 0:
        raise plan.none_found(tally.draws)
    run = (tally.part(entries) if question.entries else tally).run(sampling.method == "antithetic")
    mean, stderr = estimate(tally)
    if stderr.max(initial=0) <= SMALLEST:
        return mean, stderr, run._replace(gain=None, doubt=None)
    verdict = audit.verdict(tally, job.batch) if is_weighted.any() else Verdict(0.0, "exact")
    return mean, stderr, _judged(run, [verdict], sampling, float(stderr.max()))


def _ratio(
    event: Sequence[Finding], parts: Sequence[tuple[ProposalPlanner, Audit]], sampling: Sampling, started: float
) -> Answer:
    """The mean weight with the event, over that without.

    `parts` has the evidence alone and then, unless it is proved impossible, the evidence with the event.
    """
    plans, audits = zip(*parts, strict=True)
    job = job_for([Question(audit.program) for audit in audits], sampling)
    split = audits[0].program.components + 1
    entries = slice(split), slice(split, None)
    ceiling = sum(math.log(max(finding.likelihood.max(), SMALLEST)) for finding in event)

    def verdicts(tally: Tally) -> list[Verdict]:
        return [audit.verdict(tally.part(own), job.batch) for audit, own in zip(audits, entries, strict=True)]

    def estimate(tally: Tally, most_margin: float = math.inf) -> tuple[Wide, Wide]:
        if len(parts) == 1 or tally.ess.min() == 0:
            return Wide(0.0), Wide(0.0)
        given, both = (
            mean_weight(a.program, tally.part(own), job.batch) for a, own in zip(audits, entries, strict=True)
        )
        value = Wide.from_log(min(both.log - given.log, ceiling))
        margin = math.hypot(*(verdict.margin for verdict in verdicts(tally)))
        margin = min(margin, most_margin / float(np.clip(value.floats(), SMALLEST, 1 / SMALLEST)))
        return value, value * math.hypot(given.error, both.error, margin)

    tally = tally_until(
        job, sampling, lambda tally: float(estimate(tally, _most_margin(sampling))[1].floats()), started
    )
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
    run = _judged(run, verdicts(tally), sampling, float(stderr.floats()))
    return Answer.sampled(value.narrowed(), stderr.narrowed(), run)


def _most_margin(sampling: Sampling) -> float:
    """More draws need not lower the margin for missed mass, so a run that stops by its error counts only this much."""
    return _MARGIN_SHARE * (sampling.error or math.inf)


def _judged(run: Run, verdicts: Sequence[Verdict], sampling: Sampling, stderr: float) -> Run:
    """The run, with the check that it passed or the reason to doubt it."""
    if doubt := next(filter(None, [run.doubt, *(verdict.doubt for verdict in verdicts)]), None):
        return run._replace(gain=None, doubt=doubt)
    if sampling.n is sampling.seconds is None and sampling.error and stderr > sampling.error:
        note(f"the error stays at {stderr:.2g}, since the check cannot rule out that the draws miss that much")
    return run._replace(check=weakest_check(verdict.check for verdict in verdicts))
