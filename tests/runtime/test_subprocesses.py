import math
import os
import time

import pytest

import mcl
from mcl.runtime import thresholds
from mcl.runtime.context import Context, using
from mcl.runtime.subprocesses import in_subprocess


def test_only_long_work_leaves_the_process():
    assert in_subprocess(thresholds.WORTH_A_PROCESS / 2, os.getpid) == os.getpid()
    assert in_subprocess(thresholds.WORTH_A_PROCESS, os.getpid) != os.getpid()


def test_a_failure_is_an_error_and_the_limit_on_time_holds():
    with pytest.raises(mcl.LimitError, match="ValueError"):
        in_subprocess(thresholds.WORTH_A_PROCESS, math.sqrt, -1)
    with using(Context(deadline=-math.inf)), pytest.raises(mcl.LimitError, match="seconds"):
        in_subprocess(thresholds.WORTH_A_PROCESS, time.sleep, 60)


def test_answers_are_the_same_apart(monkeypatch):
    script = """chain c { states x in 0..29
    x -> y: (1 + (x * y + x) mod 3) / 100 for y in 0..29, (x + 1) mod 30: rest }
    time 0 -> 1 exact; spectrum exact; (formula 0 -> 1)(9)"""
    here = [(result.to_dict(), result.exact) for result in mcl.run(script)]
    monkeypatch.setattr(thresholds, "WORTH_A_PROCESS", 0)
    assert [(result.to_dict(), result.exact) for result in mcl.run(script)] == here
