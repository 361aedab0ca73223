"""For every threshold: a low and a high value, the oracle that it bears on, and what must be set for it to matter."""

import math
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import NamedTuple

from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from tests.oracles.computed_networks import check_fitted, check_networks
from tests.oracles.estimated_rules import check_estimates
from tests.oracles.iterated_chains import check_iterated, check_traps
from tests.oracles.network_expressions import check_expressions
from tests.oracles.other_queries import check_mixing, check_paths, check_spectra
from tests.oracles.sampled_networks import check_audits, check_sampled_networks
from tests.oracles.scripts_and_files import check_building, check_files
from tests.oracles.solved_chains import check_cancelling, check_solved, check_systems
from tests.oracles.stepped_chains import check_stepped

HUGE = 10**15


class Forcing(NamedTuple):
    oracle: Callable[[int], None]
    setting: dict[str, float]
    low: float
    high: float


def group(oracle, setting, **ranges):
    return {name: Forcing(oracle, setting, *ends) for name, ends in ranges.items()}


STEPPING = {"SQUARING_PRICE": math.inf, "SHORTEST_RUN": 3, "LONGEST_PIECE": 8}
FRONTS = {"WIDEST_BAND": -1}
ORDERED = {**FRONTS, "SMALL_COMPONENT": 1, "NARROW_COMPONENT": 0, "DENSE_COMPONENT": 0}
DISSECTED = {**ORDERED, "TREE_LIKE": 0, "DISSECTION_LEAF": 2, "WORTH_MEASURING": 4}
BY_DEGREE = {**ORDERED, "TREE_LIKE": 99}
LARGE = {**FRONTS, "LARGE_FRONT": 0, "LARGE_WIDE_FRONT": 0, "PANEL": 3, "ELIMINATION_THREADS": 0}
SHARED = {**DISSECTED, "ELIMINATION_THREADS": 0, "SUBTREES": 3}
TANGLED = {**FRONTS, "SMALL_LEVEL": 0, "LEVEL_CUBE_PER_TRANSITION": 0, "TREE_LIKE": 0, "HUB_DEGREE": 99}
PATIENT = {"SWEEP_PATIENCE": 50, "MULTILEVEL_PATIENCE": 60}
COARSENED = {**PATIENT, "SWEEP_PATIENCE": 0, "COARSEST": 0, "VISIT_WORK": 0}
LEAKY = {**FRONTS, "MANY_TRANSITIONS": 0, "STRONG_LEAK": 0}
COSTLY = {**ORDERED, "CHEAP_ELIMINATION": -1, "CHEAP_PER_TRANSITION": -1}
ESTIMATED = {"WORTH_ESTIMATING": 0}
IN_DOUBLES = {"SMALL_SPECTRUM": 0, "FEW_EIGENVALUES": 0}
GUESSED = {"WORTH_GUESSING": 0, "STRETCH": 5}
THIN = {"THIN_LEVELS": 12, "STATES_PER_LEVEL": 50}
TILED = {"TILE": 4, "LARGEST_TILE": 6, "WORTH_VECTORS": 2, "GRAIN": 12, "EXACT_GRAIN": 12}
SEARCHED = {"CELLS_PER_STEP": 0.004}
IN_PARTS = {"WORK_PER_TREE": 0, "WORK_PER_NODE": 0}
ANNEALED = {"WORTH_ANNEALING": 0, "CELLS_PER_MOVE": HUGE}
THINNED = {"FREE_CELLS": 1, "MOST_CELLS": 60}
BRIEF_CHECKS = {"FREE_CELLS": 1, "MOST_CELLS": 80, "FREE_CHECKING": 0, "MOST_CHECKING": 1e5}
check_exactly = partial(check_solved, exact=True)

