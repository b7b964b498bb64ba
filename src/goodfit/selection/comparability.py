"""Whether fits have the same rows, response and weights, as a comparison needs."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.families.observations import SUCCESSES, trials_of
from goodfit.families.terms import prior_weights
from goodfit.inference.bands import measured_column
from goodfit.models.quantity import Quantity, column_quantity
from goodfit.solvers.solution import Solution

_SAME_ROWS = (
    "Pass the model strings and the data to compare(), which fits both on the rows they share."
)


def in_step(a: Rows, of_a: Quantity, b: Rows, of_b: Quantity) -> bool:
    """Return whether two sets of rows are known to have the same values in the same order."""
    return a.quick and b.quick and np.array_equal(of_a(a.gather()), of_b(b.gather()))


def _with_successes(column: str, chunk: Chunk) -> Chunk:
    return chunk.with_values({column: chunk.values[SUCCESSES]}).with_weights(
        prior_weights(chunk) / trials_of(chunk)
    )


def _as_observed(solution: Solution) -> Rows:
    """Return the rows as they were given: with counts of successes, not their proportions."""
    rows = solution.rows
    return (
        rows.mapped(partial(_with_successes, solution.response.name))
        if rows.selection.trials
        else rows
    )


def share_weights(solutions: Iterable[Solution]) -> bool:
    """Return whether the weights are the same, apart from a common factor."""

    def fingerprint(rows: Rows) -> int:
        typical = np.exp(rows.counts.log_weights.sum() / max(rows.n.sum(), 1))

        def relative(chunk: Chunk) -> list[Floats]:
            weights = np.ones(len(chunk)) if chunk.weights is None else chunk.weights
            return [(weights / typical).astype(np.float32).astype(float)]

        return rows.checked().fingerprint(relative)

    distinct = set(map(_as_observed, solutions))
    return len(distinct) == 1 or len(set(map(fingerprint, distinct))) == 1


def check_same_rows(solutions: Mapping[str, Solution]) -> None:
    (first_name, first), *others = solutions.items()
    for name, other in others:
        a, b = first.rows, other.rows
        if a is b:
            continue
        if a.n.sum() != b.n.sum():
            raise GoodfitError(
                f"Cannot compare {first_name!r} ({a.n.sum():,} rows) with {name!r} "
                f"({b.n.sum():,} rows): AIC needs the same rows.\n{_SAME_ROWS}"
            )
        a, b = a.checked(), b.checked()
        if a.counts.dropped.any() and b.counts.dropped.any() and _named_apart(a, b):
            raise GoodfitError(
                f"Cannot compare {first_name!r} with {name!r}: they left out different rows."
                f"\n{_SAME_ROWS}"
            )


def _named_apart(a: Rows, b: Rows, wholly: bool = False) -> bool:
    """Return whether the rows' own numbers or labels say that they are not the same."""
    if not (a.quick and b.quick) or a.gather().rows.numbering != b.gather().rows.numbering:
        return False
    first, second = a.gather().rows.to_array(), b.gather().rows.to_array()
    if np.array_equal(first, second):
        return False
    names, others = set(first.tolist()), set(second.tolist())
    return names.isdisjoint(others) if wholly else names != others


def _same_values(a: Rows, of_a: Quantity, b: Rows, of_b: Quantity) -> bool:
    """Ranks, or zeros and ones, are often the same set; in another order that proves nothing."""
    if a is b and of_a.expression == of_b.expression:
        return True
    in_order = in_step(a, of_a, b, of_b)
    if in_order and not _named_apart(a, b):
        return True
    if not in_order and (a is b or of_a.expression != of_b.expression):
        return False
    # The rows may have been shuffled or renumbered. Then the columns that both use agree too.
    common = [name for name in a.selection.required.values if name in b.selection.required.values]
    beside = [column_quantity(n) for n in common if a.counts.firsts.values[n].ndim == 1]

    if len(beside) < 2 and _named_apart(a, b, wholly=True):
        return False

    def fingerprint(rows: Rows, own: Quantity) -> int:
        return rows.fingerprint(lambda chunk: [q(chunk) for q in (own, *beside)])

    return fingerprint(a, of_a) == fingerprint(b, of_b)


def share_a_scale(solutions: Mapping[str, Solution]) -> bool:
    """Return whether the responses are the same; raise unless they transform one column."""
    (first_name, first), *others = solutions.items()

    def agrees(other: Solution, quantity: Callable[[Solution], Quantity]) -> bool:
        return _same_values(
            _as_observed(first), quantity(first), _as_observed(other), quantity(other)
        )

    if all(agrees(other, attrgetter("response")) for _, other in others):
        return True
    for name, other in others:
        if not agrees(other, lambda solution: column_quantity(measured_column(solution))):
            mend = (
                "Give every model the same column on its left side."
                if other.rows is first.rows
                else f"{_SAME_ROWS} Write a transform in the model, as in 'log(y) ~ x'."
            )
            raise GoodfitError(
                f"Cannot compare {first_name!r} with {name!r}: their observations differ, and AIC "
                f"needs the same rows and the same response, or transforms of it.\n{mend}"
            )
    return False
