import multiprocessing
import os
import socket
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice, repeat

import numpy as np
import pytest

from mcl.errors import MclError
from mcl.runtime.blocks import run_blocks
from mcl.runtime.cluster import connect
from mcl.runtime.context import Context, using

SIZES = range(1, 25)
TRUTH = [np.random.default_rng(np.random.SeedSequence(5, spawn_key=(2 + k,))).random(k + 1).sum() for k in range(24)]


class Payload:
    """Leaves a line in a file each time it is unpickled."""

    def __init__(self, folder, fatal=None):
        self.folder, self.fatal = folder, fatal

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / "deliveries").open("a") as log:
            print(os.getpid(), file=log)


def task(payload, size, rng):
    if size == payload.fatal and not (payload.folder / "killed").exists():
        (payload.folder / "killed").touch()
        os._exit(1)
    return rng.random(size).sum()


def outcomes(payload, **context):
    with using(Context(**context)):
        return list(run_blocks(task, payload, 5, SIZES, first=2))


def delivered_once(folder):
    workers = (folder / "deliveries").read_text().split()
    return len(workers) == len(set(workers))


def test_threads_give_each_block_its_stream(tmp_path):
    assert outcomes(Payload(tmp_path), threads=1) == outcomes(Payload(tmp_path), threads=3) == TRUTH
    with ThreadPoolExecutor(2) as pool:
        assert outcomes(Payload(tmp_path), executor=pool) == TRUTH


def test_endless_blocks_stop_when_closed():
    begun = []
    with using(Context(threads=2)):
        blocks = run_blocks(lambda _, size, rng: begun.append(size), None, 0, repeat(1))
        list(islice(blocks, 3))
        blocks.close()
    assert 3 <= len(begun) <= 7


@pytest.mark.parametrize("fatal", [None, 12])
def test_a_process_pool(tmp_path, fatal):
    notes = []
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert outcomes(Payload(tmp_path, fatal), executor=pool, on_note=notes.append) == TRUTH
    assert delivered_once(tmp_path)
    assert len(notes) == (tmp_path / "killed").exists() == bool(fatal)


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        connect(cluster.scheduler_address) as executor,
    ):
        assert outcomes(Payload(tmp_path, fatal=12), executor=executor) == TRUTH
    assert (tmp_path / "killed").exists()
    assert delivered_once(tmp_path)


def test_an_executor_that_fails_is_reported(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pass
    with pytest.raises(MclError, match="the work on the executor failed"):
        outcomes(Payload(tmp_path), executor=pool)


def test_a_scheduler_that_does_not_answer():
    pytest.importorskip("distributed")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(MclError, match="no Dask scheduler answers"), connect(address, timeout=0.2):
            pass


def test_a_cluster_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MclError, match="not installed"), connect("unused"):
        pass
