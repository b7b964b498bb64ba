"""`Sums`: the state of a score, for callers who do their own batching."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from goodfit.api.inputs import open_inputs
from goodfit.data.cleaning import no_rows
from goodfit.data.opening import open_arrays
from goodfit.errors import GoodfitError
from goodfit.kernels.moments import MOMENTS, Records
from goodfit.metrics.scoring import Compared, Scored, merge_columns, score_chunk
from goodfit.models.roles import select
from goodfit.models.spec import Spec, given
from goodfit.results.grouped_scores import scores_of
from goodfit.results.score import Score

FORMAT, VERSION = "goodfit.Sums", 1


class Sums:
    """Weighted means and co-moments of some rows. `a + b` is the state of the rows of both."""

    def __init__(self, records: Records | None = None) -> None:
        """With no argument: the state of no rows, to add batches to."""
        self._records = np.zeros(1, MOMENTS) if records is None else records

    @classmethod
    def of(cls, y: Any, predicted: Any, weights: Any = None) -> "Sums":
        """Return the state of one batch.

        Parameters
        ----------
        y, predicted : array
            The observed values and the predictions, in one column or several.
        weights : array, optional
            Precisions, proportional to 1/variance.

        Returns
        -------
        Sums
        """
        source, roles = open_inputs(
            open_arrays({"y": y, "predicted": predicted}, ("y", "predicted")), (), weights
        )
        compared = Compared("y", "predicted", None, select(roles, source.names, ("y", "predicted")))
        fold = partial(score_chunk, compared)
        return cls(source.fold(compared.selection.columns, fold, Scored.merged).records)

    @property
    def n(self) -> int:
        """The number of rows so far."""
        return int(self._records["n"][0])

    def __add__(self, other: "Sums") -> "Sums":
        if not isinstance(other, Sums):
            return NotImplemented
        if not (self.n and other.n):
            return self if self.n else other
        return Sums(merge_columns(self._records, other._records))

    def __radd__(self, other: int) -> "Sums":
        """Let the built-in sum() start from 0."""
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sums) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.n)

    def __repr__(self) -> str:
        return f"Sums(n={self.n})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Sums.from_dict, (self.to_dict(),)

    def score(self, *, baseline: float | None = None, n_params: int | None = None) -> Score:
        """Score all the rows that have been added.

        Parameters
        ----------
        baseline : float, optional
            A constant to score against as well, such as the training mean.
        n_params : int, optional
            The model's parameters, the intercept included, for the adjusted R².

        Returns
        -------
        Score
            Or ColumnScores, for 2-D batches.
        """
        if not self.n:
            raise no_rows(0, (), False)
        options = given(baseline=None if baseline is None else float(baseline), n_params=n_params)
        spec = Spec("sums.score", None, options=options, with_data=False)
        return cast(Score, scores_of(Scored(None, self._records, None, ()), spec, None, None))

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON types, which `from_dict` of this or a later release restores."""
        fields = {name: self._records[name].tolist() for name in MOMENTS.names or ()}
        finite = {
            name: [v if math.isfinite(v) else repr(v) for v in values]
            for name, values in fields.items()
        }
        return {"format": FORMAT, "version": VERSION, "moments": finite}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Sums":
        """Restore a stored state.

        Parameters
        ----------
        stored : mapping
            What `to_dict()` of this or an earlier release returned.

        Returns
        -------
        Sums
        """
        if not isinstance(stored, Mapping) or stored.get("format") != FORMAT:
            raise GoodfitError("This is not a stored Sums. Pass what Sums.to_dict() returned.")
        if stored.get("version") != VERSION:
            raise GoodfitError(
                f"These sums have format version {stored.get('version')!r}, and this release reads "
                f"version {VERSION}. Upgrade goodfit."
            )
        try:
            records = np.zeros(len(stored["moments"]["n"]), MOMENTS)
            for name in MOMENTS.names or ():
                records[name] = [float(value) for value in stored["moments"][name]]
        except (KeyError, TypeError, ValueError) as error:
            raise GoodfitError(
                f"These stored sums are damaged ({error!r}). Compute them again."
            ) from None
        if not len(records) or not all(
            (records[name] >= 0).all() for name in ("n", "weight", "yy", "ee")
        ):
            raise GoodfitError("These stored sums are damaged (a count or a square is negative).")
        return cls(records)
