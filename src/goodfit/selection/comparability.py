"""Whether fits have the same rows, response and weights, as a comparison needs."""

from collections.abc import Callable, Iterable, Mapping
from operator import add, attrgetter
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.inference.bands import measured_column
from goodfit.kernels.compiled import Floats
from goodfit.models.quantity import Quantity, column_quantity
from goodfit.solvers.solution import Solution

_SAME_ROWS = (
    "Pass the model strings and the data to compare(), which fits both on the rows they share."
)


def _checksum(columns: Iterable[Floats]) -> int:
    """Return a sum over the rows, so that their order does not count."""
    bits: Any = 0
    for values in columns:
        bits = bits + (values + 0.0).view(np.uint64)
        bits = (bits ^ (bits >> 29)) * np.uint64(0x9E3779B97F4A7C15) >> 7
    return int(bits.sum())


def share_weights(solutions: Iterable[Solution]) -> bool:
    """Return whether the weights are the same, apart from a common factor."""

    def signature(rows: Observations) -> int:
        typical = np.exp(rows.survey.log_weights.sum() / max(rows.n.sum(), 1))

        def relative(chunk: Chunk) -> int:
            weights = np.ones(len(chunk)) if chunk.weights is None else chunk.weights
            return _checksum([(weights / typical).astype(np.float32).astype(float)])

        return int(rows.checked().fold(relative, add)) % 2**64

    distinct = {solution.observations for solution in solutions}
    return len(distinct) == 1 or len(set(map(signature, distinct))) == 1


def check_same_rows(solutions: Mapping[str, Solution]) -> None:
    (first_name, first), *others = solutions.items()
    for name, other in others:
        a, b = first.observations, other.observations
        if a is b:
            continue
        if a.n.sum() != b.n.sum():
            raise GoodfitError(
                f"Cannot compare {first_name!r} ({a.n.sum():,} rows) with {name!r} "
                f"({b.n.sum():,} rows): AIC needs the same rows.\n{_SAME_ROWS}"
            )
        a, b = a.checked(), b.checked()
        if a.survey.dropped.any() and b.survey.dropped.any() and _named_apart(a, b):
            raise GoodfitError(
                f"Cannot compare {first_name!r} with {name!r}: they left out different rows."
                f"\n{_SAME_ROWS}"
            )


def _named_apart(a: Observations, b: Observations, wholly: bool = False) -> bool:
    """Return whether the rows' own numbers or labels say that they are not the same."""
    if a.held is None or b.held is None or a.held.rows.numbering != b.held.rows.numbering:
        return False
    first, second = a.held.rows.to_array(), b.held.rows.to_array()
    if np.array_equal(first, second):
        return False
    names, others = set(first.tolist()), set(second.tolist())
    return names.isdisjoint(others) if wholly else names != others


def _same_values(a: Observations, of_a: Quantity, b: Observations, of_b: Quantity) -> bool:
    """Ranks, or zeros and ones, are often the same set; in another order that proves nothing."""
    if a is b and of_a.expression == of_b.expression:
        return True
    in_order = a.held and b.held and np.array_equal(of_a(a.held), of_b(b.held))
    if in_order and not _named_apart(a, b):
        return True
    if not in_order and (a is b or of_a.expression != of_b.expression):
        return False
    # The rows may have been shuffled or renumbered. Then the columns that both use agree too.
    common = [name for name in a.request.required.values if name in b.request.required.values]
    beside = [column_quantity(n) for n in common if a.survey.firsts.values[n].ndim == 1]

    if len(beside) < 2 and _named_apart(a, b, wholly=True):
        return False

    def signature(rows: Observations, own: Quantity) -> int:
        return int(rows.fold(lambda chunk: _checksum(q(chunk) for q in (own, *beside)), add))

    return (signature(a, of_a) - signature(b, of_b)) % 2**64 == 0


def share_a_scale(solutions: Mapping[str, Solution]) -> bool:
    """Return whether the responses are the same; raise unless they transform one column."""
    (first_name, first), *others = solutions.items()

    def agrees(other: Solution, quantity: Callable[[Solution], Quantity]) -> bool:
        return _same_values(
            first.observations, quantity(first), other.observations, quantity(other)
        )

    if all(agrees(other, attrgetter("response")) for _, other in others):
        return True
    for name, other in others:
        if not agrees(other, lambda solution: column_quantity(measured_column(solution))):
            mend = (
                "Give every model the same column on its left side."
                if other.observations is first.observations
                else f"{_SAME_ROWS} Write a transform in the model, as in 'log(y) ~ x'."
            )
            raise GoodfitError(
                f"Cannot compare {first_name!r} with {name!r}: their observations differ, and AIC "
                f"needs the same rows and the same response, or transforms of it.\n{mend}"
            )
    return False
