"""What lines and curves have in common once they are solved. Arrays have one entry per group.

J is the Jacobian of the mean and W holds the working weights. With F the covariance factor,
Q = JFᵀ has orthonormal columns under W, as in the QR factorisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, everywhere, lengths
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.families.distributions import special
from goodfit.families.family import Family
from goodfit.families.links import IDENTITY, Link
from goodfit.families.observations import trials_of
from goodfit.families.terms import LEAST_FLOOR, per_row, prior_weights, terms
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.kernels.segments import Piece, piece_rows, pieces
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.findings import fit_rules
from goodfit.metrics.moments import Moments
from goodfit.models.mean import MeanFunction
from goodfit.models.quantity import Quantity
from goodfit.rules import Flags, Rule, findings_of, flags_of


@dataclass(frozen=True)
class Sandwich:
    """A robust estimate of the parameters' covariance."""

    kind: str  # "HC0" to "HC3", or "cluster"; if it is `given`, any name
    mixing: Floats  # M, such that MᵀM is the covariance along the columns of Q
    df: Floats
    units: Floats  # what `mixing` would be under classical errors
    given: bool = False  # by another library, so that it cannot be worked out for another model

    def __getitem__(self, groups: Any) -> "Sandwich":
        return replace(
            self, mixing=self.mixing[groups], df=self.df[groups], units=self.units[groups]
        )


