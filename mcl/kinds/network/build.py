"""`node` and `network` declarations, to a Network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcl.core.labels import label_of
from mcl.core.states import States, StateValues, Variable
from mcl.engines.networks.network import CycleOfNodesError, Network, Node
from mcl.errors import MclError, did_you_mean
from mcl.kinds.network.vocabulary import NETWORK_ORIGINS
from mcl.language.environment.faults import UnansweredError, each_checked
from mcl.language.environment.frames import Frame, ModelNames
from mcl.language.environment.scope import NO_SCOPE, Binding, Env, ModelBinding, Scope
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.options import Options, text_of
from mcl.language.rules.compiler import RuleCompiler
from mcl.language.rules.state_spaces import declared_states
from mcl.language.values.types import Value, described, shown
from mcl.numerics.arrays import Array
from mcl.numerics.wide import Wide, sum_by
from mcl.runtime.context import limits, progress
from mcl.syntax import tree


class NodeNames(ModelNames):
    """The names in a node's rules, whose situations are the combinations of its parents' states."""

    noun = "situation"

    def situation_text(self, state: Value) -> str:
        parts = state if isinstance(state, tuple) and len(self.axes) > 1 else (state,)
        return "given " + ", ".join(f"{name}={shown(part)}" for name, part in zip(self.axes, parts, strict=True))

    def row_text(self, state: Value) -> tuple[str, str]:
        given = f" {self.situation_text(state)}" if self.axes else ""
        return f"of {self.title}{given}", 'add a rule for it, or an "else" rule'


class DeclaredNode(NamedTuple):
    """A node's states can be worked out alone; its table waits for its parents' states."""

    syntax: tree.Node
    states: Binding[StateValues]
    table: Binding[Node]


class Nodes(Mapping[str, DeclaredNode]):
    """Nodes by name, the later replacing the earlier. Adding one shares the records of those before."""

    def __init__(self, declared: Iterable[DeclaredNode] = ()) -> None:
        self._declared: list[DeclaredNode] = []
        self._places: dict[str, list[int]] = {}  # of each name's declarations; those from `_count` on are not ours
        self._count = 0
        for node in declared:
            self._append(node)

    def adding(self, node: DeclaredNode) -> "Nodes":
        nodes = copy(self) if len(self._declared) == self._count else Nodes(self._declared[: self._count])
        nodes._append(node)
        return nodes

    def _append(self, node: DeclaredNode) -> None:
        self._places.setdefault(node.syntax.name.text, []).append(self._count)
        self._declared.append(node)
        self._count += 1

    def __getitem__(self, name: str) -> DeclaredNode:
        for place in reversed(self._places[name]):
            if place < self._count:
                return self._declared[place]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter([name for name, places in self._places.items() if places[0] < self._count])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class NodesBinding(ModelBinding[Network]):
    """A network that is declared node by node. Each node keeps its own scope."""

    def __init__(self, syntax: tree.Network | tree.Node, nodes: Nodes, env: Env) -> None:
        super().__init__(
            syntax.binds, Network.kind, partial(assemble, nodes), env.within(NO_SCOPE, env.overrides), syntax
        )
        self.nodes = nodes

    def prepare(self, env: Env) -> None:
        """Loose nodes are assembled when they are first used, as their parents may still be to come."""
        if not isinstance(self.syntax, tree.Node):
            super().prepare(env)
        elif self.syntax.parents:
            self.nodes[self.syntax.name.text].states.value(env)
        else:
            compile_node(self.nodes[self.syntax.name.text], {}, env)


def loose_nodes(syntax: tree.Node, scope: Scope) -> Nodes:
    """Those before this one."""
    before = scope.names.get(syntax.binds)
    if before is None or isinstance(before, NodesBinding):
        return before.nodes if before else Nodes()
    if before.is_pending:
        raise UnansweredError
    message = f"loose nodes form the network {syntax.binds}, but that name is taken"
    raise MclError(message, "put them in a network block", syntax.name.span)


def loose_family(syntax: tree.Node, env: Env) -> dict[str, DeclaredNode]:
    """A loose node and its parents so far. To add it to the others here would make its declaration copy them all."""
    before = loose_nodes(syntax, env.scope)
    parents = {parent.text: before[parent.text] for parent in syntax.parents if parent.text in before}
    return parents | {syntax.name.text: declare_node(syntax, env)}


def declare_node(syntax: tree.Node, env: Env) -> DeclaredNode:
    block = syntax.block
    for extra in (block.start, *block.labels, *block.rewards, *block.absorbing):
        if extra:
            raise MclError(
                "a node has only states and rules", "start, label, reward and absorbing belong to chains", extra.span
            )
    if block.states and (block.states.where or block.states.reachable):
        raise MclError('"where" and "reachable" belong to chains', span=block.states.span)
    name = syntax.name.text
    if syntax.is_noisy and not block.states:
        way_out = 'add one such as "states off, on", with the baseline first or last'
        raise MclError(f"{name} needs a states line, because no rule names its baseline", way_out, syntax.name.span)
    return DeclaredNode(
        syntax, Binding(name, "node", partial(_states, syntax), env), Binding(name, "node", partial(_node, syntax), env)
    )


def _states(syntax: tree.Node, env: Env) -> StateValues:
    """Those of the `states` line; without one, the targets in the order in which they first appear."""
    line = syntax.block.states
    if line is None:
        parents = {parent.text for parent in syntax.parents}
        targets: dict[str, tree.Expression] = {}
        for branch in (branch for rule in syntax.block.rules for branch in rule.branches):
            target = branch.target.operand if isinstance(branch.target, tree.Unary) else branch.target
            if (
                branch.loops
                or not isinstance(target, tree.Name | tree.Number)
                or getattr(target, "text", None) in parents
            ):
                targets.clear()
                break
            targets.setdefault(target.text if isinstance(target, tree.Name) else branch.target.span.text, branch.target)
        if not targets:
            raise MclError(
                f"{syntax.name.text} does not say what its states are",
                'add a line such as "states yes, no"',
                syntax.name.span,
            )
        line = tree.States(syntax.span, tuple(targets.values()), None, False)
    states = declared_states(line, Frame(env))
    if len(states.variables) > 1:
        raise MclError("a node has one variable", "make a node of each", line.span)
    return states.variables[0].values


def node_names(syntax: tree.Node, own: StateValues, parents: Sequence[StateValues]) -> ModelNames:
    situations = States([Variable(parent.text, values) for parent, values in zip(syntax.parents, parents, strict=True)])
    if syntax.is_noisy:
        from mcl.language.rules.causes import CauseNames

        return CauseNames(syntax.name.text, situations, Variable(None, own))
    return NodeNames(syntax.name.text, situations, Variable(None, own))


def _node(syntax: tree.Node, env: Env, own: StateValues, *parents: StateValues) -> Node:
    names = node_names(syntax, own, parents)
    if syntax.is_noisy:
        from mcl.kinds.network.noisy import noisy_node

        return noisy_node(syntax, names, env)
    name, situations, outcomes = names.title, names.states, States([Variable(None, own)])
    instead = 'write "noisy node" if its parents are independent causes, or group them through other nodes'
    limits().check("cells", situations.product * len(own), f"the table of {name}", instead)

    def table(exact: bool) -> Array:
        frame = Frame(env).over(names, 0 if situations.product == 1 else None)
        edges = RuleCompiler(syntax.block.rules, frame, outcomes, exact=exact).edges()
        cells = sum_by(edges.sources * len(own) + edges.targets, edges.probabilities, situations.product * len(own))
        if isinstance(cells, Wide):
            raise MclError(f"{name} has a probability below 1e-308, which a node's table cannot hold")
        return np.reshape(cells, (*map(len, parents), len(own)))

    return Node(name, list(own), table(False), [parent.text for parent in syntax.parents], partial(table, True))


def compile_node(node: DeclaredNode, nodes: Mapping[str, DeclaredNode], env: Env) -> Node:
    seen = set()
    for parent in node.syntax.parents:
        if parent.text not in nodes:
            message = f"{parent.text}, a parent of {node.syntax.name.text}, is not a node"
            raise MclError(message, did_you_mean(parent.text, nodes), parent.span)
        if parent.text in seen:
            raise MclError(f"the parent {parent.text} is listed twice", span=parent.span)
        seen.add(parent.text)
    try:
        family = [node, *(nodes[parent.text] for parent in node.syntax.parents)]
        return node.table.value(env, *(member.states.value(env) for member in family))
    except MclError as fault:
        raise fault.at(node.syntax.name.span) from None


def assemble(nodes: Mapping[str, DeclaredNode], env: Env) -> Network:
    def compiled(node: DeclaredNode) -> Node:
        progress("building nodes")
        return compile_node(node, nodes, env)

    built = each_checked(compiled, list(nodes.values()), env.answerer.is_checking)
    try:
        return Network(built)
    except CycleOfNodesError as fault:
        parent_of = {child: parent for parent, child in pairwise(fault.names)}
        last = [node.syntax for name, node in nodes.items() if name in parent_of][-1]  # which closed the cycle
        arc = next(parent for parent in last.parents if parent.text == parent_of[last.name.text])
        raise fault.at(arc.span) from None


def declare_nodes(syntax: tree.Network, env: Env) -> Nodes:
    nodes: dict[str, DeclaredNode] = {}
    for node in syntax.nodes:
        if node.name.text in nodes:
            raise MclError(f"the node {node.name.text} is declared twice", span=node.name.span)
        nodes[node.name.text] = declare_node(node, env)
    return Nodes(nodes.values())


def obtain_network(origin: tree.Origin, env: Env) -> Network:
    """`load FILE`, `fit SHAPE FILE`, or another name for a network."""
    frame = Frame(env)
    options = Options(origin.options, NETWORK_ORIGINS[origin.verb], origin.verb, frame)
    if origin.verb == "matrix":
        return _network(origin.arguments[0], frame)
    if origin.verb == "fit":
        return _fitted(origin, options)
    from mcl.formats.networks.loading import load_network

    return load_network(env.path(text_of(origin.arguments[0], frame)), encoding=options.text("encoding="))


def _fitted(origin: tree.Origin, options: Options) -> Network:
    from mcl.data.faults import reading
    from mcl.engines.learning.networks import fit_network
    from mcl.formats.loading import load_records
    from mcl.kinds.fitted.options import case_options
    from mcl.language.expressions.data import data_named

    if len(origin.arguments) < 2:
        message = "fitting a network needs one to give the nodes and arcs"
        raise MclError(message, 'write fit NETWORK "FILE"', origin.span)
    data = data_named(origin.arguments[1], options)
    if (shape := _network(origin.arguments[0], options.frame)).factors:
        message = "a Markov network cannot be fitted, since its weights are not shares of counts"
        raise MclError(message, "fit a network of nodes and arcs", origin.arguments[0].span)
    chosen = case_options(options)
    options.finish()
    table = load_records(data, [*(node.name for node in shape), *chosen.headings])
    with reading(table.source, table.unit):
        return fit_network(table, chosen, shape)


def _network(name: tree.Expression, frame: Frame) -> Network:
    if not isinstance(value := evaluate(tree.as_name(name), frame), Network):
        way_out = f'to read a file, write load "{label_of(value)}"' if isinstance(value, str) else None
        raise MclError(f"expected a network, but this is {described(value)}", way_out, name.span)
    return value
