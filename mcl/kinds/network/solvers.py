"""The solvers of the queries about a network. Each imports its engine when it runs."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mcl.core.results import Axis, Provenance, Result
from mcl.core.task import Method, Task
from mcl.engines.networks.network import Finding, Network
from mcl.errors import IntractableError, LimitError, MclError
from mcl.kinds.network.bind import (
    CasesQuestion,
    EventQuestion,
    MeanQuestion,
    NodesQuestion,
    SeparationQuestion,
    node_axis,
)
from mcl.language.environment.retry import within_budget
from mcl.language.queries.tabulation import rounding_of, tabulate
from mcl.language.values.result_values import result_of
from mcl.numerics.accuracy import PROMISED, Accuracy, Run
from mcl.numerics.answer import Answer
from mcl.numerics.wide import Wide


def computed_posterior(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.inference import joint, posteriors

    (nodes, evidence, derivation), exact = task.question, task.method is Method.EXACT
    whole = derivation.network(evidence, exact) if derivation else network
    if nodes is None:
        every = posteriors(whole, evidence, exact)
        return _node_by_node(network, evidence, Answer(every[: network.offsets[-1]] if derivation else every))
    return tabulate(task, Answer(joint(whole, nodes, evidence, exact)), "distribution")


def sampled_posterior(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.sampling import queries

    (nodes, evidence, derivation), sampling = task.question, task.require_sampling()
    whole = derivation.network(evidence) if derivation else network
    if nodes is None:
        return _node_by_node(network, evidence, queries.posteriors(whole, evidence, sampling))
    return tabulate(task, queries.joint(whole, nodes, evidence, sampling), "distribution")


def _node_by_node(network: Network, evidence: list[Finding], answer: Answer) -> Result:
    """One part for each node, from an answer that has all their states end to end."""
    flat = result_of(answer, [Axis("key", "", [""] * network.offsets[-1])], "distribution")
    result = flat.split(Axis("key", "node", names := tuple(network.index)), list(map(node_axis, network.nodes)))
    # Not the network itself, whose tables a result should neither keep alive nor pickle.
    scopes = [factor.parents for factor in network.factors]
    result.graph = partial(_graph, names[: network.stated], network.parents, scopes, evidence)
    return result


def _graph(*structure: Any) -> object:
    from mcl.kinds.network.posterior_graph import posterior_graph

    return posterior_graph(*structure)


def computed_prob(network: Network, task: Task[EventQuestion]) -> Result:
    from mcl.engines.networks import inference

    (event, evidence, _), exact = task.question, task.method is Method.EXACT
    whole = _for_event(network, task.question, exact)
    return _with_log(task, Answer(inference.probability(whole, event, evidence, exact)))


def sampled_prob(network: Network, task: Task[EventQuestion]) -> Result:
    from mcl.engines.networks.sampling import queries

    (event, evidence, _), whole = task.question, _for_event(network, task.question, exact=False)
    return _with_log(task, queries.probability(whole, event, evidence, task.require_sampling()))


def _for_event(network: Network, question: EventQuestion, exact: bool) -> Network:
    """The event's own findings can rule out a fault, as in `prob N != 0, {1 / N < 0.5}`."""
    event, evidence, derivation = question
    return derivation.network([*evidence, *event], exact) if derivation else network


def _with_log(task: Task[object], answer: Answer) -> Result:
    result = tabulate(task, answer)
    result.log = Wide.of(answer.numbers).log().item()
    return result


def computed_mean(network: Network, task: Task[MeanQuestion]) -> Result:
    from mcl.engines.networks.expectation import mean

    (summands, evidence, derivation), exact = task.question, task.method is Method.EXACT
    whole = derivation.network(evidence, exact) if derivation else network
    return tabulate(task, mean(whole, summands, evidence, rounding_of(task), exact))


def sampled_mean(network: Network, task: Task[MeanQuestion]) -> Result:
    from mcl.engines.networks.sampling import queries

    summands, evidence, derivation = task.question
    whole = derivation.network(evidence) if derivation else network
    return tabulate(task, queries.mean(whole, summands, evidence, task.require_sampling()))


def information(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.information import in_fractions, mutual_information
    from mcl.syntax.names import quoted

    (nodes, evidence, derivation), (axis,) = task.question, task.axes
    assert nodes
    whole = derivation.network(evidence) if derivation else network
    others = [network.index[name] for name in axis.labels]
    try:
        answer = mutual_information(whole, nodes, others, evidence, rounding_of(task))
        if (ranked := _ranked(answer, axis, task.top)).bound is None:
            return ranked
    except IntractableError as refusal:
        pair = f"{quoted(network.nodes[nodes[0]].name)}, {quoted(axis.labels[0])}"
        way_out = f'information has no sampled form: sample one pair at a time, as in "posterior {pair} antithetic"'
        raise LimitError(refusal.message, f"{way_out}; or {refusal.help}") from None
    # The answer is irrational, so the second try of other queries passes it by. Its differences can still be exact.
    with suppress(MclError):
        if (given := in_fractions(evidence)) is not None:
            answer = within_budget(lambda: mutual_information(whole, nodes, others, given, 0, exact=True)) or answer
    return _ranked(answer, axis, task.top)


def _ranked(answer: Answer, axis: Axis, top: int | None) -> Result:
    """The largest entries first, under a bound that speaks only for those that are kept."""
    kept = np.argsort(-Wide.of(answer.numbers).log(), kind="stable")[:top]
    answer = answer.each_entry(lambda entries: entries[kept])
    result = result_of(answer, [axis._replace(labels=[axis.labels[place] for place in kept])])
    bound = float(result.bounds().max())
    result = result.with_accuracy(bound=bound) if bound > PROMISED else result
    return result.with_provenance(remarks=("mutual information, in bits",))


def explain(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.explain import explain as most_probable
    from mcl.kinds.network.views import ExplanationView

    (nodes, evidence, derivation), exact = task.question, task.method is Method.EXACT
    best = most_probable(derivation.network(evidence, exact) if derivation else network, nodes, evidence, exact)
    chance = result_of(Answer(best.probability))
    states = {network.nodes[node].name: network.nodes[node].states[state] for node, state in best.states.items()}
    facts = {"probability": chance.value}
    return Result("record", states, exact=chance.exact, log=chance.log, facts=facts, view=ExplanationView())


def independent(network: Network, task: Task[SeparationQuestion]) -> Result:
    from mcl.engines.networks.independence import open_path, path_text

    if (path := open_path(network, *task.question)) is None:
        return Result("plain", True)
    return Result("plain", False, provenance=Provenance(remarks=(f"an open path: {path_text(network, path)}",)))


def simulate(network: Network, task: Task[CasesQuestion]) -> Result:
    from mcl.engines.networks.sampling.queries import cases

    assert task.seed is not None
    evidence, count, derivation = task.question
    drawn = cases(derivation.network(evidence) if derivation else network, evidence, count, task.seed)
    table = {node.name: np.array(node.states, dtype=object)[drawn[:, index]] for index, node in enumerate(network)}
    return Result("cases", table, accuracy=Accuracy(run=Run(count)))