FORCINGS = {
    **group(check_stepped, {}, WORTH_COMPILING=(0, HUGE)),
    **group(check_networks, {"WORTH_COMPILING": 0}, WORTH_LOADING=(0, HUGE)),
    **group(check_solved, {}, WORTH_WATCHING=(0, HUGE)),
    **group(check_mixing, {"RETRY_STATES": 0}, EXACT_MIXING_STATES=(0, HUGE), EXACT_MIXING_STEPS=(0, HUGE)),
    **group(check_spectra, {}, WORTH_A_PROCESS=(0, HUGE), SMALL_SPECTRUM=(0, HUGE)),
    **group(
        check_spectra, IN_DOUBLES, EXACT_SPECTRUM=(0, HUGE), FEW_EIGENVALUES=(0, HUGE), DENSE_EIGENVALUES=(0, HUGE)
    ),
    **group(check_building, {}, LONG_INTEGER_BITS=(0, HUGE), WORD_BITS=(2, 62), LONG_SORT=(0, HUGE)),
    **group(check_building, {}, FEW_DESCENTS=(0, HUGE), FEW_SITUATIONS=(0, HUGE), SEARCH_THREADS=(0, HUGE)),
    **group(check_estimates, ESTIMATED, WORTH_ESTIMATING=(0, HUGE), BOUNDED_CHUNK=(7, HUGE)),
    **group(check_building, THIN, THIN_LEVEL=(2, HUGE), THIN_LEVELS=(2, HUGE), STATES_PER_LEVEL=(0, 10**3)),
    **group(check_building, THIN, MOST_GUESSES=(1, HUGE)),
    **group(check_stepped, {}, SQUARING_PRICE=(0, math.inf), QUICK_SQUARING=(0, HUGE)),
    **group(check_stepped, {"SQUARING_PRICE": 0}, SQUARING_BATCH=(1, HUGE), WIDE_PRODUCT_SLICE=(1, HUGE)),
    **group(check_stepped, STEPPING, SHORTEST_RUN=(1, HUGE), LONGEST_PIECE=(1, HUGE), STEP_THREADS=(0, HUGE)),
    **group(check_stepped, STEPPING, DENSE_READER=(0, 1)),
    **group(check_solved, {}, WIDEST_BAND=(-1, 99), MATRICES_HELD=(0, HUGE)),
    **group(check_solved, {}, KEPT_SYSTEMS=(0, HUGE), KEPT_FILL=(0, HUGE)),
    **group(check_solved, FRONTS, PANEL=(1, 999), SMALL_COMPONENT=(1, HUGE)),
    **group(check_solved, ORDERED, DENSE_COMPONENT=(0, 99), TREE_LIKE=(0, 99)),
    **group(check_solved, {**ORDERED, "HUB_DEGREE": 1}, NARROW_COMPONENT=(0, 99)),
    **group(check_solved, DISSECTED, HUB_DEGREE=(1, 99), DISSECTION_LEAF=(1, 99), WORTH_MEASURING=(0, 99)),
    **group(check_solved, DISSECTED, DEEPEST_CUT=(0, 99), DISSECTION_SLICE=(1, HUGE)),
    **group(check_solved, {**BY_DEGREE, "HUB_DEGREE": 1}, DEGREE_SLICE=(1, HUGE)),
    **group(check_solved, {**BY_DEGREE, "DEGREE_SLICE": 9, "DEGREE_LEAST_EFFORT": 0}, DEGREE_EFFORT=(0, 99)),
    **group(check_solved, {**BY_DEGREE, "DEGREE_SLICE": 9, "DEGREE_EFFORT": 0}, DEGREE_LEAST_EFFORT=(20, HUGE)),
    **group(check_solved, LARGE, LARGE_FRONT=(0, HUGE), LARGE_WIDE_FRONT=(0, HUGE), WORTH_HALVING=(0, HUGE)),
    **group(check_solved, {**LARGE, **DISSECTED}, BORDER_ROWS=(1, HUGE)),
    **group(check_solved, SHARED, ELIMINATION_THREADS=(0, HUGE), SUBTREES=(1, 9), ELIMINATION_SLICE=(9, HUGE)),
    **group(check_exactly, {}, CHEAP_EXACT_STATE=(0, HUGE)),
    **group(check_exactly, {"CHEAP_EXACT_STATE": 0}, SOLVES_BEFORE_INVERTING=(0, HUGE)),
    **group(check_systems, COSTLY, CHEAP_ELIMINATION=(-1, HUGE), CHEAP_PER_TRANSITION=(2, HUGE)),
    **group(check_systems, LEAKY, MANY_TRANSITIONS=(0, HUGE), STRONG_LEAK=(0, 1)),
    **group(check_systems, {**TANGLED, "TREE_LIKE": 3.5}, SMALL_LEVEL=(0, HUGE), LEVEL_CUBE_PER_TRANSITION=(0, HUGE)),
    **group(check_systems, {**TANGLED, **COARSENED}, MULTILEVEL_PATIENCE=(0, 99)),
    **group(check_iterated, PATIENT, SWEEP_PATIENCE=(0, 99), ITERATION_THREADS=(0, HUGE)),
    **group(check_iterated, COARSENED, COARSEST=(0, HUGE), VISIT_WORK=(0, HUGE)),
    **group(check_traps, PATIENT, FEW_ANCHORS=(0, HUGE)),
    **group(check_cancelling, {}, RETRY_STATES=(0, HUGE), RETRY_TRANSITIONS=(0, HUGE)),
    **group(check_paths, GUESSED, GUIDE_CELLS=(0, 2**20), WORTH_GUESSING=(0, HUGE), STRETCH=(1, 999)),
    **group(check_paths, {}, LEG=(1, 2**20), BLOCK_STEPS=(1, HUGE)),
    **group(check_networks, {}, CELLS_PER_STEP=(0.004, HUGE), MOST_NEIGHBOURS=(64, 99), REMEMBERED_NODES=(0, HUGE)),
    **group(check_networks, SEARCHED, HOPELESS_CELLS=(0, HUGE), FIRST_ROOM=(0, 99)),
    **group(check_networks, TILED, WINDOW=(2, 99), WORTH_REUSING=(0, HUGE), TILE=(1, 99), LARGEST_TILE=(3, 999)),
    **group(check_networks, TILED, WORTH_VECTORS=(2, HUGE), GRAIN=(1, HUGE), EXACT_GRAIN=(1, HUGE)),
    **group(check_networks, TILED, PIECES_AT_ONCE=(1, HUGE)),
    **group(check_networks, IN_PARTS, WORK_PER_TREE=(0, HUGE), WORK_PER_NODE=(0, HUGE)),
    **group(check_networks, ANNEALED, WORTH_ANNEALING=(0, HUGE), CELLS_PER_MOVE=(0.2, HUGE)),
    **group(check_expressions, {}, SMALL_TABLE=(1, 999)),
    **group(check_fitted, {}, WORK_PER_SLICE=(0, 1e7), SLICE_BLOCK=(1, HUGE)),
    **group(check_audits, BRIEF_CHECKS, FREE_CHECKING=(0, 2e5), MOST_CHECKING=(0, 3e5), FIRST_BOUND_CELLS=(1, HUGE)),
    **group(check_sampled_networks, {}, FREE_CELLS=(1, HUGE), LEAST_ROOM=(1, HUGE), COMMON_EVENT=(1e-9, 2)),
    **group(check_sampled_networks, THINNED, MOST_CELLS=(1, HUGE), MERGED_CELLS=(0, HUGE), SAFE_RANGE=(0, HUGE)),
    **group(check_sampled_networks, {}, STRATA_POOL=(64, 2**16), BLOCK_WORK=(500, HUGE)),
    **group(check_files, {}, READ_PIECE=(7, 2**26), READ_CHUNK=(7, HUGE), WRITE_CHUNK=(1, HUGE)),
    **group(check_files, {}, ALWAYS_A_MATRIX=(0, HUGE), MOST_EXACT_NUMBERS=(0, HUGE)),
}


@contextmanager
def forced(**values):
    """Run with these thresholds, on three threads. Gives the set of the thresholds that are read meanwhile.

    Kernels are interpreted unless WORTH_COMPILING is given, since compiled ones keep the values that they first saw.
    """
    values, read = {"WORTH_COMPILING": math.inf, **values}, set()

    class Forced(ModuleType):
        def __getattribute__(self, name):
            read.add(name)
            return values[name] if name in values else super().__getattribute__(name)

    thresholds.__class__ = Forced
    try:
        with using(Context(threads=3)):
            yield read
    finally:
        thresholds.__class__ = ModuleType
