"""Checking that a family suits the observations, and turning successes into proportions."""

from typing import Any

import numpy as np

from goodfit.arrays import Bools, anywhere
from goodfit.data.chunk import Chunk
from goodfit.data.cleaning import RowFunction
from goodfit.errors import GoodfitError
from goodfit.families.family import Family
from goodfit.families.terms import prior_weights
from goodfit.models.quantity import Quantity

# Where a chunk keeps what its proportions were made from.
SUCCESSES, TRIALS = "(successes)", "(trials)"


def trials_of(chunk: Chunk) -> Any:
    return chunk.values.get(TRIALS, 1.0)


def _refuse(quantity: RowFunction, chunk: Chunk, faults: Bools, mend: str) -> None:
    if anywhere(faults):
        raise GoodfitError(
            f"{quantity.name!r} cannot be used {quantity.locate(chunk, faults)}. {mend}"
        )


def check_values(family: Family, response: Quantity, whole: bool, chunk: Chunk) -> None:
    for faults, mend in family.faults(response(chunk), whole):
        _refuse(response, chunk, faults, mend)


def as_proportions(response: Quantity, trials: RowFunction, chunk: Chunk) -> Chunk:
    """Return the rows with y over its trials, weighted by them."""
    if not (column := response.expression.bare_column):
        raise GoodfitError(
            f"With trials=, the response is a column of counts, not {response.name}."
        )
    y, n = response(chunk), trials.unchecked(chunk)
    _refuse(
        trials,
        chunk,
        ~((n >= 1) & (n == np.rint(n)) & (n < np.inf)),
        "Trials are a whole number from 1 up. Correct it, or leave the row out.",
    )
    mend = "Successes are a whole number, not a proportion. Give their count."
    _refuse(response, chunk, np.abs(y - np.rint(y)) > 1e-9 * n, mend)
    if anywhere(faults := (y < 0) | (y > n)):
        raise GoodfitError(
            f"{response.name!r} is not between 0 and its {n[faults][0]:g} trials "
            f"{response.locate(chunk, faults)}. Check that y counts the successes, and trials= all."
        )
    chunk = chunk.with_values({column: y / n, SUCCESSES: y, TRIALS: n})
    return chunk.with_weights(n * prior_weights(chunk))
