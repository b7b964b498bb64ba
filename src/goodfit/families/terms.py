"""A family's arithmetic, row by row."""

from functools import lru_cache
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link
from goodfit.models.derivatives import Evaluator, Loss, evaluator
from goodfit.models.expression import of_definitions

# As near to the end of its range as a mean is taken to come.
LEAST_FLOOR = 1e-100
# Where a chunk keeps each row's further parameter, while a solver runs.
FURTHER = "(further)"


@lru_cache(maxsize=256)
def _evaluator(family: Family | None, link: Link | None, wanted: tuple[str, ...]) -> Evaluator:
    definitions = (*(family.definitions if family else ()), *(link.definitions if link else ()))
    expression, items = of_definitions(definitions, wanted)
    # Those that are most often single numbers come last.
    names = sorted(expression.columns, key=lambda name: {"w": 1, "a": 2, "floor": 3}.get(name, 0))
    return evaluator(expression, (), items, tuple(("column", name) for name in names))


def terms(
    family: Family | None,
    link: Link | None,
    wanted: tuple[str, ...],
    rows: int,
    floor: Any = LEAST_FLOOR,
    **columns: Any,
) -> Floats:
    """Return a row for each formula. With a `link`, the mean comes from the column `linear`."""
    columns["floor"] = floor
    return _evaluator(family, link, wanted)(columns, columns, rows)


@lru_cache(maxsize=64)
def loss_of(family: Family, floor: float) -> Loss | None:
    if family.is_least_squares:
        return None
    wanted = "sqrt(step_weight)/unit", "pull/sqrt(step_weight)/unit", "loss/unit/unit"
    return Loss(
        *of_definitions(family.definitions, (*wanted, "sqrt(information)", "start")),
        floor,
        family.known_dispersion,
    )


def prior_weights(chunk: Chunk) -> Any:
    return 1.0 if chunk.weights is None else chunk.weights


def per_row(values: Floats, chunk: Chunk) -> Any:
    """Return each row's value from its group's."""
    return float(values[0]) if len(values) == 1 else values.repeat(np.diff(chunk.starts))


def given_by(chunk: Chunk) -> dict[str, Any]:
    return {"w": prior_weights(chunk), "a": chunk.values.get(FURTHER, 1.0)}


def mean_of(link: Link, linear: Floats) -> Floats:
    if link is IDENTITY:
        return linear
    # The link's limits would turn a gap into a number.
    return np.asarray(terms(None, link, ("mu + 0*linear",), len(linear), linear=linear)[0])
