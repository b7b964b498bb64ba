"""Numba compiles on one core. On a first run, a second process takes a share of the kernels."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from goodfit.errors import GoodfitError
from goodfit.kernels.threads import thread_count
from goodfit.models.syntax import parse_model

_SCORE = "import goodfit as gf; gf.r2([1, 2, 4], [1, 3, 2])"
_LINE = "; gf.ols([1, 2, 4], [1, 3, 2])"


def start(models: Sequence[str], stack: ExitStack) -> None:
    """Fill the cache with what is needed after the first model, until the `stack` unwinds."""
    # Without this help the work only takes longer, and a bad model is refused where it is fitted.
    with suppress(OSError, GoodfitError):
        signs = {parse_model(model).sign for model in models}
        if signs and thread_count() > 1:
            command = [sys.executable, "-P", "-c", _SCORE + _LINE * (len(signs) > 1)]
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            stack.enter_context(helper)
            stack.callback(helper.kill)
