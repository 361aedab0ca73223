"""Running a program on a batch of draws: the uniforms, the kernel's arrays and the weights."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mcl.engines.networks.sampling.draw_kernel import DRAW, STEP, run_steps
from mcl.engines.networks.sampling.program import Program
from mcl.numerics.arrays import Array, Floats, Ints
from mcl.numerics.estimates import NO_SCALE
from mcl.runtime import thresholds

Coupling = Literal["independent", "pairs", "stratified pairs"]


def largest_batch(program: Program) -> int:
    """Long enough to hide the cost of a call, and short enough for a step's arrays to stay in the nearest cache."""
    fitting = 1024 if program.cost > 100 else 4096
    return max(2, min(fitting, (1 << 22) // program.widest // 2 * 2))


class Batch:
    """Room for `count` draws, to be filled again and again. In pairs, draw i and draw i + count/2 are partners.

    `work` is that of the whole job, which decides whether the kernel is compiled.
    """

    def __init__(self, program: Program, count: int, coupling: Coupling, random: np.random.Generator, work: float):
        self.program, self.count, self.random = program, count, random
        self.fresh = count if coupling == "independent" else count // 2
        self.probed = min(self.fresh, max(16, count // 16))
        columns = len(program.columns) + 1
        self.states = np.zeros((columns, count), np.uint8 if program.widest <= 256 else np.uint32)
        self.weights = np.ones((program.whole + 1, count))
        self.scales = np.zeros(program.whole + 1)  # the true weights are exp(constant + scale) times `weights`
        self.totals, self.probes = np.zeros(len(program.groups)), np.zeros((len(program.groups), 2))
        self._starts, self._shifts = np.arange(columns) * self.fresh, np.zeros(columns)
        self._stratified = coupling == "stratified pairs"
        self._pool = self._strata() if self._stratified else np.empty(columns * self.fresh)

        self._run = run_steps.sized(work)
        self._flat: Any = np.ravel if self._run is not run_steps.function else lambda array: array.ravel().data
        scratch = np.empty(count, np.uint32), np.empty(count), np.empty(count * program.widest)
        fixed = program.lookups, program.axes, program.nodes, program.values, self._pool, self._starts, self._shifts
        filled = self.states, *scratch, self.weights, self.totals
        self._arguments = (*map(self._flat, fixed), self.fresh, *map(self._flat, filled), self.probed)

    def _strata(self) -> Floats:
        """Shuffled grids, each written twice, so that any window of one is the whole grid in some order."""
        grids = np.tile(np.arange(self.fresh) / self.fresh, (min(thresholds.STRATA_POOL // self.fresh + 1, 256), 1))
        return np.tile(self.random.permuted(grids, axis=1), 2)

    def draw(self) -> None:
        if self._stratified:
            # Each variable turns its grid by a uniform of its own, so every single draw is exactly from the proposal.
            grid, start = np.divmod(self.random.integers(self._pool.size // 2, size=len(self._starts)), self.fresh)
            self._starts[:] = 2 * self.fresh * grid + start
            self.random.random(out=self._shifts)
        else:
            self.random.random(out=self._pool)
        if components := self.program.components:
            logs = self.weights[1:]
            logs[:] = 0
            self._steps(self.program.weighing)
            if components > 1:
                logs[-1] = logs[:-1].sum(axis=0)
            self.scales[1:] = logs.max(axis=1, initial=NO_SCALE)
            np.exp(logs - self.scales[1:, None], out=logs)
        self.totals[:], self.probes[:] = 0, 0
        self._steps(self.program.tallying)

    def weigh(self, variables: Sequence[int], states: Array) -> Floats:
        """Each component's weight, in logarithms, had these been the draws. `states` has a row for each variable."""
        self.states[[self.program.columns[variable] for variable in variables]] = states
        steps, logs = self.program.weighing.copy(), self.weights[1 : 1 + self.program.components]
        steps[::STEP] &= ~DRAW
        logs[:] = 0
        self._steps(steps)
        return logs

    def _steps(self, steps: Ints) -> None:
        run: Any = self._run
        run(self._flat(steps), *self._arguments, self._flat(self.probes))

    def states_of(self, variable: int) -> Ints:
        """0 throughout for a variable with one possible state."""
        return np.asarray(self.states[self.program.columns.get(variable, 0)], dtype=np.int64)
