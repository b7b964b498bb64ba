"""The null model for predictions that were made with an offset: a constant, plus that offset."""

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.families.links import Link
from goodfit.metrics.moments import Deviances
from goodfit.models.design import Formula
from goodfit.models.formula import Terms
from goodfit.models.variables import Offset, Variable, column_variable
from goodfit.solvers.linear.likelihood import fitted_at
from goodfit.solvers.reweighting import sums_of
from goodfit.solvers.solution import Solution


def deviances_beyond(offset: str, link: Link, further: float, given: Solution) -> Deviances:
    """Return the sums of one group's predictions, with no credit for what the offset predicts."""
    family, response, rows, held = given.family, given.response, given.rows, np.array([further])
    terms: Terms[Variable] = Terms([(Offset(offset, column_variable(offset)),)], True)
    null = fitted_at(held, Formula(terms).learn(rows), response, rows, family, link).means()

    def means(chunk: Chunk, _: slice) -> Floats:
        return given.predict(chunk)

    return sums_of(family, response, means, held, null, rows)[1]
