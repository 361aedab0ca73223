"""The solvers of the queries about a network. Each imports its engine when it runs."""

from functools import partial
from typing import Any

import numpy as np

from mcl.core.results import Axis, Provenance, Result
from mcl.core.task import Method, Task
from mcl.engines.networks.network import Finding, Network
from mcl.kinds.network.bind import CasesQuestion, EventQuestion, NodesQuestion, SeparationQuestion, node_axis
from mcl.language.queries.tabulation import tabulate
from mcl.language.values.result_values import result_of
from mcl.numerics.accuracy import Accuracy, Run
from mcl.numerics.answer import Answer
from mcl.numerics.wide import Wide


def computed_posterior(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.inference import joint, posteriors

    (nodes, evidence), exact = task.question, task.method is Method.EXACT
    if nodes is None:
        return _node_by_node(network, evidence, Answer(posteriors(network, evidence, exact)))
    return tabulate(task, Answer(joint(network, nodes, evidence, exact)), "distribution")


def sampled_posterior(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.sampling import queries

    (nodes, evidence), sampling = task.question, task.require_sampling()
    if nodes is None:
        return _node_by_node(network, evidence, queries.posteriors(network, evidence, sampling))
    return tabulate(task, queries.joint(network, nodes, evidence, sampling), "distribution")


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

    return _with_log(task, Answer(inference.probability(network, *task.question, task.method is Method.EXACT)))


def sampled_prob(network: Network, task: Task[EventQuestion]) -> Result:
    from mcl.engines.networks.sampling import queries

    return _with_log(task, queries.probability(network, *task.question, task.require_sampling()))


def _with_log(task: Task[object], answer: Answer) -> Result:
    result = tabulate(task, answer)
    result.log = Wide.of(answer.numbers).log().item()
    return result


def explain(network: Network, task: Task[NodesQuestion]) -> Result:
    from mcl.engines.networks.explain import explain as most_probable
    from mcl.kinds.network.views import ExplanationView

    best = most_probable(network, *task.question, task.method is Method.EXACT)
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
    drawn = cases(network, *task.question, task.seed)
    table = {node.name: np.array(node.states, dtype=object)[drawn[:, index]] for index, node in enumerate(network)}
    return Result("cases", table, accuracy=Accuracy(run=Run(task.question.cases)))
