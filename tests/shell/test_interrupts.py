import importlib
import signal
import sys
import time

import pytest

from mcl.shell.interrupts import careful_interrupts


def test_an_import_is_finished_before_it_is_interrupted(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\nwhole = True")
    monkeypatch.syspath_prepend(tmp_path)
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), careful_interrupts():
        importlib.import_module("slow_library")
        for _ in range(6000):
            time.sleep(0.01)
    assert sys.modules.pop("slow_library").whole
    assert signal.getsignal(signal.SIGINT) is before
