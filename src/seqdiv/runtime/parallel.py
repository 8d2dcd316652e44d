"""The one route for parallel work, on threads or on a Dask cluster.

Callers cut their work into chunks that do not depend on the workers, give each random chunk its
own seed, and reduce the results in order. So no result depends on where it was computed.
"""

import operator
import os
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, TypeGuard, TypeVar, cast

from seqdiv.errors import SeqdivError
from seqdiv.runtime.cluster import ClusterJob

if TYPE_CHECKING:
    from distributed import Client

#: A number of threads, a Dask client, or None for a thread on each core.
Workers: TypeAlias = "SupportsIndex | Client | None"

_Shared = TypeVar("_Shared")
_Chunk = TypeVar("_Chunk")
_Result = TypeVar("_Result")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


@contextmanager
def limit_threads(workers: Workers) -> Iterator[None]:
    """Within this, work that is given no workers takes at most these threads, not every core."""
    token = _limit.set(count_local_threads(workers) or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def count_local_threads(workers: Workers) -> int | None:
    """Return the threads asked for, or None for a Dask client or None. All else is refused."""
    if workers is None or _is_client(workers):
        return None
    try:
        threads = operator.index(cast(SupportsIndex, workers))
    except TypeError:
        raise SeqdivError(
            f"workers is {reprlib.repr(workers)}",
            "give a number of threads as an integer, or a Dask client",
        ) from None
    if threads < 1:
        raise SeqdivError(f"cannot work on {threads} threads", "give 1 or more")
    return threads


def _is_client(workers: object) -> TypeGuard["Client"]:
    return hasattr(workers, "get_executor")  # Dask is optional, and slow to import


def map_chunks(
    function: Callable[[_Shared, _Chunk], _Result],
    shared: _Shared,
    chunks: Iterable[_Chunk],
    workers: Workers = None,
) -> Iterator[_Result]:
    """Yield function(shared, chunk) for each chunk, in order, with a few chunks in flight."""
    if _is_client(workers):
        is_serial = False
    elif count_threads(workers) == 1:
        is_serial = True
    else:
        is_serial, chunks = _is_lone(iter(chunks))
    if is_serial:
        yield from (function(shared, chunk) for chunk in chunks)
        return
    with _start_job(workers, shared) as job:
        flight: deque[Future[_Result]] = deque()
        try:
            for chunk in chunks:
                flight.append(job.submit(partial(_call, function, chunk)))
                if len(flight) > 2 * job.slots:
                    yield job.result(flight.popleft())
            while flight:
                yield job.result(flight.popleft())
        finally:
            for future in flight:
                job.cancel(future)


def _is_lone(chunks: Iterator[_Chunk]) -> tuple[bool, Iterator[_Chunk]]:
    """Tell whether there is at most one chunk, which is not worth a thread, and return them all."""
    head = list(islice(chunks, 2))
    return len(head) < 2, chain(iter(head), chunks)


def run_both(
    first: Callable[[], _Result], second: Callable[[], _Shared], workers: Workers = None
) -> tuple[_Result, _Shared]:
    """Return the results of both functions. The second runs on another thread, if it may."""
    if count_threads(workers) == 1:
        return first(), second()
    with _start_job(1, None) as job:
        future = job.submit(lambda _: second())
        return first(), future.result()


def _call(
    function: Callable[[_Shared, _Chunk], _Result], chunk: _Chunk, shared: _Shared
) -> _Result:
    """Call `function` with the shared argument first, which a job supplies last."""
    return function(shared, chunk)


class _ThreadJob:
    """Tasks on threads that all take one shared argument."""

    def __init__(self, threads: int, shared: object) -> None:
        inner_limit = 1 if _limit.get() else None  # a task may have chunks of its own
        self.pool = ThreadPoolExecutor(threads, initializer=partial(_limit.set, inner_limit))
        self.slots, self._shared = threads, shared

    def submit(self, task: Callable[[Any], _Result]) -> Future[_Result]:
        return self.pool.submit(task, self._shared)

    def result(self, future: Future[_Result]) -> _Result:
        return future.result()

    def cancel(self, future: Future[Any]) -> None:
        future.cancel()


@contextmanager
def _start_job(workers: Workers, shared: object) -> Iterator[_ThreadJob | ClusterJob]:
    """Yield a job on the cluster or on threads, and end it afterwards."""
    if _is_client(workers):
        remote = ClusterJob(workers, shared)
        yield remote
        remote.finish()
        return
    local = _ThreadJob(count_threads(workers), shared)
    try:
        yield local
    finally:
        local.pool.shutdown(wait=False)


def count_threads(workers: Workers) -> int:
    """Return the threads to use: those asked for, or the current limit, or one for each core."""
    return count_local_threads(workers) or _limit.get() or _count_cores()


def _count_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
