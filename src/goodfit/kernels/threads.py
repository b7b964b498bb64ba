"""A thread pool whose results do not depend on how many threads it has."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import lru_cache
from typing import Generic, TypeVar

from goodfit.errors import GoodfitError
from goodfit.progress import tracked

Task = TypeVar("Task")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_pool = ThreadPoolExecutor(256, thread_name_prefix="goodfit")


class limited_to:
    """Use this many threads. None leaves it to GOODFIT_THREADS, or else uses every core."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def __enter__(self) -> None:
        self._token = None if self._threads is None else _limit.set(_checked(self._threads))

    def __exit__(self, *_: object) -> None:
        if self._token:
            _limit.reset(self._token)


def thread_count() -> int:
    if limit := _limit.get():
        return limit
    if setting := os.environ.get("GOODFIT_THREADS"):
        return _checked(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _checked(threads: int | str) -> int:
    if not str(threads).isdecimal() or int(threads) < 1:
        raise GoodfitError(f"threads is {threads!r}. Give a whole number from 1 up.")
    return int(threads)


def run_tasks(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Task, Result], None] | None = None,
    label: str | None = None,
) -> None:
    """Work through the tasks on all threads, and collect the results in the tasks' order.

    The calling thread takes part, so nested calls cannot starve and Ctrl-C lands between tasks.
    """
    if len(tasks) == 1:
        result = work(tasks[0])
        return collect(tasks[0], result) if collect else None
    waiting = iter(range(len(tasks)))
    finished: dict[int, Result] = {}
    collected = 0
    stopped = False
    lock = threading.Lock()

    def take_tasks(label: str | None) -> None:
        nonlocal collected, stopped
        # The threads are all busy now, so work that is nested in a task stays on its own.
        token = _limit.set(1)
        try:
            for index in tracked(waiting, label, len(tasks) // threads) if label else waiting:
                if stopped:
                    return
                finished[index] = work(tasks[index])
                with lock:
                    while collected in finished:
                        result = finished.pop(collected)
                        if collect:
                            collect(tasks[collected], result)
                        collected += 1
        except BaseException:
            stopped = True
            raise
        finally:
            _limit.reset(token)

    threads = max(1, min(thread_count(), len(tasks)))
    helpers = [_pool.submit(take_tasks, None) for _ in range(threads - 1)]
    take_tasks(label)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return None


def _replace_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(256, thread_name_prefix="goodfit")


# A forked child has the parent's pool object but none of its threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)


class per_thread(threading.local, Generic[Result]):
    """Keep scratch space for each thread's next call with the same sizes."""

    def __init__(self, make: Callable[..., Result]) -> None:
        self.of: Callable[..., Result] = lru_cache(maxsize=8)(make)
