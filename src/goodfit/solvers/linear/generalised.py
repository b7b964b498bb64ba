"""The solution of a generalised linear model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats
from goodfit.data.chunk import Chunk
from goodfit.errors import quoted
from goodfit.families.links import Link
from goodfit.families.terms import mean_of, terms
from goodfit.kernels import cross_products
from goodfit.metrics import likelihood
from goodfit.rules import Described, Rule
from goodfit.solvers.findings import GENERAL_RULES
from goodfit.solvers.linear.passes import NO_GRADIENTS, Coordinates
from goodfit.solvers.linear.solution import LINEAR_RULES, LinearSolution
from goodfit.solvers.solution import Solution


def linear_predictor(
    at: Coordinates, coefficients: Floats, chunk: Chunk, x: Floats, exact: bool
) -> Floats:
    """`coefficients` combine the working columns into minus the predictor. `x` is the design."""
    slopes, shifts = coefficients[0, 1:-1], at.shifts[0, 1:-1]
    if (
        len(coefficients) == 1
        and not exact
        and np.abs(slopes) @ np.abs(shifts) < 1e3 * (1 + abs(coefficients[0, 0]))
    ):
        linear = np.einsum("j,ji->i", -slopes, x)
        linear += slopes @ shifts - coefficients[0, 0]
    else:
        linear, block = (
            np.zeros(x.shape[1]),
            cross_products.block_space.of(coefficients.shape[1])[0],
        )
        high, low = -coefficients, np.zeros(coefficients.shape)
        cross_products.combine(
            x, linear, linear[:0], chunk.starts, at.shifts, high, low, linear, NO_GRADIENTS, block
        )
    return np.asarray(linear + at.design.offset(chunk) if at.design.offsets else linear)


def means_at(
    at: Coordinates, link: Link, coefficients: Floats, exact: bool, chunk: Chunk, groups: slice
) -> Floats:
    own = Coordinates(at.design, at.response, at.shifts[groups])
    linear = linear_predictor(own, coefficients[groups], chunk, at.design.matrix(chunk), exact)
    return mean_of(link, linear)


def _separation(s: "GeneralisedSolution") -> Described:
    names = s.named(s.diverging)
    rows = "outcomes are predicted perfectly" if s.family.is_binomial else "counts are all zero"
    message = (
        f"For some values of the predictors the {rows}, so there is no finite estimate of "
        f"{quoted(names)}."
    )
    return message, {"parameters": names}


@dataclass(eq=False)
class GeneralisedSolution(LinearSolution):
    """Its products and basis are those of the last reweighting."""

    link_function: Link
    drift: Floats  # which way a parameter with no finite estimate runs off; else 0

    rules = (
        *LINEAR_RULES,
        Rule(kinds.SEPARATION, lambda s: s.diverging.any(axis=1), _separation),
        *GENERAL_RULES,
    )
    is_linear = False

    @property
    def link(self) -> Link:
        return self.link_function

    @property
    def diverging(self) -> Bools:
        return np.asarray(self.drift != 0)

    @property
    def estimated(self) -> Bools:
        return np.asarray(super().estimated & (self.drift == 0))

    def linear(self, chunk: Chunk, group: int | None = None) -> Floats:
        own, found = slice(None) if group is None else slice(group, group + 1), np.empty(len(chunk))
        shifts, coefficients = (
            self.shifts[own],
            np.where(self.converged[own, None], self.solved.residual[own], np.nan),
        )
        for piece in self.pieces(chunk):
            part, at = (
                chunk.piece(piece),
                Coordinates(self.mean, self.response, shifts[piece.groups]),
            )
            found[piece.rows] = linear_predictor(
                at, coefficients[piece.groups], part, self.mean.matrix(part), True
            )
        return found

    def means(self, chunk: Chunk, group: int | None) -> Floats:
        return self.family.within_range(mean_of(self.link, self.linear(chunk, group)))

    def predict(self, chunk: Chunk) -> Floats:
        return self.means(chunk, None)

    def residuals(self, chunk: Chunk) -> Floats:
        return self.response(chunk) - self.predict(chunk)

    def linear_q(self, chunk: Chunk, group: int = 0) -> Floats:
        return super().q(chunk, group)

    def q(self, chunk: Chunk, group: int = 0) -> Floats:
        slopes = terms(None, self.link, ("slope",), len(chunk), linear=self.linear(chunk, group))[0]
        return np.asarray(self.linear_q(chunk, group) * slopes[:, None])

    def nearby(self, chance: np.random.Generator) -> Self:
        residual, basis = self.solved.residual.copy(), self.solved.basis[0]
        sizes = likelihood.scale(self.moments)[0]
        residual[0, :-1] += sizes * chance.uniform(0.2, 0.5, len(basis)) @ basis
        return replace(self, solved=self.solved._replace(residual=residual))

    def turn_errors(self, group: int, turn: Floats) -> None:
        super().turn_errors(group, turn)
        self.solved.basis[group] = turn @ self.solved.basis[group]
        self.solved.basis_low[group] = 0

    def gain_over_null(self) -> tuple[float, bool]:
        return Solution.gain_over_null(self)
