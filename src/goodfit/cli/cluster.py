"""`--scheduler`: joining a Dask cluster, and one message for each way of losing it."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from goodfit import shell
from goodfit.errors import GoodfitError

_SECONDS_TO_CONNECT = 5
# Long enough for a worker that was killed to be started again.
_SECONDS_WITHOUT_WORKERS, _SECONDS_BETWEEN_LOOKS = 30.0, 1.0


@contextmanager
def joined(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise GoodfitError(
            "--scheduler needs Dask. Install goodfit with its 'dask' extra."
        ) from None
    # The client would log a traceback for each wait that it abandons.
    for name in ("asyncio", "distributed", "distributed.client", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError, TypeError) as error:
        raise GoodfitError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    finished = threading.Event()
    with client:
        try:
            if not client.nthreads():
                command = shell.line(["dask", "worker", address])
                raise GoodfitError(f"The scheduler has no workers. Start one: {command}")
            threading.Thread(target=_close_if_idle, args=(client, finished), daemon=True).start()
            yield
        except GoodfitError:
            raise
        except (KilledWorker, ModuleNotFoundError) as error:
            raise GoodfitError(
                f"A worker failed ({error}). Check that each has goodfit, and enough memory."
            ) from None
        except Exception as error:
            # A client that has lost its scheduler fails in many ways, by what it was doing.
            if client.status == "running" and not isinstance(
                error, CancelledError | CommClosedError
            ):
                raise
            raise GoodfitError(
                f"Lost the cluster at {address!r}: its scheduler or all of its workers have gone. "
                "Start them again and repeat the command, or leave out --scheduler."
            ) from None
        finally:
            finished.set()


def _close_if_idle(client: Any, finished: threading.Event) -> None:
    """A scheduler with no workers left would keep the command waiting for ever."""
    seen = time.monotonic()
    # If the scheduler itself has gone, the client notices.
    with suppress(Exception):
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            if client.nthreads():
                seen = time.monotonic()
            elif time.monotonic() - seen > _SECONDS_WITHOUT_WORKERS:
                client.close()
                return
