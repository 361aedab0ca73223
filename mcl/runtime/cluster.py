"""Blocks on other processes: a Dask cluster, or any `concurrent.futures` executor."""

import logging
import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from typing import Any

from mcl.errors import MclError
from mcl.runtime.blocks import Job
from mcl.runtime.context import note, progress
from mcl.runtime.threads import thread_count


@contextmanager
def connect(address: str, timeout: float = 10) -> Iterator[Executor]:
    """An executor on the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise MclError("a cluster needs Dask, which is not installed", 'pip install "mcl-lang[cluster]"') from None
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise MclError(
            f"no Dask scheduler answers at {address}",
            'start one with "dask scheduler", and give the address that it prints, such as tcp://127.0.0.1:8786',
        ) from error
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # Dask logs tracebacks for a lost scheduler, which is reported as an error here.
    try:
        if not client.nthreads():
            note(f"the cluster at {address} has no workers yet, and the work will wait for one")
        yield client.get_executor()
    finally:
        client.close()
        log.setLevel(level)


class Shipment:
    """One payload, and the jobs that use it on an executor's workers. Jobs travel without the payload.

    Dask's workers are each handed it once. As the result of a task it would not do: Dask drops spare copies of those.
    A plain executor cannot address a worker, so the payload follows a job that misses it.
    """

    def __init__(self, executor: Executor, payload: Any) -> None:
        self._executor, self._payload = executor, payload
        self._key = uuid.uuid4().hex
        self._packed = pickle.dumps(payload, pickle.HIGHEST_PROTOCOL)
        self._pending: set[Future[Any]] = set()
        self._attempts = count()
        self._deliveries = 0
        self._broken = False
        self._client = getattr(executor, "_client", None)  # Dask's executor has no public way back to its client.
        self._served: dict[str, int] = {}  # Dask's workers that have the payload, and their threads
        self._serve_new_workers()
        self.workers = max(thread_count(), sum(self._served.values()))

    def launch(self, job: Job, /) -> Callable[[], Any]:
        """Start a job, and give the function that waits for its outcome."""
        return partial(self._outcome, job, self._submit(job, None), self._deliveries)

    def close(self) -> None:
        for future in self._pending:
            future.cancel()

    def _serve_new_workers(self) -> bool:
        """Hand the payload to the Dask workers that have not had it, and say whether there were any."""
        if self._client is None:
            return False
        with _failures_reported():
            threads = self._client.nthreads()
            new = sorted(threads.keys() - self._served)
            if new:
                self._client.run(_unpack, self._key, self._packed, workers=new, on_error="ignore")
        self._served |= threads
        return bool(new)

    def _submit(self, job: Job, packed: bytes | None) -> Future[Any]:
        with _failures_reported():
            try:
                future = self._executor.submit(_on_worker, job, self._key, packed, next(self._attempts))
            except BrokenExecutor as error:
                future = Future()
                future.set_exception(error)
        self._pending.add(future)
        return future

    def _outcome(self, job: Job, future: Future[Any], deliveries: int) -> Any:
        try:
            while not (outcome := self._result(future)):
                # A delivery made since this job left may already have reached the worker that lacked the payload.
                packed = None
                if deliveries == self._deliveries:
                    self._deliveries += 1
                    packed = None if self._serve_new_workers() else self._packed
                future, deliveries = self._submit(job, packed), self._deliveries
        except BrokenExecutor:
            if not self._broken:
                note("the executor has lost a worker and stopped, so the rest is done in this process")
            self._broken = True
            return job(self._payload)
        return outcome[0]

    def _result(self, future: Future[Any]) -> Any:
        while not wait([future], timeout=0.25).done and not future.cancelled():
            progress("waiting for the workers")
        self._pending.discard(future)
        if future.cancelled():
            raise MclError("the executor cancelled the work", "check that the cluster is still running")
        with _failures_reported():
            return future.result()


@contextmanager
def _failures_reported() -> Iterator[None]:
    """Another process can fail in any way, and none of them is a fault of the script."""
    try:
        yield
    except (MclError, BrokenExecutor):
        raise
    except Exception as error:
        raise MclError(
            f"the work on the executor failed: {error!r}",
            "check that it is still running, and that its workers have this version of mcl",
        ) from error


@lru_cache(maxsize=4)
def _shelf(key: str) -> list[Any]:
    """Where a worker keeps a payload between jobs. Losing it costs a delivery, and changes no answer."""
    return []


def _unpack(key: str, packed: bytes) -> None:
    if not (shelf := _shelf(key)):
        shelf.append(pickle.loads(packed))


def _on_worker(job: Job, key: str, packed: bytes | None, attempt: int) -> list[Any]:
    """The job's outcome in a list, which is empty if this worker lacks the payload.

    `attempt` keeps Dask from answering a repeated call with its earlier result.
    """
    if packed is not None:
        _unpack(key, packed)
    return [job(payload) for payload in _shelf(key)[:1]]
