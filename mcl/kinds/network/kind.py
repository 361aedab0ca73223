"""The Bayesian network, as a kind of model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcl.core.states import States, StateValues, Variable
from mcl.engines.networks.network import Network
from mcl.errors import MclError
from mcl.kinds.network.bind import NetworkBinder
from mcl.kinds.network.build import (
    DeclaredNode,
    Nodes,
    NodesBinding,
    declare_node,
    declare_nodes,
    loose_family,
    loose_nodes,
    node_names,
    obtain_network,
)
from mcl.kinds.network.queries import NETWORK_QUERIES
from mcl.kinds.network.vocabulary import NETWORK_ORIGINS, NETWORK_STATEMENTS
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.scope import Env, ModelBinding
from mcl.language.environment.symbols import Symbols
from mcl.language.queries.specs import ModelKind, Part
from mcl.language.vocabulary import Operand
from mcl.syntax import tree

if TYPE_CHECKING:
    from mcl.display.views import ModelView


class NetworkKind(ModelKind[Network]):
    name = Network.kind
    queries = NETWORK_QUERIES
    statements = NETWORK_STATEMENTS
    origins = NETWORK_ORIGINS
    binder = NetworkBinder

    def declare(self, syntax: tree.ModelDeclaration, env: Env, outer: Env) -> ModelBinding[Network]:
        if isinstance(syntax, tree.Node):
            return NodesBinding(syntax, loose_nodes(syntax, outer.scope).adding(declare_node(syntax, env)), env)
        assert isinstance(syntax, tree.Network)
        if syntax.origin:
            return ModelBinding(syntax.binds, self.name, partial(obtain_network, syntax.origin), env, syntax)
        return NodesBinding(syntax, declare_nodes(syntax, env), env)

    def parts(self, syntax: tree.ModelDeclaration, env: Env) -> Iterator[Part]:
        if isinstance(syntax, tree.Network) and syntax.origin:
            takes = Operand.MODEL if syntax.origin.verb == "matrix" else Operand.FILE
            yield Part(syntax.origin, takes, options=self.origins[syntax.origin.verb])
            return
        assert isinstance(syntax, tree.Network | tree.Node)
        nodes: Mapping[str, DeclaredNode] = {}
        with suppress(MclError, UnansweredError):
            nodes = loose_family(syntax, env) if isinstance(syntax, tree.Node) else declare_nodes(syntax, env)
        for node in [syntax] if isinstance(syntax, tree.Node) else syntax.nodes:
            symbols = _rule_symbols(node, nodes, env)
            yield from (Part(parent, Operand.NODES) for parent in node.parents)
            if node.block.states:
                yield Part(node.block.states, Operand.RULE, symbols)
            yield from (Part(rule, Operand.RULE, symbols) for rule in node.block.rules)

    def symbols(self, binding: ModelBinding[Network], env: Env) -> Symbols:
        if isinstance(binding, NodesBinding):
            return Symbols(binding.name, nodes=_DeclaredStates(binding.nodes, env))
        network = binding.as_declared(env)
        return Symbols(binding.name, nodes=network.remember("states", lambda: {n.name: n.states for n in network}))

    def view(self, model: Network) -> "ModelView":
        from mcl.kinds.network.views import MarkovView, NetworkView

        return MarkovView(model) if model.factors else NetworkView(model)

    def writer(self, path: Path) -> Callable[[Network, str], None]:
        from mcl.formats.saving import network_writer

        return network_writer(path)


class _DeclaredStates(Mapping[str, Sequence[str] | None]):
    """Each node's states, worked out when they are read, so that the network need not be assembled."""

    def __init__(self, nodes: Nodes, env: Env) -> None:
        self._nodes, self._env = nodes, env

    def __getitem__(self, name: str) -> Sequence[str] | None:
        node = self._nodes[name]
        with suppress(MclError, UnansweredError):
            return States([Variable(None, node.states.as_declared(self._env))])
        return None

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


def _rule_symbols(node: tree.Node, nodes: Mapping[str, DeclaredNode], env: Env) -> Symbols:
    """They are open if the states of the node or of a parent are not known yet."""

    def states_of(member: tree.Name) -> StateValues:
        with suppress(MclError, UnansweredError):
            return nodes[member.text].states.value(env) if member.text in nodes else ()
        return ()

    own, *parents = family = list(map(states_of, (node.name, *node.parents)))
    return Symbols(node.name.text, node_names(node, own, parents), is_open=not all(map(len, family)))


KIND = NetworkKind()
