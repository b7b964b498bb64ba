"""The two passes of a linear fit: the cross-products, and the residuals."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.kernels import cross_products
from goodfit.kernels.compiled import Floats
from goodfit.kernels.double_double import add_arrays
from goodfit.kernels.moments import MOMENTS, Moments
from goodfit.kernels.segments import Piece, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import folding
from goodfit.models.design import Design
from goodfit.models.quantity import Quantity
from goodfit.solvers.solution import piece_rows

_scratch = threading.local()
_NO_GRADIENTS = np.empty((0, 0))


def _blocks(columns: int) -> tuple[Floats, Floats]:
    if getattr(_scratch, "columns", None) != columns:
        _scratch.blocks = cross_products.block_space(columns), cross_products.block_space(columns)
        _scratch.columns = columns
    return _scratch.blocks  # type: ignore[no-any-return]


class Products(NamedTuple):
    """The mergeable state of a linear fit."""

    high: Floats
    low: Floats
    largest: Floats

    @classmethod
    def zeros(cls, groups: int, columns: int) -> "Products":
        high, low = np.zeros((2, groups, columns, columns))
        return cls(high, low, np.zeros((groups, columns)))

    def merged(self, other: "Products") -> "Products":
        high, low = add_arrays((self.high, self.low), (other.high, other.low))
        return Products(high, low, np.maximum(self.largest, other.largest))


class Misfit(NamedTuple):
    moments: Moments
    gradients: Floats

    def merged(self, other: "Misfit") -> "Misfit":
        return Misfit(folding.merged(self.moments, other.moments), self.gradients + other.gradients)


State = TypeVar("State", Products, Misfit)


def _store(total: State, chunk: Chunk, piece: Piece, state: State) -> None:
    """Put a piece's state in its place, merged with those of its group's earlier pieces."""
    if piece.rows.start > chunk.starts[piece.groups.start]:
        state = type(state)._make(array[piece.groups] for array in total).merged(state)
    for target, array in zip(total, state, strict=True):
        # As bytes, since NumPy copies records a field at a time.
        target[piece.groups].view(np.uint8)[:] = array.view(np.uint8)


@dataclass(frozen=True)
class Coordinates:
    """A model's working columns: [1, x - shift, y - shift], with a shift for each group."""

    design: Design
    response: Quantity
    shifts: Floats

    def _pieces(self, chunk: Chunk) -> list[Piece]:
        return pieces(chunk.starts, piece_rows(self.shifts.shape[1]))

    def products(self, scales: Floats, exact: bool, chunk: Chunk) -> Products:
        columns = self.shifts.shape[1]

        def fold(piece: Piece) -> Products:
            part, state = chunk.piece(piece), Products.zeros(len(piece.starts) - 1, columns)
            x, y = self.design.matrix(part), folding.plain(self.response.from_origin(part))
            frame = piece.starts, self.shifts[piece.groups], scales[piece.groups]
            cross_products.fold(
                x, y, folding.plain(part.weights), *frame, exact, *state, *_blocks(columns)
            )
            return state

        parts = self._pieces(chunk)
        if len(parts) == 1:
            return fold(parts[0])
        total = Products.zeros(*self.shifts.shape)

        run_tasks(fold, parts, partial(_store, total, chunk), "Fitting")
        return total

    def _combine(
        self, high: Floats, low: Floats, part: Chunk, piece: Piece, y: Floats, gradients: Floats
    ) -> Floats:
        out, groups = np.empty(len(part)), piece.groups
        rows = self.design.matrix(part), y, folding.plain(part.weights), piece.starts
        combination = self.shifts[groups], high[groups], low[groups]
        cross_products.combine(*rows, *combination, out, gradients, _blocks(high.shape[1])[0])
        return out

    def misfit(self, high: Floats, low: Floats, with_gradients: bool, chunk: Chunk) -> Misfit:
        """Fold the residuals, which are the combination high + low of the working columns."""
        total = Misfit(np.zeros(len(high), MOMENTS), np.zeros(high.shape))

        def fold(piece: Piece) -> Misfit:
            part = chunk.piece(piece)
            y = folding.plain(self.response.from_origin(part))
            gradients = np.zeros(high[piece.groups].shape)
            wanted = gradients if with_gradients else _NO_GRADIENTS
            e = self._combine(high, low, part, piece, y, wanted)
            w = folding.plain(part.weights)
            return Misfit(folding.fold_values(y, e, w, piece.starts, residuals=True), gradients)

        parts = self._pieces(chunk)
        if len(parts) == 1:
            return fold(parts[0])
        run_tasks(fold, parts, partial(_store, total, chunk), "Fitting")
        return total

    def combination(self, high: Floats, low: Floats, chunk: Chunk, observed: bool) -> Floats:
        """Return the residuals; or, with a response of zero in place of the `observed`, -f."""
        out = np.empty(len(chunk))

        def fill(piece: Piece) -> None:
            part = chunk.piece(piece)
            y = (
                self.response.from_origin(part)
                if observed
                else np.full(len(part), -self.response.origin)
            )
            out[piece.rows] = self._combine(high, low, part, piece, folding.plain(y), _NO_GRADIENTS)

        run_tasks(fill, self._pieces(chunk))
        return out
