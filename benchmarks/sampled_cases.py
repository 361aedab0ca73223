"""The questions on which the sampler is measured: every posterior of a public network, with its leaves observed."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcl.engines.networks import inference
from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.sampling import queries
from mcl.errors import MclError
from mcl.formats.networks.loading import load_network
from mcl.numerics.answer import Answer, Sampling
from mcl.numerics.arrays import Floats


class Case(NamedTuple):
    name: str
    network: Network
    evidence: list[Finding]
    truth: Floats

    def sampled(self, sampling: Sampling) -> Answer | None:
        """None if every draw dies."""
        try:
            return queries.posteriors(self.network, self.evidence, sampling)
        except MclError as error:
            if "no configuration" not in error.message:
                raise
            return None

    def hellinger(self, numbers: Floats) -> float:
        """The mean distance from the truth, over the nodes that are not observed."""
        squares = np.add.reduceat((np.sqrt(numbers) - np.sqrt(self.truth)) ** 2, self.network.offsets[:-1])
        return float(np.delete(np.sqrt(squares / 2), [finding.node for finding in self.evidence]).mean())


def parser_for(description: str | None, networks: list[str], seeds: int, n: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds NAME.bif.gz for each network, as bnlearn publishes them")
    parser.add_argument("--networks", nargs="+", default=networks)
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--n", type=int, default=n, help="draws in a run")
    return parser


def load_case(folder: Path, name: str) -> Case:
    """The findings are the leaves of one case drawn from the network itself."""
    network = load_network(folder / f"{name}.bif.gz")
    states = queries.cases(network, [], 1, seed=0)[0]
    leaves = sorted(set(range(len(network))).difference(*network.parents))
    evidence = [Finding(leaf, np.eye(network.sizes[leaf])[states[leaf]], network.nodes[leaf].name) for leaf in leaves]
    return Case(name, network, evidence, np.asarray(inference.posteriors(network, evidence)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))
