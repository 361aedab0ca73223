"""Written findings, as likelihoods on the nodes of one network."""

from collections.abc import Container, Sequence

import numpy as np

from mcl.core.labels import label_of
from mcl.engines.networks.network import Finding, Network, Node
from mcl.errors import MclError, listing
from mcl.language.queries.evidence import Claim, Mention, not_a_node, not_a_node_state
from mcl.language.values import scalars
from mcl.language.values.result_values import contents, plain
from mcl.language.values.types import MISSING, Range, Set, items_of, shown
from mcl.language.values.vectors import as_numbers, vector_of
from mcl.numerics.arrays import Array
from mcl.numerics.wide import Wide


def _readings(word: Mention, names: Container[str], kind: str) -> list[str]:
    """The names that a mention stands for, known or not."""
    if word.constant is MISSING:
        return [word.text]
    constant = contents(word.constant)
    several = isinstance(constant, Range | Set | list | dict)
    others = [label_of(plain(part)) for part in (items_of(constant) if several else [constant])]
    if word.text in names and others != [word.text]:
        raise MclError(f"{word.text} is both {kind} and a constant set by let", "rename one of them", word.span)
    return others


def node_indices(word: Mention, network: Network, title: str) -> list[int]:
    names = _readings(word, network.index, f"a node of {title}")
    for name in names:
        if name not in network.index:
            raise not_a_node(name, title, network.index, word.span)
    return [network.index[name] for name in names]


def _positions(words: Sequence[Mention], node: Node) -> list[int]:
    positions = []
    for word in words:
        for name in _readings(word, node.states, f"a state of {node.name}"):
            if name not in node.states:
                raise not_a_node_state(name, node.name, node.states, word.span)
            positions.append(node.states.index(name))
    return positions


def findings_of(claims: Sequence[Claim], network: Network, title: str, exact: bool) -> list[Finding]:
    # A host asks again and again about the same few observations.
    observed: dict[tuple[str, str] | None, list[Finding]] = network.remember(("observations", exact), dict)
    findings: list[Finding] = []
    for claim in claims:
        if (found := observed.get(claim.observation)) is None:
            found = _findings(claim, network, title, exact)
            if claim.observation:
                observed[claim.observation] = found
        findings += found
    return findings


def _findings(claim: Claim, network: Network, title: str, exact: bool) -> list[Finding]:
    if claim.relation == "do" and network.factors:
        message = f"{title} is a Markov network, which has no arcs for an intervention to cut"
        raise MclError(message, 'to observe the state, leave out "do"', claim.span)
    findings = []
    for index in node_indices(claim.node, network, title):
        node = network.nodes[index]
        positions = _positions(claim.states, node)
        if claim.weights is not None:
            likelihood = _likelihood(claim, positions, node, exact)
        elif claim.relation == "do" and len(positions) != 1:
            raise MclError("an intervention sets one state", span=claim.span)
        else:
            likelihood = np.zeros(len(node.states), dtype=object if exact else np.float64)
            for position in positions:
                likelihood[position] = 1
        likelihood = 1 - likelihood if claim.relation == "!=" else likelihood
        findings.append(Finding(index, likelihood, str(claim), claim.relation == "do"))
    return findings


def _likelihood(claim: Claim, positions: list[int], node: Node, exact: bool) -> Array:
    assert claim.weights is not None
    positions = positions if claim.states else list(range(len(claim.weights)))
    try:
        if sorted(positions) != list(range(len(node.states))):
            raise MclError(
                f"a likelihood needs one weight for each state of {node.name}", f"they are {listing(node.states, 12)}"
            )
        for weight in claim.weights:
            if not 0 <= scalars.number(weight) < scalars.INFINITY:
                raise MclError(f"a likelihood cannot be {shown(weight)}")
        likelihood = as_numbers(vector_of(claim.weights, np.argsort(positions)), len(positions), exact)
        if isinstance(likelihood, Wide):
            raise MclError(
                "a likelihood lies between 1e-308 and 1e308, or is 0", "only the ratios matter to a posterior"
            )
    except MclError as fault:
        raise fault.at(claim.span) if claim.span else fault from None
    return likelihood
