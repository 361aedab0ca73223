"""What a benchmark is, and how one side of it is timed."""

import gc
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from mcl.runtime.stopwatch import STOPWATCH


class Side(NamedTuple):
    """`prepare` is not timed, and runs before each `run`, which gets what it returns. Nor is `finish`."""

    run: Callable[[Any], Any]
    prepare: Callable[[], Any] = lambda: None
    finish: Callable[[Any], Any] = lambda answer: answer


class Job(NamedTuple):
    """Each side is made from the data folder, in a process of its own. Their answers must agree within `tolerance`."""

    name: str
    peer_name: str
    ours: Callable[[Any], Side]
    peer: Callable[[Any], Side] | float  # or the peer's seconds, where it is not run
    target: float | None  # how many times faster
    tolerance: float = 1e-6
    patience: float = 150  # seconds after which the peer is stopped, or three times mcl's if that is longer


def best_time(
    side: Side, seconds: float = 2, on_run: Callable[[float, Any], None] = lambda *_: None
) -> tuple[float, Any]:
    """The least time of as many runs as fit in `seconds`, and the answer. A first run under 20 s only warms up."""
    times, started = [], STOPWATCH.now()  # It stops for compiling, which would use up the runs of an empty cache.
    while len(times) < 2 or STOPWATCH.now() - started < seconds:
        if not times or times[-1] > 0.05:  # Before a short run, this would only empty the caches.
            gc.collect()
        given = side.prepare()
        before = time.perf_counter()
        answer = side.run(given)
        times.append(time.perf_counter() - before)
        on_run(times[-1], answer)
        del given
        if times[0] > 20:
            break
    return min(times), side.finish(answer)
