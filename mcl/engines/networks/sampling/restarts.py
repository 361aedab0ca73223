"""The check by restarts, for where no bound is tight: Gibbs samplers that know nothing of the proposal look for mass.

Half start at random and are cooled, which finds broad modes. The others are kicked, which finds narrow ones: the
variables of one table are held at states that the first half seldom reached, the rest adapt, and all are let go.
This is evidence, and no proof.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.sampling.batches import Batch
from mcl.engines.networks.sampling.log_factors import LogFactor
from mcl.engines.networks.sampling.program import Program
from mcl.numerics.arrays import Array, Bools, Floats, Ints
from mcl.runtime import thresholds
from mcl.runtime.blocks import run_blocks
from mcl.runtime.context import progress
from mcl.runtime.kernel import kernel
from mcl.runtime.stopwatch import STOPWATCH

_FIRST_STREAM = 1 << 59  # no run reaches it
_COOLING = np.append(np.geomspace(0.1, 1, 24), np.ones(16))  # the power of the tables, in each sweep
_HELD_SWEEPS, _FREE_SWEEPS = 4, 12  # after a kick
_ZERO_PENALTY = 12.0  # nats below a table's least positive entry, so that a chain can leave an impossible state
_NOISE = 1 << 14  # Gumbel variates, which the chains of a block share
_FAR = 4.0  # nats above the heaviest weight drawn, where a chain did not land by chance


class Restarts(NamedTuple):
    """Where the chains ended, one along each step of the last axis."""

    logs: Floats  # of the product of the tables
    weights: Floats  # of each component of the program that is checked, in logarithms
    cooled: int  # so many come first, and the kicked ones follow

    def missed(self, heaviest: Floats) -> float:
        """The share of the cooled chains that weigh more than the heaviest draw of a sample."""
        return float(np.mean(self._excess(heaviest)[: self.cooled] > 1e-6))

    def strayed(self, heaviest: Floats) -> bool:
        """Whether any chain is impossible, or far from all that a sample has drawn.

        However improbable its state, it may be held just outside a mode by a rigid table that no single move mends.
        """
        return bool(np.any(self._excess(heaviest) > _FAR))

    def _excess(self, heaviest: Floats) -> Floats:
        return np.where(self.logs > -np.inf, (self.weights - heaviest[:, None]).max(axis=0), np.inf)


class Landscape(NamedTuple):
    """Tables in flat arrays. Variable v has the rows `links[link_start[v]:link_start[v + 1]]`: a table and a stride."""

    variables: list[int]
    sizes: Ints
    link_start: Ints
    links: Ints
    table_start: Ints
    logs: Floats  # finite throughout
    is_zero: Bools

    @property
    def cost(self) -> float:
        """Of one cooled chain and one kicked, where drawing a variable counts 1."""
        sweeps = len(_COOLING) + _HELD_SWEEPS + _FREE_SWEEPS
        return float(sweeps * (self.sizes * (2 + np.diff(self.link_start))).sum() / 3)


def landscape_of(tables: Sequence[LogFactor]) -> Landscape:
    links: dict[int, list[tuple[int, int]]] = {}
    sizes, parts = {}, []
    for index, (scope, logs) in enumerate(tables):
        for axis, variable in enumerate(scope):
            links.setdefault(variable, []).append((index, math.prod(logs.shape[axis + 1 :])))
            sizes[variable] = logs.shape[axis]
        parts.append(np.maximum(logs, logs.min(where=logs > -np.inf, initial=np.inf) - _ZERO_PENALTY))
    return Landscape(
        list(links),
        np.array(list(sizes.values())),
        np.cumsum([0, *map(len, links.values())]),
        np.array([link for own in links.values() for link in own]),
        np.cumsum([0, *(part.size for part in parts[:-1])]),
        np.concatenate(parts, axis=None),
        np.concatenate([table.logs == -np.inf for table in tables], axis=None),
    )


def restarts(landscape: Landscape, checked: Program, chains: int, seed: int, deadline: float) -> Restarts:
    """So many chains of each kind, or as many as the time allows. The landscape has all that `checked` weighs."""
    block = int(np.clip(thresholds.BLOCK_WORK / landscape.cost, 32, 128))
    sizes, parallel = [block] * math.ceil(chains / block), chains * landscape.cost > thresholds.BLOCK_WORK
    logs, weights = [], []
    with closing(run_blocks(_restart, (landscape, checked), seed, sizes, _FIRST_STREAM, parallel=parallel)) as parts:
        for part in parts:
            logs.append(part.logs.reshape(2, -1))
            weights.append(part.weights.reshape(checked.components, 2, -1))
            progress("looking for what the sample may miss", len(logs) / len(sizes))
            if STOPWATCH.now() > deadline:
                break
    ends = np.concatenate(weights, axis=-1).reshape(checked.components, -1)
    return Restarts(np.concatenate(logs, axis=-1).ravel(), ends, block * len(logs))


def _restart(job: tuple[Landscape, Program], size: int, random: np.random.Generator) -> Restarts:
    land, checked = job
    count, run = len(land.sizes), _sweep.sized(10 * size * land.cost)
    noise, scores = random.gumbel(size=_NOISE + land.sizes.max()), np.empty(land.sizes.max())
    tables = land.sizes, land.link_start, land.links, land.logs
    holders = np.repeat(np.arange(count), np.diff(land.link_start))

    def settle(states: Ints, held: Bools, powers: Floats) -> Floats:
        places = np.tile(land.table_start, (size, 1))
        np.add.at(places.T, land.links[:, 0], states.T[holders] * land.links[:, 1:])
        for power in powers.tolist():
            order, starts = random.permutation(count), np.asarray(random.integers(_NOISE, size=states.shape))
            run(*tables, power, order, noise, starts, held, states, places, scores)
        return np.where(land.is_zero[places].any(axis=1), -np.inf, land.logs[places].sum(axis=1))

    free = np.zeros((size, count), np.bool_)
    cooled = random.integers(land.sizes, size=(size, count))
    cooled_logs = settle(cooled, free, _COOLING)

    # A table is picked in proportion to its variables, and each of those gets a state that was seldom visited.
    kicked, held = cooled.copy(), free.copy()
    for chain, table in enumerate(random.choice(land.links[:, 0], size).tolist()):
        for variable in holders[land.links[:, 0] == table].tolist():
            visits = np.bincount(cooled[:, variable], minlength=land.sizes[variable]) + 0.1
            kicked[chain, variable] = np.argmax(random.gumbel(size=len(visits)) - np.log(visits))
            held[chain, variable] = True
    settle(kicked, held, np.ones(_HELD_SWEEPS))
    kicked_logs = settle(kicked, free, np.ones(_FREE_SWEEPS))

    judge = Batch(checked, 2 * size, "independent", random, 2 * size * checked.cost)
    weights = judge.weigh(land.variables, np.concatenate([cooled, kicked]).T)
    return Restarts(np.append(cooled_logs, kicked_logs), weights, size)


@kernel
def _sweep(
    sizes: Ints, link_start: Ints, links: Ints, logs: Floats, power: float, order: Ints, noise: Floats, starts: Ints,
    held: Bools, states: Array, places: Ints, scores: Floats,
) -> None:  # fmt: skip
    """In each chain, draw every variable that is not held from its tables to a power, by the Gumbel-max trick.

    `places` has each chain's entry in each table.
    """
    for chain in range(len(states)):
        for variable in order:
            if held[chain, variable]:
                continue
            before = after = states[chain, variable]
            for state in range(sizes[variable]):
                total = 0.0
                for link in range(link_start[variable], link_start[variable + 1]):
                    total += logs[places[chain, links[link, 0]] + (state - before) * links[link, 1]]
                scores[state] = power * total + noise[starts[chain, variable] + state]
            for state in range(sizes[variable]):
                after = state if scores[state] > scores[after] else after
            if after != before:
                states[chain, variable] = after
                for link in range(link_start[variable], link_start[variable + 1]):
                    places[chain, links[link, 0]] += (after - before) * links[link, 1]
