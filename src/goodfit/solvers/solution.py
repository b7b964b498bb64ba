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
from goodfit.errors import quoted
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.kernels.segments import Piece, piece_rows, pieces
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.findings import FIT_RULES
from goodfit.metrics.moments import Moments
from goodfit.models.mean import MeanFunction
from goodfit.models.quantity import Quantity
from goodfit.rules import Described, Flags, Rule, findings_of, flags_of


@dataclass(frozen=True)
class Sandwich:
    """A robust estimate of the parameters' covariance."""

    kind: str  # "HC0" to "HC3", or "cluster"
    mixing: Floats  # M, such that MᵀM is the covariance along the columns of Q
    df: Floats
    units: Floats  # what `mixing` would be under classical errors

    def __getitem__(self, groups: Any) -> "Sandwich":
        return Sandwich(self.kind, self.mixing[groups], self.df[groups], self.units[groups])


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

    rules: ClassVar[tuple[Rule[Any], ...]] = ()
    is_fitted: ClassVar[bool] = True  # here, so that it is known how each row moved it

    def __len__(self) -> int:
        return len(self.params)

    @property
    def names(self) -> tuple[str, ...]:
        return self.mean.params

    @property
    def converged(self) -> Bools:
        return self.rows.n > 0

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
            if isinstance(value, tuple):
                return type(value)(*map(part, value))
            return value[one] if isinstance(value, np.ndarray | Moments | Sandwich) else value

        parts = {field.name: part(getattr(self, field.name)) for field in fields(self)}
        parts["rows"] = self.rows.group(index)
        return replace(self, **parts)

    def refit(self, rows: Rows, response: Quantity | None = None) -> "Solution":
        """Return the same model fitted afresh to other rows, or to another response."""
        return self.solver(self.model, response or self.response, self._mean_for(rows), rows)

    def _mean_for(self, rows: Rows) -> MeanFunction:
        return self.mean

    def nearby(self, chance: np.random.Generator) -> Self:
        """Return the solution moved off its estimates, which could be a special case."""
        errors = np.minimum(np.nan_to_num(self.std_errors), 0.02 * np.abs(self.params))
        return replace(self, params=self.params + errors * chance.uniform(0.5, 1, errors.shape))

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

    def working_weights(self, chunk: Chunk) -> Floats | None:
        return self.moments.family.working_weights(chunk.weights)

    def weighted(self, values: Floats, chunk: Chunk) -> Floats:
        """Return the rows of `values` times the roots of their working weights."""
        weights = self.working_weights(chunk)
        return values if weights is None else np.asarray((values.T * np.sqrt(weights)).T)

    def weighted_q(self, chunk: Chunk, group: int = 0) -> Floats:
        return self.weighted(self.q(chunk, group), chunk)

    def pearson_residuals(self, chunk: Chunk) -> Floats:
        """Return the residuals, weighted so that a sound model's have one spread throughout."""
        return self.weighted(self.residuals(chunk), chunk)

    def leverage(self, chunk: Chunk, group: int = 0) -> Floats:
        return self.by_rows(lambda part: leverage_of(self.weighted_q(part, group)), chunk)

    @property
    def df(self) -> Floats:
        """The degrees of freedom of t tests."""
        return self.sandwich.df if self.sandwich else likelihood.test_df(self.moments)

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

    def prediction_errors(self, chunk: Chunk) -> Floats:
        """Return the standard error of the first group's curve at each row."""

        def errors(part: Chunk) -> Floats:
            if self.sandwich:
                return lengths(self.q(part) @ self.sandwich.mixing[0].T, 1)
            return np.asarray(lengths(self.q(part), 1) * likelihood.scale(self.moments)[0])

        return self.by_rows(errors, chunk)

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

    @lazy
    def flags(self) -> Flags:
        return [
            *flags_of((*self.rules, *_ROBUST_RULES), self),
            *flags_of(FIT_RULES, self.moments),
            (kinds.ROWS_DROPPED, self.rows.counts.dropped > 0),
        ]

    @lazy
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the only group."""
        own = findings_of((*self.rules, *_ROBUST_RULES), self)
        return (*own, *findings_of(FIT_RULES, self.moments), *self.general_findings)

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


def _has_no_robust_errors(solution: Solution) -> Any:
    sandwich = solution.sandwich
    if sandwich is None or sandwich.kind not in ("HC2", "HC3"):
        return False
    return np.isnan(sandwich.mixing).any(axis=(1, 2)) & (sandwich.df > 0) & solution.converged


def _without_scatter(solution: Solution) -> Described:
    names = solution.named(solution.without_scatter)
    message = (
        f"A robust error is undefined for {quoted(names)}: the model fits the one row or cluster "
        "that it would come from."
    )
    return message, {"parameters": names}


_ROBUST_RULES: tuple[Rule[Solution], ...] = (
    Rule(
        kinds.INFLUENTIAL_POINT,
        _has_no_robust_errors,
        lambda _: ("A row has leverage 1, so HC2 and HC3 errors are undefined; HC1 is not.", {}),
    ),
    Rule(kinds.TOO_FEW_ROWS, lambda s: s.without_scatter.any(axis=1), _without_scatter),
    Rule(
        kinds.TOO_FEW_ROWS,
        lambda s: s.sandwich is not None and s.sandwich.kind == "cluster" and s.sandwich.df == 0,
        lambda _: ("All rows are in one cluster; cluster-robust errors need at least two.", {}),
    ),
)


def leverage_of(q: Floats) -> Floats:
    """Return each row's leverage from its weighted row of Q, with near 1 rounded to 1."""
    leverage = np.einsum("ij,ij->i", q, q)
    return np.where(leverage > 1 - 1e-9, 1.0, leverage)
