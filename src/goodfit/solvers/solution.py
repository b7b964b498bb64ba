"""What lines and curves have in common once they are solved. Arrays have one entry per group."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from goodfit import findings as kinds
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.rows import Observations
from goodfit.errors import quoted
from goodfit.findings import Finding
from goodfit.kernels.compiled import Bools, Floats
from goodfit.kernels.segments import Piece, pieces
from goodfit.metrics import likelihood, rules
from goodfit.metrics.moments import Totals
from goodfit.metrics.rules import Flags, Rule
from goodfit.models.quantity import Quantity


@dataclass(frozen=True)
class Errors:
    """A robust estimate of the parameters' covariance."""

    kind: str  # "HC0" to "HC3", or "cluster"
    # mixing.T @ mixing is the covariance along the orthonormal directions.
    mixing: Floats
    df: Floats
    units: Floats  # what `mixing` would be under classical errors

    def __getitem__(self, groups: Any) -> "Errors":
        return Errors(self.kind, self.mixing[groups], self.df[groups], self.units[groups])


@dataclass(frozen=True, eq=False)
class Solution(ABC):
    model: str
    response: Quantity
    observations: Observations
    names: tuple[str, ...]
    params: Floats  # finite stand-ins where `estimates` has NaN
    spread: Floats  # spread.T @ spread is the inverse of JᵀWJ
    totals: Totals
    errors: Errors | None

    kind: ClassVar[str]
    rules: ClassVar[tuple[Rule[Any], ...]]

    @property
    @abstractmethod
    def predictors(self) -> Columns:
        """The columns that a prediction needs."""

    @property
    @abstractmethod
    def converged(self) -> Bools: ...

    @property
    @abstractmethod
    def estimates(self) -> Floats:
        """The parameters as they are reported."""

    @property
    @abstractmethod
    def estimated(self) -> Bools:
        """Which parameters have a standard error."""

    @abstractmethod
    def predict(self, chunk: Chunk) -> Floats:
        """Return the model's value for each row, by the groups in `chunk.starts`."""

    @abstractmethod
    def residuals(self, chunk: Chunk) -> Floats: ...

    @abstractmethod
    def directions(self, chunk: Chunk, group: int = 0) -> Floats:
        """Return J @ spread.T, a row per observation: orthonormal columns under the weights."""

    @abstractmethod
    def refit(self, observations: Observations, response: Quantity | None = None) -> "Solution":
        """Return the same model fitted afresh to other rows, or to another response."""

    @property
    def needs_own_rows(self) -> bool:
        """Whether the model's value at one x depends on the other x beside it."""
        return False

    def undetermined(self, chunk: Chunk) -> Bools:
        """Return the new rows at which other solutions, as good as this one, would differ."""
        return np.zeros(len(chunk), bool)

    def __len__(self) -> int:
        return len(self.params)

    def named(self, flags: Bools) -> list[str]:
        """Return the parameters that are flagged in the first group."""
        return [name for name, flag in zip(self.names, flags[0], strict=True) if flag]

    def group(self, index: int) -> Self:
        one = slice(index, index + 1)
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        per_group: dict[str, Any] = {
            k: v[one] for k, v in parts.items() if isinstance(v, np.ndarray | Totals | Errors)
        }
        return replace(self, observations=self.observations.group(index), **per_group)

    @property
    def df(self) -> Floats:
        """The degrees of freedom of t tests."""
        return self.errors.df if self.errors else likelihood.df_resid(self.totals)

    @cached_property
    def covariance_root(self) -> Floats:
        if self.errors:
            return self.errors.mixing @ self.spread
        return np.asarray(self.spread * likelihood.sigma(self.totals)[:, None, None])

    @cached_property
    def std_errors(self) -> Floats:
        known = self.estimated & ~self.without_scatter
        return np.where(known, lengths(self.covariance_root, 1), np.nan)

    @cached_property
    def without_scatter(self) -> Bools:
        """Where a robust error is zero because the model absorbs the scatter it would measure."""
        if self.errors is None:
            return np.zeros(self.params.shape, bool)
        classical = lengths(self.spread, 1) * likelihood.sigma(self.totals)[:, None]
        return np.asarray(lengths(self.covariance_root, 1) < 1e-7 * classical)

    def prediction_errors(self, chunk: Chunk) -> Floats:
        """Return the standard error of the first group's curve at each row."""
        sigma = likelihood.sigma(self.totals)[0]

        def errors(part: Chunk) -> Floats:
            directions = self.directions(part)
            if self.errors:
                return lengths(directions @ self.errors.mixing[0].T, 1)
            return np.asarray(lengths(directions, 1) * sigma)

        return self.by_rows(errors, chunk)

    def leverage(self, chunk: Chunk, group: int = 0) -> Floats:
        return self.by_rows(lambda part: leverage_of(self.weighted_directions(part, group)), chunk)

    def weighted_directions(self, chunk: Chunk, group: int = 0) -> Floats:
        directions = self.directions(chunk, group)
        return directions if chunk.weights is None else directions * np.sqrt(chunk.weights)[:, None]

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

    @cached_property
    def flags(self) -> Flags:
        survey = self.observations.survey
        general = rules.flags_of(_ROBUST_RULES, self) + rules.flags_of(rules.FIT_RULES, self.totals)
        return [
            *rules.flags_of(self.rules, self),
            *general,
            (kinds.ROWS_DROPPED, survey.dropped > 0),
        ]

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the only group."""
        own = rules.findings_of((*self.rules, *_ROBUST_RULES), self)
        return (*own, *rules.findings_of(rules.FIT_RULES, self.totals), *self.shared_findings)

    @property
    def shared_findings(self) -> list[Finding]:
        """The findings that are about the data or the model, rather than one group's fit."""
        found = self.observations.findings
        if not self.response.expression.bare_column:
            message = f"R², sigma and AIC describe {self.response.name}, not the original scale."
            found.append(kinds.RESPONSE_TRANSFORMED.found(message, response=self.response.name))
        values = self.observations.survey.firsts.values
        for name in self.observations.request.required.values:
            if values[name].dtype.kind == "M":
                message = f"The dates in {name!r} count days since 1970-01-01."
                found.append(kinds.READ_AS.found(message, column=name))
        return found


