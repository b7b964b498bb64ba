"""Where the work is done: on this machine's threads, or on a Dask cluster."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from goodfit.cli import console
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


@contextmanager
def working_on(
    file: str, threads: int | None, scheduler: str | None, models: Sequence[str]
) -> Iterator[Any]:
    """Yield what to pass as `data`."""
    if threads:
        # The libraries start as many threads as they are told, and crash if they cannot.
        threads = min(threads, os.cpu_count() or 1)
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    with ExitStack() as stack:
        meter = Meter(lambda: warm_up.start(models, stack))
        # A line that is redrawn would hide the rows that are being typed.
        if not (file == "-" and console.is_terminal(sys.stdin)):
            stack.enter_context(meter.shown())
        from goodfit.cli import warm_up
        from goodfit.data.opening import OnWorkers
        from goodfit.kernels.threads import limited_to

        stack.callback(LISTENER.reset, LISTENER.set(meter))
        stack.enter_context(limited_to(threads))
        if scheduler is None:
            yield file
        elif file == "-":
            raise GoodfitError(
                "Workers cannot read standard input. Name files that they can reach."
            )
        else:
            from goodfit.cli.cluster import joined

            stack.enter_context(joined(scheduler))
            yield OnWorkers(file)
