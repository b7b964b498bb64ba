"""Compiled kernels on disk: a file for each, checked before any of it is used.

Numba's own cache is stamped by the kernel's file alone, so it misses a change in a helper's, and it
runs whatever bytes it finds.
"""

import hashlib
import inspect
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from goodfit.version import __version__

_PACKAGE = Path(__file__).parent
_SEAL_BYTES = hashlib.sha256().digest_size


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _source_digest(paths: Iterable[Path]) -> str | None:
    """Return None if there is no source to read, as in a frozen program."""
    try:
        digests = [hashlib.sha256(path.read_bytes()).digest() for path in sorted(paths)]
    except OSError:
        return None
    return _digest(*digests) if digests else None


def _package_digest() -> str | None:
    return _source_digest(_PACKAGE.rglob("*.py"))


# Taken now: after an upgrade, a process that is still running has the old source in memory.
_AS_IMPORTED = _package_digest()


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for a dispatcher's cache. Whatever goes wrong, the kernel is compiled instead."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(inspect.getfile(function))
        self._name = f"{source.stem}.{function.__name__}"
        self._sources = _AS_IMPORTED, _source_digest([source])
        self.folder: Path | None = None  # where to save; known once a load has missed

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if None in self._sources:
            return None
        for folder in _folders():
            with suppress(OSError):
                content = (folder / self._file_name(context.codegen())).read_bytes()
                seal, payload = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
                if seal == self._seal(signature, context.codegen(), payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
            if _is_writable(folder):
                self.folder = folder
                break
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # Dynamic globals are addresses, which hold in this process only.
        if not self.folder or result.library.has_dynamic_globals:
            return
        if _package_digest() != _AS_IMPORTED:
            return
        payload = dumps(result._reduce())
        content = self._seal(signature, result.codegen, payload) + payload
        _write(self.folder / self._file_name(result.codegen), content)

    def _file_name(self, codegen: Any) -> str:
        """Machines that share a folder each have a file; a new release replaces the old one's."""
        return f"{self._name}.{_machine(codegen)[:12]}.kernel"

    def _seal(self, signature: Any, codegen: Any, payload: bytes) -> bytes:
        """One hash shows both that the payload is whole and that it was made from this source."""
        versions = __version__, numba.__version__, llvmlite.__version__, np.__version__
        key = _digest(self._name, str(signature), self._sources, versions, _machine(codegen))
        return hashlib.sha256(key.encode() + payload).digest()


def _machine(codegen: Any) -> str:
    settings = str(numba.config.OPT), numba.config.BOUNDSCHECK
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    return _digest(codegen.magic_tuple(), python, settings)


def _folders() -> Iterator[Path]:
    """Yield the places for the cache, best first."""
    installation = f"goodfit-{_digest(str(_PACKAGE))[:12]}"
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, installation)
    yield _PACKAGE / "__pycache__"
    yield Path(user_cache_dir("numba", appauthor=False), installation)
    if private := _private_folder():
        yield private / installation


def _private_folder() -> Path | None:
    """Return a temporary folder that nobody else can write to: a cache holds machine code."""
    if not hasattr(os, "getuid"):
        return None
    try:
        folder = Path(tempfile.gettempdir(), f"goodfit-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    return folder if status.st_uid == os.getuid() and status.st_mode & 0o777 == 0o700 else None


def _is_writable(folder: Path) -> bool:
    """Only a write can tell: os.access knows neither a full disk nor Windows' permissions."""
    probe = folder / f"{os.urandom(6).hex()}.probe"
    written = _write(probe, b"?")
    with suppress(OSError):
        probe.unlink()
    return written


def _write(path: Path, content: bytes) -> bool:
    """Write the file whole or not at all, and return which."""
    draft = path.with_name(f"{os.urandom(6).hex()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True
