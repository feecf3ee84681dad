"""How many threads to use, and the one pool that parallel work shares.

The numba kernels are serial and release the GIL, so plain threads are all the parallelism needed.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from typing import TypeVar

from hmax.errors import OptionError
from hmax.settings import requested_threads

Item = TypeVar("Item")
Output = TypeVar("Output")

_LIBRARY_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)

_ITEMS_AHEAD_A_THREAD = 4  # so that one slow item does not leave the other threads idle
_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.1  # not every system wakes a waiting thread for a signal

_threads: int | None = None
_working: set[int] = set()  # the threads now inside `counted_as_working`
_abandoned: ContextVar[Callable[[], bool] | None] = ContextVar("abandoned", default=None)


def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """The CPUs that the container may use, from cgroup v2 or v1; infinite if it has no quota."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return math.inf if quota in ("max", "-1") else int(quota) / int(period)
    return math.inf


def available_cpus() -> int:
    """The lower of the CPU affinity and the container's quota, rounded up."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cpus or 1, cpu_quota()))


def thread_count() -> int:
    """The threads in use: from `set_threads`, else HMAX_THREADS, else `available_cpus`."""
    global _threads
    if _threads is None:
        requested = requested_threads()
        if requested:
            set_threads(requested)
        _threads = requested or available_cpus()
    return _threads


def set_threads(count: int) -> None:
    """Bind the shared pool, BLAS, OpenMP and OpenCV to `count` threads, for the whole process."""
    global _threads
    if count < 1:
        raise OptionError(f"threads must be 1 or more, not {count}.")
    _threads = count
    # Libraries loaded later read the environment; those already loaded have to be told.
    os.environ.update(dict.fromkeys(_LIBRARY_VARIABLES, str(count)))
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(count)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(count)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """One thread more than a caller needs, to take over its core while it waits for a helper."""
    return ThreadPoolExecutor(threads, thread_name_prefix="hmax")


def _forget_threads() -> None:
    """A forked child has none of them, and work queued for them would be held for ever."""
    _pool.cache_clear()
    _working.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def interruptibly(job: Callable[[], Output]) -> Output:
    """`job()`, which Ctrl-C leaves at once, even while it is in compiled code.

    The job runs on another thread, and ends at its next `stop_if_abandoned`.
    """
    abandoned, context = threading.Event(), copy_context()
    context.run(_abandoned.set, abandoned.is_set)
    runner = ThreadPoolExecutor(1, thread_name_prefix="hmax-job")
    try:
        future = runner.submit(context.run, job)
        while not wait([future], _SECONDS_BETWEEN_SIGNAL_CHECKS).done:
            pass
        return future.result()
    finally:
        abandoned.set()
        runner.shutdown(wait=False)


@contextmanager
def abandoned_if(condition: Callable[[], bool]) -> Iterator[None]:
    """The block ends early at a `stop_if_abandoned`, once the condition holds."""
    token = _abandoned.set(condition)
    try:
        with suppress(CancelledError):
            yield
    finally:
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    """For long loops. `parallel_map` calls it before each item."""
    if (is_abandoned := _abandoned.get()) and is_abandoned():
        raise CancelledError


@contextmanager
def counted_as_working() -> Iterator[None]:
    """Mark this thread as busy, so that `parallel_map` on others leaves it a core."""
    thread = threading.get_ident()
    nested = thread in _working
    _working.add(thread)
    try:
        yield
    finally:
        if not nested:
            _working.discard(thread)


def parallel_map(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """`[function(item) for item in items]`, on as many threads as are free.

    The caller works through the items itself and waits only for helpers that have started, so
    nested calls cannot deadlock. Helpers join only while fewer than `thread_count()` threads are
    at work, and leave when there are more. An exception drops the remaining items.
    """
    threads = thread_count()
    pending = deque(enumerate(items))

    def run(item: Item) -> Output:
        stop_if_abandoned()
        return function(item)

    if threads == 1 or len(pending) < 2:
        return [run(item) for _, item in pending]
    outputs: dict[int, Output] = {}
    helpers: list[Future[None]] = []

    def run_next() -> None:
        try:
            index, item = pending.popleft()
        except IndexError:  # another thread took the last one
            return
        try:
            outputs[index] = run(item)
        except BaseException:
            pending.clear()
            raise

    def help_out() -> None:
        with counted_as_working():
            while pending and len(_working) <= threads:
                run_next()

    def recruit() -> None:
        busy = max(len(_working), 1 + sum(not helper.done() for helper in helpers))
        for _ in range(min(threads - busy, len(pending) - 1)):
            with suppress(RuntimeError):  # pools close as soon as the main thread ends
                helpers.append(_pool(threads).submit(copy_context().run, help_out))

    try:
        with counted_as_working():
            while pending:
                recruit()
                run_next()
    finally:
        pending.clear()
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [outputs[index] for index in range(len(outputs))]


def parallel_stream(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """`map(function, items)` on all threads, taking only a few items ahead of the caller."""

    def work(item: Item) -> Output:
        with counted_as_working():
            return function(item)

    pool = ThreadPoolExecutor(thread_count(), thread_name_prefix="hmax-stream")
    try:
        futures = (pool.submit(work, item) for item in items)
        for future in look_ahead(futures, _ITEMS_AHEAD_A_THREAD * thread_count()):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def look_ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each given only when `count` more have been made."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
