"""Work cut into blocks, each a pure function with a random stream of its own, so any executor gives the same answer."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mcl.runtime.context import current
from mcl.runtime.threads import thread_count

Payload = TypeVar("Payload")
Outcome = TypeVar("Outcome")
Job: TypeAlias = Callable[[Any], Any]  # a block that lacks only its payload


def stream(seed: int, block: int) -> "np.random.Generator":
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(block,)))


def run_blocks(
    task: "Callable[[Payload, int, np.random.Generator], Outcome]",
    payload: Payload,
    seed: int,
    sizes: Iterable[int],
    first: int = 0,
    *,
    parallel: bool = True,
) -> Generator[Outcome, None, None]:
    """`task(payload, size, stream(seed, first + k))` for the k-th size. `task` is a module-level function."""
    jobs = (partial(_block, task, size, seed, block) for block, size in enumerate(sizes, first))
    return run_jobs(jobs, payload, parallel)


def run_jobs(
    jobs: Iterable[Callable[[Payload], Outcome]], payload: Payload, parallel: bool
) -> Generator[Outcome, None, None]:
    """`job(payload)` for each job, in order and a few ahead of the reader. Closing it cancels those not yet begun."""
    executor = current().executor
    if not parallel or (executor is None and thread_count() == 1):
        yield from (job(payload) for job in jobs)
        return

    from concurrent.futures import ThreadPoolExecutor

    with ExitStack() as cleanup:
        if executor is None:
            executor = cleanup.enter_context(ThreadPoolExecutor(thread_count()))
        if isinstance(executor, ThreadPoolExecutor):
            workers = thread_count()
            futures: deque[Any] = deque(maxlen=2 * workers + 1)
            cleanup.callback(lambda: [future.cancel() for future in futures])

            def launch(job: Job, /) -> Callable[[], Any]:
                futures.append(future := executor.submit(copy_context().run, job, payload))
                return future.result
        else:
            from mcl.runtime.cluster import Shipment

            shipment = Shipment(executor, payload)
            cleanup.callback(shipment.close)
            workers, launch = shipment.workers, shipment.launch

        waits = map(launch, jobs)
        ahead = deque(islice(waits, 2 * workers))
        while ahead:
            outcome = ahead.popleft()()
            ahead.extend(islice(waits, 1))
            yield outcome


def _block(task: Callable[..., Any], size: int, seed: int, block: int, payload: Any) -> Any:
    return task(payload, size, stream(seed, block))
