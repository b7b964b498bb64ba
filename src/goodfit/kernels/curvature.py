"""The covariance of a curve's parameters at a minimum, and which minima need a closer look."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from goodfit.arrays import Bools
from goodfit.kernels.compiled import (
    InIndices,
    InVector,
    Matrix,
    Stack,
    Vector,
    array_type,
    inner,
    trusting_kernel,
)
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Solver, Status, absorb, clear, column_length

# A standard error this many times its parameter is either a value near zero or a plateau.
_SUSPICIOUS = 30
# Beyond this, a parameter was stopped by the range of float64 and not by the data.
_EXTREME = 1e285

Flags = Annotated[Bools, array_type(bool, 2)]


class Curvature(NamedTuple):
    """One entry per job. Parameters on a bound are left out of the inverse."""

    inverses: Stack  # of the transposed triangular factor, for columns of unit length
    inflation: Matrix  # the lengths of their columns
    per_length: Matrix  # one over the length of each column of J; 0 if it is left out
    covariance_factor: Stack  # F, such that FᵀF is the inverse of JᵀWJ, in the user's units
    inside: Flags  # not on a bound
    suspicious: Flags
    extreme: Flags
    converged: Annotated[Bools, array_type(bool)]

    @classmethod
    def empty(cls, count: int, k: int) -> "Curvature":
        square, row = (count, k, k), (count, k)
        return cls(
            np.zeros(square),
            np.empty(row),
            np.empty(row),
            np.empty(square),
            np.empty(row, bool),
            np.empty(row, bool),
            np.empty(row, bool),
            np.empty(count, bool),
        )


@inner
def _invert(factor: Matrix, params: Vector, per_length: Vector, inverse: Matrix, s: Solver) -> None:
    k = len(params)
    clear(s.damped)
    clear(s.stack)
    for j in range(k):
        held, length = params[j] == s.lower[j] or params[j] == s.upper[j], column_length(factor, j)
        per_length[j] = 0.0 if held or not length > 1e-300 else 1 / length
        # A column that is left out becomes a unit vector of its own.
        s.stack[j, k + j] = held
        for i in range(0 if held else j + 1):
            s.stack[j, i] = factor[i, j] / length
    absorb(s.damped, s.stack, k, 2 * k)
    for column in range(k):
        for j in range(column, -1, -1):
            rest = 1.0 if j == column else 0.0
            for i in range(j + 1, column + 1):
                rest -= s.damped[j, i] * inverse[column, i]
            inverse[column, j] = rest / s.damped[j, j]


@trusting_kernel
def measure(
    jobs: Jobs, sizes: InIndices, units: InVector, most_inflation: float, out: Curvature, s: Solver
) -> bool:
    """Fill `out`, and return whether every job has converged with nothing to doubt.

    With an infinite `most_inflation`, the inverses are those that `out` holds already.
    """
    k, plain = len(s.best), True
    for job in range(len(jobs.groups)):
        params, inverse, unit = jobs.params[job], out.inverses[job], units[jobs.groups[job]]
        if most_inflation < math.inf:
            _invert(jobs.factors[job], params, out.per_length[job], inverse, s)
        variance = jobs.rss[job] / max(sizes[jobs.groups[job]] - k, 1)
        out.converged[job] = jobs.status[job] == Status.CONVERGED
        for j in range(k):
            per_length, size, squares = out.per_length[job, j], abs(params[j]), 0.0
            for i in range(k):
                squares += inverse[i, j] * inverse[i, j]
                out.covariance_factor[job, i, j] = inverse[i, j] * per_length / unit
            inflation = out.inflation[job, j] = math.sqrt(squares)
            error = inflation * per_length * math.sqrt(variance)
            out.inside[job, j] = (params[j] != s.lower[j]) & (params[j] != s.upper[j])
            out.suspicious[job, j] = (error > _SUSPICIOUS * size) & (variance > 1e-26)
            in_range = (max(size, size / unit) < _EXTREME) & (min(size, size / unit) > 1 / _EXTREME)
            out.extreme[job, j] = (size != 0) & ~in_range
            out.converged[job] &= ~out.extreme[job, j]
            plain &= (inflation < most_inflation) & ~out.suspicious[job, j]
        plain &= out.converged[job]
    return plain
