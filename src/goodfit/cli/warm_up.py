"""Numba compiles on one core. On a first run, a second process takes a share of the kernels."""

import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from goodfit.errors import GoodfitError
from goodfit.kernels import cross_products, curvature, elimination, moments
from goodfit.kernels.compiled import compile_ahead
from goodfit.kernels.threads import thread_count
from goodfit.models.syntax import parse_model


def compile_later_kernels(signs: Collection[str]) -> None:
    """Compile what is needed after the first solver, for curves ("=") and linear models ("~")."""
    later: list[Any] = [curvature.measure] * ("=" in signs) + [moments.fold]
    if len(signs) > 1:
        later += [cross_products.fold, elimination.solve, cross_products.combine]
    for kernel in later:
        compile_ahead(kernel)


def start(models: Sequence[str], stack: ExitStack) -> None:
    """Fill the cache with what is needed after the first model, until the `stack` unwinds."""
    # Without this help the work only takes longer, and a bad model is refused where it is fitted.
    with suppress(OSError, GoodfitError):
        signs = {parse_model(model).sign for model in models}
        if signs and thread_count() > 1:
            script = f"import {__name__} as helper; helper.compile_later_kernels({signs!r})"
            command = [sys.executable, "-P", "-c", script]
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            stack.enter_context(helper)
            stack.callback(helper.kill)
