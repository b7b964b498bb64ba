"""`Sums`: the state of a score, for callers who do their own batching."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from goodfit.api.inputs import open_inputs
from goodfit.data.opening import open_arrays
from goodfit.data.rows import no_rows
from goodfit.errors import GoodfitError
from goodfit.kernels.moments import MOMENTS, Moments
from goodfit.metrics.moments import Totals
from goodfit.metrics.scoring import Question, Scores, merge_scores, score_chunk
from goodfit.results.grouped_scores import ColumnScores
from goodfit.results.score import Score

FORMAT, VERSION = "goodfit.Sums", 1


class Sums:
    """Weighted means and co-moments of some rows. `a + b` is the state of the rows of both."""

    def __init__(self, moments: Moments | None = None) -> None:
        """With no argument: the state of no rows, to add batches to."""
        self._moments = np.zeros(1, MOMENTS) if moments is None else moments

    @classmethod
    def of(cls, y: Any, predicted: Any, weights: Any = None) -> "Sums":
        source, weighting, _, _ = open_inputs(
            open_arrays({"y": y, "predicted": predicted}, ("y", "predicted")), (), weights
        )
        question = Question("y", "predicted", weighting)
        scores = source.fold(
            question.request.columns, lambda c: score_chunk(question, c), merge_scores
        )
        return cls(scores.moments)

    @property
    def n(self) -> int:
        return int(self._moments["n"][0])

    def __add__(self, other: "Sums") -> "Sums":
        if not isinstance(other, Sums):
            return NotImplemented
        if not (self.n and other.n):
            return self if self.n else other
        return Sums(
            merge_scores(*(Scores(None, s._moments, None, ()) for s in (self, other))).moments
        )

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

    def score(self, *, baseline: float | None = None, n_params: int | None = None) -> Any:
        """Return the Score of all the rows, or for 2-D batches one for each column."""
        if not self.n:
            raise no_rows(0, (), False)
        count = len(self._moments)
        ranks = None if n_params is None else np.full(count, float(n_params))
        totals = Totals(self._moments, ranks, None if baseline is None else float(baseline))
        return Score(totals) if count == 1 else ColumnScores(totals, None, None)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON types, which `from_dict` of this or a later release restores."""
        fields = {name: self._moments[name].tolist() for name in MOMENTS.names or ()}
        finite = {
            name: [v if math.isfinite(v) else repr(v) for v in values]
            for name, values in fields.items()
        }
        return {"format": FORMAT, "version": VERSION, "moments": finite}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Sums":
        if not isinstance(stored, Mapping) or stored.get("format") != FORMAT:
            raise GoodfitError("This is not a stored Sums. Pass what Sums.to_dict() returned.")
        if stored.get("version") != VERSION:
            raise GoodfitError(
                f"These sums have format version {stored.get('version')!r}, and this release reads "
                f"version {VERSION}. Upgrade goodfit."
            )
        try:
            moments = np.zeros(len(stored["moments"]["n"]), MOMENTS)
            for name in MOMENTS.names or ():
                moments[name] = [float(value) for value in stored["moments"][name]]
        except (KeyError, TypeError, ValueError) as error:
            raise GoodfitError(
                f"These stored sums are damaged ({error!r}). Compute them again."
            ) from None
        if not len(moments) or not all(
            (moments[name] >= 0).all() for name in ("n", "weight", "yy", "ee")
        ):
            raise GoodfitError("These stored sums are damaged (a count or a square is negative).")
        return cls(moments)
