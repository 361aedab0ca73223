import time

from numba.core.compiler_lock import global_compiler_lock

import mcl.runtime.compiler
from mcl.runtime.stopwatch import STOPWATCH, Stopwatch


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


def test_compiling_does_not_count_against_the_limit_on_time(monkeypatch):
    monkeypatch.setattr(STOPWATCH, "_skipped", 0.0)  # so that later tests do not find the clock hours behind
    moment = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: moment)

    def compile_for_an_hour(task, share):
        nonlocal moment
        with global_compiler_lock:
            moment += 3600

    (result,) = mcl.run("k with k in 1..3", limits=mcl.Limits(seconds=1), on_progress=compile_for_an_hour)
    assert result.value.tolist() == [1, 2, 3]
