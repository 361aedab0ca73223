"""The oracles on many more models, under the thresholds as they are and through the general method too."""

import pytest

from tests.chains import solving, step_reference
from tests.oracles import computed_networks, sampled_networks, solved_chains, stepped_chains
from tests.oracles.forcing import ANNEALED, FRONTS, IN_PARTS, ORDERED, STEPPING, TILED, forced


@pytest.mark.parametrize("way", ["band", "fronts", "each target alone", "exact"])
@pytest.mark.parametrize("kind", solving.KINDS)
def test_solved_chains(kind, way):
    with forced(**{"fronts": FRONTS, "each target alone": {"MATRICES_HELD": 1e99}}.get(way, {})):
        for seed in range(6):
            solved_chains.check_every_query(solving.random_case(kind, seed), way == "exact", seed)


@pytest.mark.parametrize("setting", [STEPPING, {"SQUARING_PRICE": 0}], ids=["stepping", "squaring"])
@pytest.mark.parametrize("kind", step_reference.KINDS)
def test_stepped_chains(kind, setting):
    with forced(**setting):
        for seed in range(6):
            stepped_chains.check_every_query(kind, seed)


@pytest.mark.parametrize("setting", [{}, TILED, IN_PARTS], ids=["plain", "tiled", "in parts"])
@pytest.mark.parametrize("numbers", ["doubles", "wide", "exact"])
def test_computed_networks(numbers, setting):
    with forced(**setting):
        for seed in range(1000, 1060 if setting else 1150):
            computed_networks.check_every_query(seed, numbers == "exact", numbers == "wide")


@pytest.mark.parametrize("sampling", sampled_networks.WAYS, ids=lambda sampling: str(sampling.seed))
def test_sampled_networks(sampling):
    with forced():
        for case in sampled_networks.CASES:
            sampled_networks.check_every_query(*case, sampling._replace(n=1000))


@pytest.mark.parametrize("first_room", [0, 4])
def test_networks_with_many_loops(first_room):
    with forced(FIRST_ROOM=first_room):
        for seed in range(8):
            computed_networks.check_loops(seed)
            sampled_networks.check_loops(seed)


@pytest.mark.parametrize("setting", [{}, TILED, {"WORK_PER_SLICE": 0}], ids=["plain", "tiled", "cheap slices"])
def test_networks_in_little_memory(setting):
    with forced(**setting):
        for seed in range(4):
            computed_networks.check_fitted(seed)


def test_annealed_orders():
    with forced(**ANNEALED):
        computed_networks.check_fitted(0)
        for seed in range(60):
            computed_networks.check_every_query(seed, exact=False)


@pytest.mark.parametrize("seed", range(2))
def test_restarts(seed):
    with forced():
        sampled_networks.check_restarts(seed)


def test_a_slice_of_an_elimination_ends_with_its_run():
    """The work of a front is a number of thirds, so a multiple of the slice can round to just past the last."""
    setting = {**ORDERED, "TREE_LIKE": 99, "DEGREE_SLICE": 9, "DEGREE_EFFORT": 0, "DEGREE_LEAST_EFFORT": 20}
    with forced(**setting, PANEL=1, HUB_DEGREE=99, ELIMINATION_THREADS=0, SUBTREES=9, ELIMINATION_SLICE=9):
        solved_chains.check_solved(0)
