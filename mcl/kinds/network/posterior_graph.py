"""The graph on which `plot posterior *` draws its answer, with the findings marked."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np

from mcl.display.graphs import Given, Graph, Mark
from mcl.engines.networks.network import Finding


def posterior_graph(
    names: Sequence[str], parents: Sequence[Sequence[int]], scopes: Sequence[Sequence[str]], evidence: Sequence[Finding]
) -> Graph:
    """`names` has the stated nodes. `parents` and `evidence` may go on to auxiliary ones, which are not shown."""
    stated = len(names)
    shown: dict[int, list[str]] = {}  # each node's parents, with an auxiliary one replaced by its own
    for node in TopologicalSorter(dict(enumerate(parents))).static_order():
        groups = ([names[parent]] if parent < stated else shown[parent] for parent in parents[node])
        shown[node] = list(dict.fromkeys(name for group in groups for name in group))
    about = defaultdict(list)
    for finding in evidence:
        about[finding.node].append(finding)
    return Graph(
        {names[node]: own for node, own in shown.items() if node < stated},
        list({frozenset(scope): scope for scope in scopes if len(scope) > 1}.values()),
        {names[node]: Given(_mark(findings), _texts(findings)) for node, findings in about.items() if node < stated},
        _texts([finding for finding in evidence if finding.node >= stated]),
    )


def _mark(findings: Sequence[Finding]) -> Mark:
    """Findings that leave one state possible are an observation, however they were written."""
    if any(finding.intervention for finding in findings):
        return Mark.SET
    possible = np.all([finding.likelihood != 0 for finding in findings], axis=0)
    return Mark.OBSERVED if np.count_nonzero(possible) == 1 else Mark.SOFT


def _texts(findings: Sequence[Finding]) -> list[str]:
    """A likelihood that is given twice counts twice, so it is listed twice."""
    return [" ".join(finding.text.split()) for finding in findings]
