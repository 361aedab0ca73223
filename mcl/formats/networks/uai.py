"""The formats of the UAI inference competitions: BAYES, MARKOV and evidence. Nodes and states count from 0."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from mcl.data.faults import Fault, excerpt
from mcl.engines.networks.network import Network
from mcl.errors import MclError, counted
from mcl.formats.networks import agrum
from mcl.formats.networks.blueprint import Blueprint
from mcl.formats.networks.factors import FactorBlueprint
from mcl.formats.networks.row_text import row_texts
from mcl.runtime.context import limits

_MOST_UNWEIGHTED_STATES = 100_000  # of nodes that are in no factor, and so take no room in the file


class _Words:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#.*", "", text)
        self.words = self.text.split()
        self.at = 0

    def line_of(self, at: int) -> int:
        last = max(min(at, len(self.words) - 1), 0)
        word = next(islice(re.finditer(r"\S+", self.text), last, None), None)
        return self.text.count("\n", 0, word.start() if word else 0) + 1

    def take(self, count: int, what: str) -> list[str]:
        if self.at + count > len(self.words):
            raise Fault(f"the file ends before {what}", "is it cut short?", self.line_of(len(self.words)))
        self.at += count
        return self.words[self.at - count : self.at]

    def integer(self, what: str) -> int:
        (word,) = self.take(1, what)
        if not word.isdecimal() or len(word) > 18:
            raise Fault(f"expected {what}, but found {excerpt(word)}", line=self.line_of(self.at - 1))
        return int(word)

    def require_end(self, after: str) -> None:
        if self.at < len(self.words):
            raise Fault(f"{excerpt(self.words[self.at])} follows {after}", line=self.line_of(self.at))


def read(text: str) -> Blueprint:
    words = _Words(text)
    (kind,) = words.take(1, "the word BAYES or MARKOV")
    if kind.upper() not in ("BAYES", "MARKOV"):
        raise Fault(f"expected the word BAYES or MARKOV, but found {excerpt(kind)}", line=words.line_of(0))
    blueprint = _bayes(words, text) if kind.upper() == "BAYES" else _markov(words, text)
    words.require_end("the last table")
    return blueprint


def _declare_nodes(words: _Words, blueprint: Blueprint, most_states: int) -> None:
    states = 0
    for node in range(words.integer("the number of nodes")):
        size = words.integer(f"the number of states of node {node}")
        limits().check("states", size, f"node {node}")
        if (states := states + size) > most_states:
            raise blueprint.fault(words.at - 1, f"the file is too short for node {node} to have {size:,} states")
        blueprint.declare(str(node), list(map(str, range(size))), words.at - 1)


def _scope(words: _Words) -> list[str]:
    return [str(words.integer("a node's number")) for _ in range(words.integer("the size of a scope"))]


def _table(words: _Words, what: str) -> list[str]:
    return words.take(words.integer(f"the size of {what}"), f"the end of {what}")


def _bayes(words: _Words, text: str) -> Blueprint:
    blueprint = Blueprint(text, words.line_of)
    _declare_nodes(words, blueprint, len(words.words))
    scopes = [_scope(words) for _ in range(words.integer("the number of tables"))]
    # In a network, at most one end of the scopes can name every node once, unless both name the same nodes.
    firsts, lasts = ({node for scope in scopes for node in scope[end]} for end in (slice(1), slice(-1, None)))
    child_first = len(lasts) < len(firsts) == len(scopes)
    if not child_first and any(len(scope) > 2 for scope in scopes) and agrum.wrote_bayes(text):
        scopes, blueprint.remark = [scope[-2::-1] + scope[-1:] for scope in scopes], agrum.REMARK
    for scope in scopes:
        family = blueprint.family(scope if child_first else scope[-1:] + scope[:-1], words.at)
        values = blueprint.numbers(_table(words, f"the table of node {family.child}"), family)
        blueprint.define(family, values, child_slowest=child_first)
    if child_first and blueprint.fits_child_fastest():
        raise Fault(
            "each scope lists the child first, yet the rows total 1 as if it came last, so the order is in doubt",
            "list each scope from the node that changes slowest to the fastest, with the child last",
        )
    return blueprint


def _markov(words: _Words, text: str) -> Blueprint:
    blueprint = FactorBlueprint(text, words.line_of)
    _declare_nodes(words, blueprint, len(words.words) + _MOST_UNWEIGHTED_STATES)
    listed = [(words.at, _scope(words)) for _ in range(words.integer("the number of factors"))]
    scopes = [scope for _, scope in listed]
    if orders := agrum.factor_orders(text, scopes):
        scopes, blueprint.remark = orders, agrum.REMARK
    for number, ((at, _), scope) in enumerate(zip(listed, scopes, strict=True)):
        name = f"factor {number}"
        shape = blueprint.shape(name, scope, at)
        weights = _table(words, name)
        blueprint.add(name, scope, shape, weights, words.at - len(weights))
    return blueprint


def read_evidence(text: str) -> list[tuple[str, str]]:
    words = _Words(text)
    # A count and its pairs are an odd number of words, so an even number begins with the count of cases.
    if len(words.words) % 2 == 0 and words.words[:1] == ["1"]:
        words.at = 1
    count = words.integer("the number of findings")
    if (left := len(words.words) - words.at) != 2 * count:
        message = f"the count of {counted(count, 'finding')} is followed by {counted(left, 'number')}, not {2 * count}"
        raise Fault(message, "a file holds one case: a count, then a node and a state for each finding", 1)
    findings = [(str(words.integer("a node's number")), str(words.integer("a state's number"))) for _ in range(count)]
    if len(dict(findings)) < count:
        raise Fault("a node is observed twice, so this may be several cases", "a file holds one case", 1)
    return findings


def write_network(network: Network, name: str) -> Iterator[str]:
    for index, node in enumerate(network):
        if node.name != str(index) or node.states != tuple(map(str, range(len(node.states)))):
            message = f"a .uai file cannot hold the names of {excerpt(node.name)} and its states"
            raise MclError(message, "it numbers nodes and states 0, 1, … in order; .mcl and .bifxml hold names")
    # In a product of factors, a constant table makes no difference.
    tables = [(node, (*node.parents, node.name)) for node in network if not network.factors or np.ptp(node.table)]
    tables += [(factor, factor.parents) for factor in network.factors]
    yield f"{'MARKOV' if network.factors else 'BAYES'}\n{len(network)}\n"
    yield f"{' '.join(map(str, network.sizes.tolist()))}\n{len(tables)}\n"
    yield from (" ".join([str(len(scope)), *scope]) + "\n" for _, scope in tables)
    for node, _ in tables:
        yield f"\n{node.table.size}\n"
        yield from (f"{numbers}\n" for numbers in row_texts(node, " "))
