"""Writing a file so that it is either complete or not there."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goodfit.errors import GoodfitError

FULL_DISK = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_drafts: set[Path] = set()


def discard_drafts() -> None:
    """For a process that is about to end without unwinding."""
    for draft in list(_drafts):
        _discard(draft)


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
    _drafts.discard(draft)


def _mend(error: OSError) -> str:
    if error.errno in FULL_DISK:
        return "Free some space, or use another disk."
    if isinstance(error, PermissionError):
        return "Close the file if another program has it open, or name one that you may write to."
    return "Name a file in a folder that exists and that you may write to."


def write(path: str | os.PathLike[str], parts: Iterable[bytes]) -> None:
    """Libraries write to memory and we to the disk, since each garbles a full disk its own way."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(parts)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix. It becomes `path` if all goes well."""
    # Resolved, so that a symbolic link is written through rather than replaced.
    target = Path(os.path.realpath(os.path.expanduser(path)))
    draft = target.parent / f".goodfit-{os.urandom(6).hex()}{Path(path).suffix}"
    try:
        _drafts.add(draft)
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device")
        draft.touch(exist_ok=False)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise GoodfitError(
            f"Cannot write {os.fspath(path)!r}: {error.strerror or error}. {_mend(error)}"
        ) from None
    finally:
        _discard(draft)
