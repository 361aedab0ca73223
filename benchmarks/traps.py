"""Tries to fool the sampler, on networks that it is forced to sample by a small limit on cells.

    python -m benchmarks.traps [--runs 300] [--seed 0] [--way WAY] [--networks FOLDER] [FAMILY ...]

Each run asks for every posterior of a new network. The truth comes from the junction tree, under the usual limits.
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from mcl.engines.networks import inference
from mcl.engines.networks.sampling import queries
from mcl.engines.networks.sampling.planning import ProposalPlanner
from mcl.engines.networks.sampling.scouts import Scouting
from mcl.errors import MclError
from mcl.formats.networks.loading import load_network
from mcl.numerics.answer import Sampling
from mcl.numerics.wide import as_floats
from mcl.runtime.context import Context, using
from mcl.runtime.limits import Limits
from tests.networks.sampling.traps import ORDINARY, TRAPS, as_drawn

PUBLIC = ["alarm", "hepar2", "win95pts", "water", "andes", "pigs", "munin1", "link"]


def public_network(networks, rng):
    """One of the repository's networks, with its leaves observed."""
    network = networks[rng.integers(len(networks))]
    return network, as_drawn(rng, network, sorted(set(range(len(network))).difference(*network.parents)))


def one_run(family, rng, way):
    """The outcome, and for an answer that is not marked, each sampled entry's distance in standard errors."""
    network, evidence = family(rng)
    truth = as_floats(inference.posteriors(network, evidence))
    # The limit lies between a few times the tables' own size, and a third of what an exact proposal would need.
    target = ProposalPlanner(network.decomposed, evidence, None, plain=False).target
    least, exact = 8 * target.cells, (target.messages * target.sizes[target.order]).sum()
    cells = least * max(min(exact / least, 100), 1) ** rng.random()
    sampling = Sampling("antithetic", int(rng.integers(2**32)), int(rng.choice([10_000, 100_000])))._replace(**way)
    try:
        with using(Context(Limits(cells=int(cells) if not way else Limits().cells))):
            answer = queries.posteriors(network, evidence, sampling)
    except MclError:
        return "refused", []
    stderr, run = answer.accuracy.stderr, answer.accuracy.run
    if run.doubt:
        return "marked", []
    misses = np.maximum(np.abs(answer.numbers - truth) - 1e-12, 0)
    assert not misses[stderr == 0].any()
    return run.check or "exact", misses[stderr > 0] / stderr[stderr > 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--runs", type=int, default=300, help="of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--way", choices=["default", "plain", "weighting", "restarts"], default="default")
    parser.add_argument("--networks", type=Path, help="the folder of bnlearn's NAME.bif.gz")
    given = parser.parse_args()
    way = {"plain": {"plain": True, "leaves": 16}, "weighting": {"method": "weighting"}}.get(given.way, {})
    if given.way == "restarts":  # as if no bound were of any use
        Scouting.resolution, Scouting.missed = lambda *_: 1e9, lambda *_: 0.0
    families = {family.__name__: family for family in TRAPS + ORDINARY}
    if given.networks:
        families["public"] = partial(public_network, [load_network(given.networks / f"{n}.bif.gz") for n in PUBLIC])
    print("| Family | Exact | Bound | Restarts | Marked or refused | Intervals that hold | Worst miss, in errors |")
    print("|---|---|---|---|---|---|---|")
    for name in given.families or families:
        runs = [one_run(families[name], np.random.default_rng([given.seed, run]), way) for run in range(given.runs)]
        outcomes, trusted = Counter(outcome for outcome, _ in runs), [misses for _, misses in runs if len(misses)]
        cover = np.mean([np.mean(misses <= 1.96) for misses in trusted]) if trusted else np.nan
        worst = max((misses.max() for misses in trusted), default=np.nan)
        counts = outcomes["exact"], outcomes["bound"], outcomes["restarts"], outcomes["marked"] + outcomes["refused"]
        print(f"| {name} |", *(f"{count} |" for count in counts), f"{cover:.1%} | {worst:.1f} |", flush=True)


if __name__ == "__main__":
    main()
