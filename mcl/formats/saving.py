"""Models to files. What is written reads back as the same model, or the write is refused."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from mcl.engines.chains.chain import Chain
from mcl.engines.networks.network import Network
from mcl.errors import MclError, listing
from mcl.formats import dot, script
from mcl.formats.chains import delimited, matrix_market
from mcl.formats.files import extension, write_together, write_whole
from mcl.formats.networks import bif, hugin, uai, xmlbif
from mcl.formats.prism import explicit
from mcl.runtime.context import note

_CHAIN_WRITERS: dict[str, Callable[[Chain, str], Iterator[str]]] = {
    ".mcl": script.write_chain,
    ".csv": delimited.write_chain,
    ".tsv": partial(delimited.write_chain, separator="\t"),
    ".mtx": matrix_market.write_chain,
    ".tra": explicit.write_chain,
    ".dot": dot.write_chain,
    ".gv": dot.write_chain,
}
_NETWORK_WRITERS: dict[str, Callable[[Network, str], Iterator[str]]] = {
    ".mcl": script.write_network,
    ".bif": bif.write_network,
    ".bifxml": xmlbif.write_network,  # first of the three, as the only one that pyAgrum opens
    ".xmlbif": xmlbif.write_network,
    ".xml": xmlbif.write_network,
    ".net": hugin.write_network,
    ".uai": uai.write_network,
    ".dot": dot.write_network,
    ".gv": dot.write_network,
}
_DIAGRAMS = (".dot", ".gv")
_MOST_EXPANDED = 10_000_000  # numbers in the table of one noisy node, which take some 200 MB as text


def chain_writer(path: Path) -> Callable[[Chain, str], None]:
    """The function that saves a chain and its name to this file."""
    _require_format(path, "chain", _CHAIN_WRITERS)
    return partial(_save_chain, path)


def network_writer(path: Path) -> Callable[[Network, str], None]:
    """The function that saves a network and its name to this file."""
    _require_format(path, "network", _NETWORK_WRITERS)
    return partial(_save_network, path)


def _require_format(path: Path, noun: str, known: Collection[str]) -> None:
    if extension(path) not in known:
        raise MclError(f"a {noun} cannot be saved as {path.name}", f"end the name in {listing(known, last='or')}")


def _save_network(path: Path, network: Network, name: str) -> None:
    suffix = extension(path)
    if network.factors and suffix not in (".uai", *_DIAGRAMS):
        raise MclError(f"{name} is a Markov network, whose factors {path.name} cannot hold", "end the name in .uai")
    expanded = [node for node in network if node.is_noisy and suffix not in (".mcl", *_DIAGRAMS)]
    for node in expanded:
        if math.prod(node.shape) > _MOST_EXPANDED:
            message = f"{path.name} holds only tables, and that of the noisy node {node.name} is too large to write"
            raise MclError(f"{message}: over {_MOST_EXPANDED:,} numbers", "end the name in .mcl, which keeps it noisy")
    write_whole(path, _NETWORK_WRITERS[suffix](network, name))
    if expanded:
        which = "is a whole table" if len(expanded) == 1 else "are whole tables"
        note(f"in {path.name}, {listing(node.name for node in expanded)} {which}; only .mcl keeps a node noisy")


def _save_chain(path: Path, model: Chain, name: str) -> None:
    suffix = extension(path)
    text = _CHAIN_WRITERS[suffix](model, name)
    write_together(explicit.with_companions(model, path, text) if suffix == ".tra" else {path: text})
    if suffix not in _DIAGRAMS and (left := _left_behind(model, suffix)):
        note(f"{path.name} holds the states and transitions of {name}, but not its {listing(left, last='or')}")


def _left_behind(chain: Chain, suffix: str) -> list[str]:
    has_variables = any(variable.name for variable in chain.states.variables)
    if suffix == ".mcl":
        return ["variables"] * (has_variables and not script.keeps_variables(chain.states))
    has_start = chain.start is not None
    if suffix == ".tra" and chain.start and (kept := explicit.start_of(explicit.labels_of(chain))):
        has_start = kept.states.tolist() != chain.start.states.tolist()
    parts = {
        "variables": has_variables,
        "labels": chain.labels and suffix != ".tra",
        "rewards": chain.rewards,
        "start": has_start,
    }
    return [part for part, is_left in parts.items() if is_left]
