import time

from numba.core.compiler_lock import global_compiler_lock

import mcl.numerics.compiler  # noqa: F401
from mcl.numerics.stopwatch import STOPWATCH, Stopwatch


def test_pauses_that_overlap_are_skipped_once(monkeypatch):
    watch, readings = Stopwatch(), []
    for moment, action in enumerate([watch.now, watch.pause, watch.pause, watch.resume, watch.resume, watch.now]):
        monkeypatch.setattr(time, "monotonic", lambda moment=moment: moment)
        action()
        readings.append(watch.now())
    assert readings == [0, 1, 1, 1, 1, 2]


def test_the_clock_stands_still_while_numba_works():
    with global_compiler_lock:
        before = STOPWATCH.now()
        time.sleep(0.02)
        assert STOPWATCH.now() == before
    time.sleep(0.02)
    assert STOPWATCH.now() > before
