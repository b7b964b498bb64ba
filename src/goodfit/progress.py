"""Notices about long work. The library only announces; the command line listens and draws."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Listener(Protocol):
    def compiling(self, kept: bool) -> None:
        """A kernel is about to be compiled, and `kept` if the cache can be written."""

    def advanced(self, label: str, done: int, total: int | None) -> None:
        """`done` steps of about `total` are finished; done == total ends the job."""


LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tracked(
    items: Iterable[Item], label: str, total: int | None, size: Callable[[Item], int] | None = None
) -> Iterator[Item]:
    """Yield the items, and tell the listener, if there is one, how far they have got."""
    listener = LISTENER.get()
    if listener is None:
        yield from items
        return
    done = 0
    try:
        listener.advanced(label, done, total)
        for item in items:
            yield item
            done += size(item) if size else 1
            listener.advanced(label, done, total and max(total, done + 1))
    finally:
        listener.advanced(label, done, done)
