"""One model fitted to many selections of its rows at once, along the group axis."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from goodfit.arrays import Ints
from goodfit.data.chunk import Chunk
from goodfit.data.labels import Labels
from goodfit.data.rows import read_rows
from goodfit.errors import GoodfitError
from goodfit.solvers.solution import Solution

# How many rows, over all selections, are held at a time.
STACKED_ROWS = 1_000_000
_SELECTION = "(selection)"


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= least):
        raise GoodfitError(f"{name} is {value!r}. Give a whole number from {least} up.")


def refit_each(solution: Solution, chunk: Chunk, counts: Ints) -> Solution:
    """Return a solution whose group g is fitted to counts[g, i] copies of each row i."""
    selections, rows = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(chunk))
    stack = chunk.take(rows)
    labels = {**stack.labels, _SELECTION: Labels(selections, np.arange(len(counts)))}
    # The rows have their weights already.
    selection = replace(solution.rows.selection, by=(_SELECTION,), weights=None)
    return solution.refit(read_rows(None, selection, replace(stack, labels=labels)))
