"""Reading files in a forked child.

polars' thread pool does not survive a fork: a child that touches it waits forever. Such a child
asks a fresh interpreter to do its reading.
"""

import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import IO, Any

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.source import Source
from goodfit.forks import polars_is_unsafe
from goodfit.io.columns import ColumnKind


class _Reader:
    """A fresh interpreter that holds one source at a time."""

    def __init__(self) -> None:
        command = [sys.executable, "-c", f"from {__name__} import serve; serve()"]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        weakref.finalize(self, self.process.kill)

    def ask(self, *selection: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        _send(selection, self.process.stdin)
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    held: dict[str, Any] = {}
    actions: dict[str, Callable[..., Any]] = {
        "open": lambda opener: held.update(source=opener()),
        "get": lambda name: getattr(held["source"], name),
        "kind": lambda name: held["source"].kind(name),
        "begin": lambda columns: held.update(chunks=held["source"].chunks(columns)),
        "next": lambda: next(held["chunks"], None),
    }
    while True:
        try:
            action, *arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            answer = actions[action](*arguments)
        except Exception as error:
            answer = error
        _send(answer, sys.stdout.buffer)


class ReadElsewhere(Source):
    def __init__(self, opener: Callable[[], Source]) -> None:
        self._opener, self._reader = opener, _Reader()
        self._reader.ask("open", opener)
        self.names = self._reader.ask("get", "names")
        self.estimated_rows = self._reader.ask("get", "estimated_rows")

    def kind(self, name: str) -> ColumnKind:
        return ColumnKind(self._reader.ask("kind", name))

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        self._reader.ask("begin", columns)
        while (chunk := self._reader.ask("next")) is not None:
            yield chunk

    def __reduce__(self) -> tuple[Any, ...]:
        return opened_safely, (self._opener,)


def opened_safely(opener: Callable[[], Source]) -> Source:
    return ReadElsewhere(opener) if polars_is_unsafe() else opener()
