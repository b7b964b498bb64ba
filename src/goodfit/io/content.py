"""The bytes of a file or a pipe, readable any number of times."""

import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import stat
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from goodfit.errors import GoodfitError, nearest

_MOST_IN_MEMORY = 32 << 20
_USUAL_COMPRESSION = 4
_UNPACKERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}


@dataclass
class Content:
    name: str  # as messages call it
    store: Path | bytes
    packing: bytes | None = None  # the signature of its compression

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        store = self.store
        try:
            with io.BytesIO(store) if isinstance(store, bytes) else store.open("rb") as stream:
                yield _UNPACKERS[self.packing](stream) if self.packing else stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not (isinstance(error, OSError) and error.errno):
                raise self.damaged("a compressed file", error) from None
            raise GoodfitError(f"Cannot read {self.name}: {error.strerror}.") from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @property
    def estimated_size(self) -> int:
        size = len(self.store) if isinstance(self.store, bytes) else self.store.stat().st_size
        return size * _USUAL_COMPRESSION if self.packing else size

    def seekable(self) -> "Content":
        """Return the same content unpacked, for the formats that are read from their end."""
        if not self.packing:
            return self
        with self.open() as stream:
            return _spooled(self.name, stream)

    def damaged(self, form: str, error: BaseException) -> GoodfitError:
        cause = str(error).strip().partition("\n")[0][:200]
        return GoodfitError(
            f"Cannot read {self.name} as {form}: it is damaged, locked or cut short ({cause!r}). "
            "Save or copy it again."
        )


def content_of(path: str | Path) -> Content:
    """Return the content of a path, or of standard input for "-"."""
    name = repr(str(path))
    try:
        file = Path(os.path.expanduser(path)).absolute()
        if str(path) == "-":
            if sys.stdin is None:
                raise OSError(errno.EBADF, "standard input is closed")
            content = _spooled("standard input", sys.stdin.buffer)
        elif stat.S_ISREG(file.stat().st_mode):
            content = Content(name, file)
        elif file.is_dir():
            raise IsADirectoryError
        else:
            with file.open("rb") as pipe:
                content = _spooled(name, pipe)
    except FileNotFoundError:
        guess = nearest(file.name, (other.name for other in file.parent.glob("*")), 0.8)
        hint = f"Did you mean {guess!r}?" if guess else "Check the path."
        raise GoodfitError(f"There is no file {name}. {hint}") from None
    except IsADirectoryError:
        raise GoodfitError(f"{name} is a directory. Name a file in it, or a glob.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise GoodfitError(f"Cannot read {name}: {cause}.") from None
    content.packing = next(filter(content.head(8).startswith, _UNPACKERS), None)
    return content


def _spooled(name: str, stream: BinaryIO) -> Content:
    start = stream.read(_MOST_IN_MEMORY)
    if len(start) < _MOST_IN_MEMORY:
        return Content(name, start)
    with tempfile.NamedTemporaryFile(prefix="goodfit-", delete=False) as copy:
        content = Content(name, Path(copy.name))
        weakref.finalize(content, _remove, Path(copy.name), os.getpid())
        copy.write(start)
        shutil.copyfileobj(stream, copy)
    return content


def _remove(copy: Path, owner: int) -> None:
    # A forked child inherits the finalizer while its parent still reads the copy.
    if os.getpid() == owner:
        copy.unlink(missing_ok=True)
