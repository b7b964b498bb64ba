"""The part of a model that says where observations are centred."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.numbers import as_floats


class MeanFunction(ABC):
    """A design, a curve, or predictions that were made elsewhere."""

    kind: ClassVar[str]
    needs_own_rows = False  # its value at one x depends on the other x beside it
    learns_span = False  # what it can represent depends on the rows, as a spline's knots do

    @property
    @abstractmethod
    def params(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def predictors(self) -> Columns:
        """The columns that a prediction needs."""

    @abstractmethod
    def jacobian(self, chunk: Chunk, params: Floats) -> Floats:
        """Return the derivatives by the parameters, as (parameter, row)."""

    def value(self, chunk: Chunk, params: Floats) -> Floats:
        """Return the mean of each row, for one set of parameters."""
        return params @ self.jacobian(chunk, params)

    def is_defined(self, chunk: Chunk) -> Bools:
        """Return which new rows lie within the domain of the predictors."""
        return np.ones(len(chunk), bool)

    @property
    def is_straight(self) -> bool:
        """Whether it is a line or a polynomial, which a log axis would bend out of recognition."""
        return False


@dataclass(frozen=True)
class Predictions(MeanFunction):
    column: str
    names: tuple[str, ...] = ()  # of the other library's parameters, on which nothing here depends

    kind = "predictions"

    @property
    def params(self) -> tuple[str, ...]:
        return self.names

    @property
    def predictors(self) -> Columns:
        return Columns((self.column,))

    def jacobian(self, chunk: Chunk, params: Floats) -> Floats:
        return np.zeros((len(params), len(chunk)))

    def value(self, chunk: Chunk, params: Floats) -> Floats:
        return as_floats(chunk.values[self.column])
