"""Reading the operands of a query about a network: its nodes and its findings."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from mcl.core.results import Axis
from mcl.core.task import Method, Task
from mcl.engines.networks.network import Finding, Network, Node
from mcl.errors import MclError
from mcl.kinds.network.findings import findings_of, node_indices
from mcl.language.environment.frames import Frame
from mcl.language.queries.binder import QueryBinder
from mcl.language.queries.evidence import Claim, claims_of, is_condition, mention, named_evidence
from mcl.language.vocabulary import ClauseSpec
from mcl.numerics.answer import Sampling
from mcl.numerics.wide import Numbers
from mcl.runtime.context import limits
from mcl.syntax import tree

if TYPE_CHECKING:
    from mcl.engines.networks.derived import Derivation
    from mcl.kinds.network.expressions import ExpressionCompiler

Question = TypeVar("Question")
# A network too wide to compute is sampled instead: fewer times, the more nodes each draw has.
_FEWEST_DRAWS, _MOST_DRAWS, _NODE_DRAWS = 10_000, 1_000_000, 10**9
_DEFAULT_CASES = 1000
_NO_TIME = "a network has no steps and no start; for its mean given some findings, write expect EXPRESSION | X=a"
# Why a query does not take a clause that a user may expect it to.
_WHY_NOT = {
    "expect": dict.fromkeys(
        ("in", "during", "until", "longrun", "from", "discount_factor=", "discount_rate="), _NO_TIME
    ),
    "information": {
        "exact": "a sum of logarithms is not a fraction; leave it out",
        **dict.fromkeys(
            ("sample", "antithetic", "weighting"),
            "noise would make independent nodes look informative; leave it out, or sample posterior X, Y",
        ),
    },
}


class NodesQuestion(NamedTuple):
    """Of `posterior`, `explain` and `information`."""

    nodes: list[int] | None  # None: `*`
    evidence: list[Finding]
    derivation: "Derivation | None"  # the auxiliary nodes of any conditions, to which findings may refer


class EventQuestion(NamedTuple):
    event: list[Finding]
    evidence: list[Finding]
    derivation: "Derivation | None"


class MeanQuestion(NamedTuple):
    summands: list[tuple[int, Numbers]]  # each a node, and a number for each of its states
    evidence: list[Finding]
    derivation: "Derivation | None"


class SeparationQuestion(NamedTuple):
    first: list[int]
    second: list[int]
    given: list[int]


class CasesQuestion(NamedTuple):
    evidence: list[Finding]
    cases: int
    derivation: "Derivation | None"


class NetworkBinder(QueryBinder[Network]):
    """Reads a query's operands as nodes and findings of a network."""

    too_large = ("this joint distribution", "ask about fewer nodes")
    derivation: "Derivation | None" = None
    _compiler: "ExpressionCompiler | None" = None

    def __init__(
        self,
        query: tree.Query,
        known: Mapping[str, ClauseSpec],
        method: Method,
        model: Network,
        title: str,
        frame: Frame,
    ) -> None:
        try:
            super().__init__(query, known, method, model, title, frame)
        except MclError as fault:
            for clause in query.clauses:
                if clause.span == fault.span and (reason := _WHY_NOT.get(query.verb, {}).get(clause.word)):
                    message = f'"{clause.word}" does not apply to {query.verb} on the network {title}'
                    raise MclError(message, reason, clause.span) from None
            raise
        self.depth = 16 * len(model.decomposed.nodes)

    def compiler(self) -> "ExpressionCompiler":
        if self._compiler is None:
            from mcl.kinds.network.expressions import ExpressionCompiler

            self._compiler = ExpressionCompiler(self.model, self.title, self.frame.env, self.exact)
            self.derivation = self._compiler.derivation
        return self._compiler

    def findings(self, written: tuple[tree.Finding, ...]) -> list[Finding]:
        claims = claims_of(written, self.frame)
        for claim in claims:
            if claim.condition:
                return self._with_conditions(claims)
        return findings_of(claims, self.model, self.title, self.exact)

    def _with_conditions(self, claims: Sequence[Claim]) -> list[Finding]:
        findings = []
        for claim in claims:
            if condition := claim.condition:
                findings.append(self.compiler().finding(condition.syntax, condition.frame_for(self.frame.env)))
                self.count_derived_nodes()
            else:
                findings += findings_of([claim], self.model, self.title, self.exact)
        return findings

    def count_derived_nodes(self) -> None:
        """Rounding builds up over them too."""
        self.depth = 16 * len(self.compiler().derivation.sizes)

    def evidence(self) -> list[Finding]:
        clause = self.take("|")
        return self.findings(clause.findings) if clause else []

    def nodes(self) -> list[int] | None:
        """The nodes asked about; None for `*`."""
        subjects = self.query.subjects
        if len(subjects) == 1 and isinstance(subjects[0], tree.Word):
            return None
        nodes: list[int] = []
        for subject in subjects:
            for index in node_indices(mention(subject, self.frame), self.model, self.title):
                if index in nodes:
                    raise MclError(f"{self.model.nodes[index].name} is named twice", span=subject.span)
                nodes.append(index)
        if not nodes:
            raise MclError("this names no node", span=subjects[0].span)
        return nodes

    def sampled_instead(self, task: Task[Question]) -> Task[Question]:
        draws = max(_FEWEST_DRAWS, min(_MOST_DRAWS, _NODE_DRAWS // len(self.model)))
        sampling = Sampling("antithetic", self.choose_seed(), draws)
        remark = f"{self.title} is too wide to compute within the limits, so it was sampled"
        return task._replace(method=Method.SAMPLED, sampling=sampling, seed=sampling.seed, remarks=(remark,))


def node_axis(node: Node) -> Axis:
    return Axis("target", node.name, node.states)


def bind_posterior(binder: NetworkBinder) -> NodesQuestion:
    question = NodesQuestion(binder.nodes(), binder.evidence(), binder.derivation)
    if question.nodes:
        binder.axes += [node_axis(binder.model.nodes[index]) for index in question.nodes]
        binder.top = binder.count("top=") if len(question.nodes) == 1 else None
    return question


def bind_prob(binder: NetworkBinder) -> EventQuestion:
    return EventQuestion(binder.findings(binder.query.findings), binder.evidence(), binder.derivation)


def bind_expect(binder: NetworkBinder) -> MeanQuestion:
    summands = binder.compiler().summands(binder.query.subjects[0], binder.frame)
    binder.count_derived_nodes()
    return MeanQuestion(summands, binder.evidence(), binder.derivation)


def bind_information(binder: NetworkBinder) -> NodesQuestion:
    if (nodes := binder.nodes()) is None:
        raise MclError("information is about a node, or a few", "name one, as in information X", binder.query.span)
    evidence, network = binder.evidence(), binder.model
    left_out = {*nodes, *observed_nodes(evidence)}
    if not (others := [node.name for index, node in enumerate(network.nodes) if index not in left_out]):
        raise MclError(f"{binder.title} has no other node that is not observed", span=binder.query.span)
    cells = math.prod(len(network.nodes[node].states) for node in nodes) * int(network.decomposed.offsets[-1])
    limits().check("cells", 40 * cells, "a posterior for each state of these nodes", "ask about fewer nodes")
    binder.axes.append(Axis("key", "node", others))
    binder.top = binder.count("top=")
    return NodesQuestion(nodes, evidence, binder.derivation)


def observed_nodes(evidence: Sequence[Finding]) -> set[int]:
    return {finding.node for finding in evidence if np.count_nonzero(finding.likelihood) == 1}


def bind_explain(binder: NetworkBinder) -> NodesQuestion:
    nodes, evidence = binder.nodes(), binder.evidence()
    if nodes is None and binder.derivation:  # The engine would take `*` to include the auxiliary nodes.
        nodes = sorted(set(range(len(binder.model))) - observed_nodes(evidence))
    return NodesQuestion(nodes, evidence, binder.derivation)


def bind_independent(binder: NetworkBinder) -> SeparationQuestion:
    network, subjects, clause = binder.model, binder.query.subjects, binder.take("|")
    if len(subjects) != 2 or any(isinstance(subject, tree.Word) for subject in subjects):
        raise MclError(
            "independent compares two nodes", "write independent X, Y | Z, W; a set such as {X, Y} also counts as one"
        )
    first, second = (node_indices(mention(subject, binder.frame), network, binder.title) for subject in subjects)
    given: list[int] = []
    for finding in clause.findings if clause else ():
        if finding.value is None and _compares(finding.subject):
            raise _not_known(finding)
        words = [mention(finding.subject, binder.frame)]
        if finding.value is None and words[0].text not in network and words[0].text in binder.frame.env.scope.names:
            claims = named_evidence(finding.subject, binder.frame)
        else:
            claims = claims_of([finding], binder.frame) if finding.value else ()
        if any(claim.condition for claim in claims) or any(
            found.intervention or np.count_nonzero(found.likelihood) != 1
            for found in findings_of(claims, network, binder.title, False)
        ):
            raise _not_known(finding)
        for word in [claim.node for claim in claims] or words:
            given += node_indices(word, network, binder.title)
    return SeparationQuestion(first, second, given)


def _compares(syntax: tree.Expression) -> bool:
    """Whether braces hold a condition, where they could also hold a set of nodes."""
    tests = (part for part in tree.subexpressions(syntax) if isinstance(part, tree.Operation))
    return is_condition(syntax) and any(
        test.operators[0] not in ("+", "-", "*", "/", "//", "mod", "^") for test in tests
    )


def _not_known(finding: tree.Finding) -> MclError:
    return MclError("independence is judged given nodes whose states are known", "name the nodes alone", finding.span)


def bind_simulate(binder: NetworkBinder) -> CasesQuestion:
    question = CasesQuestion(binder.evidence(), binder.count("n=") or _DEFAULT_CASES, binder.derivation)
    binder.choose_seed()
    limits().check("result", question.cases * len(binder.model), "this table of cases")
    return question
