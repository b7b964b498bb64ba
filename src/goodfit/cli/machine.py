"""Where the work is done: on this machine's threads, or on a Dask cluster."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from goodfit.cli.meter import Meter
from goodfit.errors import GoodfitError
from goodfit.progress import LISTENER

# Each library reads its variable once, as it is imported.
_THREAD_VARIABLES = (
    "POLARS_MAX_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
)
_SECONDS_TO_CONNECT = 5


@contextmanager
def working_on(
    file: str, threads: int | None, scheduler: str | None, models: Sequence[str]
) -> Iterator[Any]:
    """Yield what to pass as `data`."""
    if threads:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    from goodfit.cli import warm_up
    from goodfit.data.opening import OnWorkers
    from goodfit.kernels.threads import limited_to

    with ExitStack() as stack:
        meter = Meter(lambda: warm_up.start(models, stack))
        stack.callback(meter.clear)
        stack.callback(LISTENER.reset, LISTENER.set(meter))
        stack.enter_context(limited_to(threads))
        if scheduler is None:
            yield file
        elif file == "-":
            raise GoodfitError(
                "Workers cannot read standard input. Name files that they can reach."
            )
        else:
            stack.enter_context(_client(scheduler))
            yield OnWorkers(file)


@contextmanager
def _client(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise GoodfitError(
            "--scheduler needs Dask. Install goodfit with its 'dask' extra."
        ) from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError, TypeError) as error:
        raise GoodfitError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    # On Ctrl-C the client would log a traceback for each wait that it abandons.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    with client:
        if not client.nthreads():
            raise GoodfitError(f"The scheduler has no workers. Start one: dask worker {address}")
        try:
            yield
        except (KilledWorker, ModuleNotFoundError) as error:
            raise GoodfitError(
                f"A worker failed ({error}). Check that each has goodfit, and enough memory."
            ) from None
