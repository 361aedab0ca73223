"""Blocks on other processes: a Dask cluster, or any `concurrent.futures` executor."""

import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from mcl.errors import MclError
from mcl.numerics.context import note, progress
from mcl.numerics.threads import thread_count

Job = Callable[[Any], Any]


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
    try:
        if not client.nthreads():
            note(f"the cluster at {address} has no workers yet, and sampling will wait for one")
        yield client.get_executor()
    finally:
        client.close()


class Shipment:
    """One payload, and the jobs that use it on an executor's workers.

    Dask holds the payload as the result of a task, which it copies to each worker once and remakes if it is lost.
    A plain executor cannot address a worker, so jobs go without the payload, which follows one that misses it.
    """

    def __init__(self, executor: Executor, payload: Any) -> None:
        self._executor, self._payload = executor, payload
        self._key = uuid.uuid4().hex
        self._packed = pickle.dumps(payload, pickle.HIGHEST_PROTOCOL)
        self._pending: set[Future[Any]] = set()
        self._deliveries = 0
        self._broken = False
        client = getattr(executor, "_client", None)  # Dask's executor has no public way back to its client.
        self._held = client.submit(bytes, self._packed, key=f"mcl-{self._key}") if client else None
        self.workers: int = max(thread_count(), sum(client.nthreads().values()) if client else 0)

    def launch(self, job: Job, /) -> Callable[[], Any]:
        """Start a job, and give the function that waits for its outcome."""
        return partial(self._outcome, job, self._submit(job, self._held), self._deliveries)

    def close(self) -> None:
        for future in self._pending:
            future.cancel()
        self._held = None

    def _submit(self, job: Job, packed: Any) -> Future[Any]:
        try:
            future = self._executor.submit(_on_worker, job, self._key, packed)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self._pending.add(future)
        return future

    def _outcome(self, job: Job, future: Future[Any], deliveries: int) -> Any:
        try:
            while not (outcome := self._result(future)):
                # A delivery made since this job left may already have reached the worker that lacked the payload.
                deliver = deliveries == self._deliveries
                deliveries = self._deliveries = self._deliveries + deliver
                future = self._submit(job, self._packed if deliver else None)
        except BrokenExecutor:
            if not self._broken:
                note("the executor has lost a worker and stopped, so the rest is drawn in this process")
            self._broken = True
            return job(self._payload)
        return outcome[0]

    def _result(self, future: Future[Any]) -> Any:
        while not wait([future], timeout=0.25).done and not future.cancelled():
            progress("sampling")
        self._pending.discard(future)
        if future.cancelled():
            raise MclError("the executor cancelled the sampling", "check that the cluster is still running")
        return future.result()


@lru_cache(maxsize=4)
def _shelf(key: str) -> list[Any]:
    """Where a worker keeps a payload between jobs. Losing it costs a delivery, and changes no answer."""
    return []


def _on_worker(job: Job, key: str, packed: bytes | None) -> list[Any]:
    """The job's outcome in a list, which is empty if this worker lacks the payload."""
    shelf = _shelf(key)
    if not shelf and packed is not None:
        shelf.append(pickle.loads(packed))
    return [job(shelf[0])] if shelf else []
