import subprocess
import sys

import pytest

SCRIPT = """
node Rain { yes: 0.2, no: 0.8 }
node Sprinkler | Rain { states on, off; yes -> [0.01, 0.99]; no -> [0.4, 0.6] }
node Wet | Sprinkler, Rain { states yes, no; (off, no) -> no; else -> [0.9, 0.1] }
posterior * | Wet=yes antithetic plain=true leaves=1 n=20000000 seed=1
chain weather { states sun, rain; sun -> sun: 0.9, rain: 0.1; rain -> sun: 0.5, rain: 0.5 }
prob sun -> rain in 50 sample n=1000000 seed=2
"""


def answers(*options):
    command = [sys.executable, "-m", "mcl", "--format", "json", *options, "-c", SCRIPT]
    return subprocess.check_output(command, text=True, timeout=120)


def watch(dask_worker):
    """Runs on a worker, which from then on lists each model that reaches it."""
    from mcl.runtime import cluster

    unpack, dask_worker.models = cluster._unpack, []

    def watched(key, packed):
        dask_worker.models.append(key)
        unpack(key, packed)

    cluster._unpack = watched


def history(dask_worker):
    return dask_worker.models, dask_worker.state.executed_count


def test_the_command_gives_the_same_answers_on_a_cluster_and_sends_each_model_once(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.run(watch)
        remote = answers("--cluster", cluster.scheduler_address)
        workers = client.run(history).values()
    assert remote == answers("--threads", "1")
    for models, blocks in workers:
        assert blocks > len(models) == len(set(models)) == 3  # the network's sample, its check, and the chain's