def _has_no_robust_errors(solution: Solution) -> Any:
    errors = solution.errors
    if errors is None or errors.kind not in ("HC2", "HC3"):
        return False
    return np.isnan(errors.mixing).any(axis=(1, 2)) & (errors.df > 0) & solution.converged


def _without_scatter(solution: Solution) -> tuple[str, dict[str, Any]]:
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
        lambda s: s.errors is not None and s.errors.kind == "cluster" and s.errors.df == 0,
        lambda _: ("All rows are in one cluster; cluster-robust errors need at least two.", {}),
    ),
)


def leverage_of(directions: Floats) -> Floats:
    """Return each row's leverage from its weighted directions, with near 1 rounded to 1."""
    leverage = np.einsum("ij,ij->i", directions, directions)
    return np.where(leverage > 1 - 1e-9, 1.0, leverage)


def piece_rows(columns: int) -> int:
    return min(max((1 << 19) // (columns + 1), 4096), 1 << 16)


def lengths(vectors: Floats, axis: int) -> Floats:
    """Return Euclidean lengths, also where the squares would overflow or underflow."""
    with np.errstate(all="ignore"):
        along = np.moveaxis(vectors, axis, -1)  # einsum is far quicker than sum over a short axis
        found = np.sqrt(np.einsum("...i,...i->...", along, along))
        if found.size and not (found.min() > 1e-140 and found.max() < 1e140):
            found = np.hypot.reduce(vectors, axis)
    return np.asarray(found)
