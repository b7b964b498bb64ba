"""The two passes of a linear fit: the cross-products, and the residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import contiguous
from goodfit.data.rows import Rows
from goodfit.kernels import cross_products
from goodfit.kernels.double_double import add_arrays
from goodfit.kernels.moments import Records, empty_records
from goodfit.kernels.segments import Piece, piece_rows, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import folding
from goodfit.models.design import Design
from goodfit.models.quantity import Quantity

NO_GRADIENTS = np.empty((0, 0))


class Products(NamedTuple):
    """The mergeable state of a linear fit."""

    high: Floats
    low: Floats
    largest: Floats

    @classmethod
    def zeros(cls, groups: int, columns: int) -> "Products":
        square = groups, columns, columns
        return cls(np.zeros(square), np.zeros(square), np.zeros((groups, columns)))

    def merged(self, other: "Products") -> "Products":
        high, low = add_arrays((self.high, self.low), (other.high, other.low))
        return Products(high, low, np.maximum(self.largest, other.largest))


class Misfit(NamedTuple):
    records: Records
    gradients: Floats

    def merged(self, other: "Misfit") -> "Misfit":
        return Misfit(folding.merged(self.records, other.records), self.gradients + other.gradients)


State = TypeVar("State", bound=Any)  # a named tuple of arrays, with `merged`


def _store(starts: Ints, total: State, piece: Piece, state: State) -> None:
    """Put a piece's state in its place, merged with those of its group's earlier pieces."""
    if piece.rows.start > starts[piece.groups.start]:
        state = type(state)._make(array[piece.groups] for array in total).merged(state)
    for target, array in zip(total, state, strict=True):
        # As bytes, since NumPy copies records a field at a time.
        target[piece.groups].view(np.uint8)[:] = array.view(np.uint8)


@dataclass(slots=True)
class Coordinates:
    """A model's working columns: [1, x - shift, y - shift], with a shift for each group."""

    design: Design
    response: Quantity
    shifts: Floats

    @classmethod
    def at_first_rows(cls, design: Design, response: Quantity, rows: Rows) -> "Coordinates":
        counts, n = rows.counts, rows.counts.n
        # Making the design of a few rows is quicker than taking the first of them.
        firsts = counts.examples if len(counts.examples.rows.ids) < 200 else counts.firsts
        shifts = np.zeros((len(n), len(design.origins) + 2))
        x, y = design.matrix(firsts), response.from_origin(firsts)
        if counts.keys is None and len(y):
            shifts[0, 1:-1], shifts[0, -1] = x[:, 0], y[0]
        else:
            shifts[n > 0, 1:-1], shifts[n > 0, -1] = x.T, y
        return cls(design, response, shifts)

    @property
    def origins(self) -> Floats:
        """What each working column has lost already, before its shift."""
        return np.array((0.0, *self.design.origins.tolist(), self.response.origin))

    def in_pieces(
        self, fold: Callable[..., State], total: State, chunk: Chunk, *arrays: Floats
    ) -> State:
        """Fold many rows a piece at a time, each with its own groups' part of the `arrays`."""

        def of_piece(piece: Piece) -> State:
            own = Coordinates(self.design, self.response, self.shifts[piece.groups])
            return fold(own, *(array[piece.groups] for array in arrays), chunk=chunk.piece(piece))

        parts = pieces(chunk.starts, piece_rows(self.shifts.shape[1]))
        run_tasks(of_piece, parts, partial(_store, chunk.starts, total), "Fitting")
        return total

    def products(self, scales: Floats, exact: bool, chunk: Chunk) -> Products:
        groups, columns = self.shifts.shape
        state = Products.zeros(groups, columns)
        if len(chunk.rows.ids) > piece_rows(columns):
            return self.in_pieces(partial(Coordinates.products, exact=exact), state, chunk, scales)
        x, y = self.design.matrix(chunk), contiguous(self.response.from_origin(chunk))
        frame, blocks = (chunk.starts, self.shifts, scales), cross_products.block_space.of(columns)
        cross_products.fold(x, y, contiguous(chunk.weights), *frame, exact, *state, *blocks)
        return state

    def _combine(
        self, high: Floats, low: Floats, chunk: Chunk, y: Floats, gradients: Floats
    ) -> Floats:
        out, block = np.empty(len(y)), cross_products.block_space.of(high.shape[1])[0]
        rows = self.design.matrix(chunk), y, contiguous(chunk.weights), chunk.starts
        cross_products.combine(*rows, self.shifts, high, low, out, gradients, block)
        return out

    def misfit(self, high: Floats, low: Floats, with_gradients: bool, chunk: Chunk) -> Misfit:
        """Fold the residuals, which are the combination high + low of the working columns."""
        groups, columns = high.shape
        gradients = np.zeros((groups, columns * with_gradients))
        if len(chunk.rows.ids) > piece_rows(columns):
            fold = partial(Coordinates.misfit, with_gradients=with_gradients)
            return self.in_pieces(fold, Misfit(empty_records(groups), gradients), chunk, high, low)
        y = contiguous(self.response.from_origin(chunk))
        e = self._combine(high, low, chunk, y, gradients)
        return Misfit(
            folding.fold_values(y, e, contiguous(chunk.weights), chunk.starts, True), gradients
        )

    def combination(self, high: Floats, low: Floats, chunk: Chunk, observed: bool) -> Floats:
        """Return the residuals; or, with a response of zero in place of the `observed`, -f."""
        out = np.empty(len(chunk))

        def fill(piece: Piece) -> None:
            part, groups = chunk.piece(piece), piece.groups
            y = (
                self.response.from_origin(part)
                if observed
                else np.full(len(part), -self.response.origin)
            )
            own = Coordinates(self.design, self.response, self.shifts[groups])
            out[piece.rows] = own._combine(
                high[groups], low[groups], part, contiguous(y), NO_GRADIENTS
            )

        run_tasks(fill, pieces(chunk.starts, piece_rows(self.shifts.shape[1])))
        return out
