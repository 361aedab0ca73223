"""Running a plan on every slice of a problem, on threads or a cluster, and putting the outcomes together."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.junction.plan import JunctionPlan
from mcl.engines.networks.junction.run import run_plan
from mcl.engines.networks.junction.slices import Slicer
from mcl.engines.networks.problem import Problem
from mcl.numerics.wide import Wide
from mcl.runtime import thresholds
from mcl.runtime.blocks import run_jobs
from mcl.runtime.context import current, progress, using
from mcl.runtime.threads import thread_count

_TASK = "propagating the evidence through each slice"


class _Part(NamedTuple):
    """What some slices give, in true numbers."""

    root: Wide
    weights: Wide  # of each node's possible states, if marginals are wanted
    chosen: dict[int, int] | None  # None: nothing is maximised

    def merged(self, other: "_Part") -> "_Part":
        if self.chosen is None:
            return _Part(self.root + other.root, self.weights + other.weights, None)
        return other if (other.root > self.root).all() else self


class _Work(NamedTuple):
    slicer: Slicer
    plan: JunctionPlan
    marginals: bool
    maximises: bool
    room: float
    threads: int | None  # for each slice


class SlicedRun:
    """The outcome of all slices, which is read as a TableStore's is. It is the same on any threads or workers."""

    exact = False

    def __init__(self, problem: Problem, plan: JunctionPlan, marginals: bool, maximises: bool, room: float) -> None:
        self.problem, self.plan = problem, plan
        slicer, context = Slicer(problem, plan.sliced), current()
        if isinstance(context.executor, ThreadPoolExecutor):  # Its threads share our memory, and so our limit.
            context = context._replace(executor=None)
        each = plan.work / slicer.count
        size = max(1, int(thresholds.SLICE_BLOCK // each))
        blocks = [range(first, min(first + size, slicer.count)) for first in range(0, slicer.count, size)]
        # Small slices run side by side. Large ones take turns, and each cuts its own steps into pieces for the threads.
        workers = min(thread_count(), int(room // plan.cells))
        together = workers == thread_count() and each <= thresholds.SLICE_BLOCK
        work = _Work(slicer, plan, marginals, maximises, room, 1 if together else context.threads)
        done = 0

        def report(task: str, share: float | None) -> None:
            if context.on_progress and not together:
                context.on_progress(_TASK, (done + (share or 0) * (size == 1)) / len(blocks))

        parallel = len(blocks) > 1 and (together or context.executor is not None)
        whole = None
        with closing(run_jobs((partial(_run_block, block) for block in blocks), work, parallel)) as parts:
            for done in range(len(blocks)):
                progress(_TASK, done / len(blocks))
                with using(context._replace(on_progress=report)):
                    part = next(parts)
                whole = whole.merged(part) if whole else part
        assert whole
        self._whole, self.chosen = whole, whole.chosen or {}

    def root(self) -> Wide:
        return self._whole.root

    def total(self) -> Wide:
        return self._whole.root[0]

    def is_zero(self) -> bool:
        return not self._whole.root.mantissa.any()

    def posteriors(self) -> Wide:
        return self._whole.weights / self.total()


def _run_block(block: range, work: _Work) -> _Part:
    with using(current()._replace(threads=work.threads)):
        whole = _run_slice(block[0], work)
        for index in block[1:]:
            whole = whole.merged(_run_slice(index, work))
    return whole


def _run_slice(index: int, work: _Work) -> _Part:
    slicer = work.slicer
    cells, states, sizes = (
        run_plan(slicer.slice(index), work.plan, work.room),
        slicer.states(index),
        slicer.problem.sizes,
    )
    weights = Wide(np.zeros(sizes.sum() if work.marginals else 0))
    if work.marginals and not cells.is_zero():
        present, starts = np.repeat(sizes == slicer.shape.sizes, sizes), np.cumsum(sizes) - sizes
        present[[starts[node] + state for node, state in states.items()]] = True
        weights[present] = cells.true_root() * cells.posteriors()
    return _Part(cells.true_root(), weights, cells.chosen | states if work.maximises else None)