@dataclass(eq=False)
class Solution:
    model: str
    response: Quantity
    mean: MeanFunction
    rows: Rows
    params: Floats  # finite stand-ins where `estimates` has NaN
    covariance_factor: Floats  # F, such that FᵀF is the inverse of JᵀWJ
    moments: Moments
    solver: Callable[..., "Solution"]  # takes the first four fields
    sandwich: Sandwich | None = field(default=None, kw_only=True)
    settled: Bools | None = field(default=None, kw_only=True)  # None where nothing is iterated
    floor: float = field(default=LEAST_FLOOR, kw_only=True)  # see `reweighting`
    edge: Floats | None = field(default=None, kw_only=True)  # see `edges`
    # Under weights that name the response: by how many errors they shift the worst estimate.
    weight_bias: Floats | None = field(default=None, kw_only=True)

    rules: ClassVar[tuple[Rule[Any], ...]] = ()
    is_linear: ClassVar[bool] = False  # in y, so that the algebra of least squares is exact
    is_fitted: ClassVar[bool] = True  # here, so that it is known how each row moved it

    def __len__(self) -> int:
        return len(self.params)

    @property
    def names(self) -> tuple[str, ...]:
        return self.mean.params

    @property
    def family(self) -> Family:
        return self.moments.family

    @property
    def link(self) -> Link:
        return IDENTITY

    @property
    def converged(self) -> Bools:
        return self.rows.n > 0 if self.settled is None else self.settled

    @property
    def estimates(self) -> Floats:
        """The parameters as they are reported."""
        return self.params

    @property
    def estimated(self) -> Bools:
        """Which parameters have a standard error."""
        return np.zeros(self.params.shape, bool)

    @property
    def fixed(self) -> tuple[str, ...]:
        return ()

    @property
    def shared(self) -> tuple[str, ...]:
        return ()

    @property
    def derived(self) -> dict[str, tuple[Floats, Floats]]:
        """Each derived quantity's values and standard errors."""
        return {}

    @property
    def is_arbitrary(self) -> Bools:
        """Where the data give the model no shape at all."""
        return np.zeros(len(self), bool)

    def named(self, flags: Bools) -> list[str]:
        """Return the parameters that are flagged in the first group."""
        return [name for name, flag in zip(self.names, flags[0], strict=True) if flag]

    def checked(self) -> Self:
        """Return the solution, once it is sure that its rows have not changed."""
        self.rows.checked()
        return self

    def group(self, index: int) -> Self:
        one = slice(index, index + 1)

        def part(value: Any) -> Any:
            if isinstance(value, tuple) and not isinstance(value, Link):
                return type(value)(*map(part, value))
            return value[one] if isinstance(value, np.ndarray | Moments | Sandwich) else value

        parts = {field.name: part(getattr(self, field.name)) for field in fields(self)}
        parts["rows"] = self.rows.group(index)
        return replace(self, **parts)

    def refit(self, rows: Rows, response: Quantity | None = None, **changes: Any) -> "Solution":
        """Return the same model fitted afresh to other rows, or to another response."""
        return self.solver(
            self.model, response or self.response, self._mean_for(rows), rows, **changes
        )

    def _mean_for(self, rows: Rows) -> MeanFunction:
        return self.mean

    def nearby(self, chance: np.random.Generator) -> Self:
        """Return the solution moved off its estimates, which could be a special case."""
        errors = np.minimum(np.nan_to_num(self.std_errors), 0.02 * np.abs(self.params))
        return replace(self, params=self.params + errors * chance.uniform(0.5, 1, errors.shape))

    def turn_errors(self, group: int, turn: Floats) -> None:
        """Recombine the columns of a group's Q. Only the solver that made the solution may."""
        self.covariance_factor[group] = turn @ self.covariance_factor[group]

    def gain_over_null(self) -> tuple[float, bool]:
        """Return the fall in RSS from the null model, and whether that model is the mean."""
        return self.moments.yy[0] - metrics.unexplained(self.moments)[0], True

    def predict(self, chunk: Chunk) -> Floats:
        """Return the model's value for each row, by the groups in `chunk.starts`."""
        return self.mean.value(chunk, self.params[0])

    def residuals(self, chunk: Chunk) -> Floats:
        return self.response(chunk) - self.predict(chunk)

    def undetermined(self, chunk: Chunk) -> Bools:
        """Return the new rows at which other solutions, as good as this one, would differ."""
        return np.zeros(len(chunk), bool)

    def q(self, chunk: Chunk, group: int = 0) -> Floats:
        factor = self.covariance_factor[group]
        used = factor.any(axis=0)
        return np.asarray(self.mean.jacobian(chunk, self.params[group])[used].T @ factor[:, used].T)

    def means(self, chunk: Chunk, group: int | None) -> Floats:
        """Return one group's predictions for all the rows; for None, each row's own group's."""
        if group is None or len(self) == 1:
            return self.predict(chunk)
        return self.family.within_range(self.mean.value(chunk, self.params[group]))

    def terms(self, wanted: str, chunk: Chunk, group: int | None = None) -> Floats:
        """Return a formula in the family's own terms for each row."""

        def own(values: Floats) -> Any:
            return per_row(values, chunk) if group is None else float(values[group])

        a, floor = (
            own(likelihood.further(self.moments)),
            LEAST_FLOOR if self.edge is None else own(self.edge),
        )
        given = {
            "y": self.response(chunk),
            "mu": self.means(chunk, group),
            "w": prior_weights(chunk),
        }
        return np.asarray(terms(self.family, None, (wanted,), len(chunk), floor, a=a, **given)[0])

    def working_weights(self, chunk: Chunk, group: int | None = None) -> Floats | None:
        return (
            chunk.weights
            if self.family.is_least_squares
            else self.terms("information", chunk, group)
        )

    def weighted(self, values: Floats, chunk: Chunk, group: int | None = None) -> Floats:
        """Return the rows of `values` times the roots of their working weights."""
        weights = self.working_weights(chunk, group)
        return values if weights is None else np.asarray((values.T * np.sqrt(weights)).T)

    def weighted_q(self, chunk: Chunk, group: int = 0) -> Floats:
        return self.weighted(self.q(chunk, group), chunk, group)

    def pearson_residuals(self, chunk: Chunk) -> Floats:
        """Return the residuals, weighted so that a sound model's have one spread throughout."""
        if not self.family.is_least_squares:
            return self.terms("pull/sqrt(information)", chunk)
        return self.weighted(self.residuals(chunk), chunk)

    def quantile_residuals(self, chunk: Chunk) -> Floats:
        """Return Dunn and Smyth's (1996) residuals, which are normal if the model is right."""
        further, mu = per_row(likelihood.further(self.moments), chunk), self.predict(chunk)
        with np.errstate(all="ignore"):
            below, above = self.family.tails(
                self.response(chunk), mu, prior_weights(chunk), further, trials_of(chunk)
            )
        if self.family.is_discrete:
            # A count stands for a range of chances, within which it is put at random.
            own, share = np.maximum(1 - below - above, 0), np.random.default_rng(0).random(len(mu))
            below, above = below + share * own, above + (1 - share) * own
        size = -special().ndtri(np.maximum(np.minimum(below, above), 1e-300))
        return np.asarray(np.where(below < above, -size, size))

    def leverage(self, chunk: Chunk, group: int = 0) -> Floats:
        return self.by_rows(lambda part: leverage_of(self.weighted_q(part, group)), chunk)

    @property
    def df(self) -> Floats:
        """The degrees of freedom of t tests."""
        return self.sandwich.df if self.sandwich else likelihood.test_df(self.moments)

    @property
    def profile_df(self) -> Floats:
        """Those of profiles and bands. They hold theta, and t allows for its error."""
        if self.sandwich or not (self.family.is_discrete and self.family.further):
            return self.df
        estimated = (likelihood.further(self.moments) < np.inf) & (
            likelihood.charged(self.moments) > self.moments.p
        )
        return np.where(estimated, likelihood.df_resid(self.moments), self.df)

    @property
    def covariance_root(self) -> Floats:
        if self.sandwich:
            return self.sandwich.mixing @ self.covariance_factor
        return np.asarray(self.covariance_factor * likelihood.scale(self.moments)[:, None, None])

    @property
    def _classical_errors(self) -> Floats:
        errors = lengths(self.covariance_factor, 1)
        errors *= likelihood.scale.by_group(self.moments)
        return errors

    @property
    def std_errors(self) -> Floats:
        if self.sandwich:
            known, errors = self.estimated & ~self.without_scatter, lengths(self.covariance_root, 1)
        else:
            known, errors = self.estimated, self._classical_errors
        return errors if everywhere(known) else np.where(known, errors, np.nan)

    @lazy
    def without_scatter(self) -> Bools:
        """Where a robust error is zero because the model absorbs the scatter it would measure."""
        if self.sandwich is None:
            return np.zeros(self.params.shape, bool)
        return lengths(self.covariance_root, 1) < 1e-7 * self._classical_errors

    def spread(self, q: Floats) -> Floats:
        """Return the first group's standard error along each of these rows of Q."""
        if self.sandwich:
            return lengths(q @ self.sandwich.mixing[0].T, 1)
        return np.asarray(lengths(q, 1) * likelihood.scale(self.moments)[0])

    def prediction_errors(self, chunk: Chunk) -> Floats:
        return self.by_rows(lambda part: self.spread(self.q(part)), chunk)

    def pieces(self, chunk: Chunk) -> list[Piece]:
        return pieces(chunk.starts, piece_rows(len(self.names)))

    def parts(self, chunk: Chunk) -> Iterator[tuple[int, slice]]:
        """Yield each group's number and its rows, a piece at a time if they are many."""
        for piece in self.pieces(chunk):
            edges = (piece.starts + piece.rows.start).tolist()
            yield from enumerate(map(slice, edges, edges[1:]), piece.groups.start)

    def by_rows(self, function: Callable[[Chunk], Floats], chunk: Chunk) -> Floats:
        """Apply a row-wise function piece by piece, so that no whole design is ever held."""
        return np.concatenate([function(chunk.piece(piece)) for piece in self.pieces(chunk)])

    @property
    def _fit_rules(self) -> tuple[Rule[Moments], ...]:
        return fit_rules(self.family, self.sandwich is not None)

    @lazy
    def flags(self) -> Flags:
        return [
            *flags_of(self.rules, self),
            *flags_of(self._fit_rules, self.moments),
            (kinds.ROWS_DROPPED, self.rows.counts.dropped > 0),
        ]

    @lazy
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the only group."""
        own = findings_of(self.rules, self)
        return (*own, *findings_of(self._fit_rules, self.moments), *self.general_findings)

    @property
    def general_findings(self) -> list[Finding]:
        """The findings that are about the data or the model, rather than one group's fit."""
        found = self.rows.findings
        if not self.response.expression.bare_column:
            message = f"R², sigma and AIC describe {self.response.name}, not the original scale."
            found.append(kinds.RESPONSE_TRANSFORMED.found(message, response=self.response.name))
        for name in self.rows.selection.required.values:
            if self.rows.counts.firsts.values[name].dtype.kind == "M":
                message = f"The dates in {name!r} count days since 1970-01-01."
                found.append(kinds.READ_AS.found(message, column=name))
        return found


def leverage_of(q: Floats) -> Floats:
    """Return each row's leverage from its weighted row of Q, with near 1 rounded to 1."""
    leverage = np.einsum("ij,ij->i", q, q)
    return np.where(leverage > 1 - 1e-9, 1.0, leverage)
