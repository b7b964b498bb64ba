"""Folding rows into a family's deviances, and merging them.

About any constant c, the deviance is that about the mean plus W·d(mean, c). So null deviances
merge as sums of squares do, and one pass is enough.
"""

from collections.abc import Callable

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.families.family import Family
from goodfit.families.observations import trials_of
from goodfit.families.terms import per_row, prior_weights, terms
from goodfit.kernels.segments import group_sums, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.metrics.moments import Deviances

_ROWS_PER_TASK = 1 << 14
_TERMS = (
    "deviance_weight*deviance",
    "deviance_weight*e*natural",
    "deviance_weight*e",
    "information*e*e",
    "e*skew",
)


@np.errstate(all="ignore")
def fold_deviances(
    family: Family, y: Floats, mu: Floats, further: Floats, chunk: Chunk, null: Floats | None = None
) -> Deviances:
    """`null` holds the null model's means, where an offset keeps them from being one constant."""
    n, starts, trials, (low, high) = len(y), chunk.starts, trials_of(chunk), family.mean_range
    given = {"y": y, "w": prior_weights(chunk), "a": per_row(further, chunk)}
    table = np.empty((12, n))
    table[:6] = terms(family, None, ("deviance_weight", *_TERMS), n, mu=mu, **given)
    table[6], table[7] = table[0] * y, 1 - family.is_binomial / trials
    table[8] = family.log_density(y, mu, given["w"], given["a"], trials)
    table[9] = (mu < low) | (mu > high) | (((mu == low) | (mu == high)) & (y != mu))
    # Rates and proportions have a deviance, but no likelihood.
    table[10] = np.abs(y * trials - np.rint(y * trials)) > 1e-9 if family.is_discrete else 0
    table[11] = table[0] < family.least_weight * given["w"]
    sums = group_sums(table.T, starts).T
    weight, deviance, cross, residual, pearson, skew, total, free, loglik = sums[:9]
    outside, fractions, discounted = sums[9:]
    mean = total / weight
    about = terms(
        family,
        None,
        ("deviance", "natural"),
        n,
        mu=per_row(mean, chunk) if null is None else null,
        **given,
    )
    about[0] *= table[0]
    about[1] *= table[3]
    null_deviance, null_cross = group_sums(about.T, starts).T
    return Deviances(
        *(weight, np.where(weight > 0, mean, 0), deviance, null_deviance, 2 * (cross - null_cross)),
        *(residual if null is None else residual * np.nan, pearson, skew, free),
        *(
            np.where(fractions > 0, np.nan, loglik),
            outside,
            discounted,
            further,
            np.full(len(weight), float(bool(family.further))),
        ),
    )


@np.errstate(all="ignore")
def pooled(family: Family, parts: Deviances, places: Ints, count: int) -> Deviances:
    """Return the sums of `count` groups, of which parts[i] belongs to places[i]."""

    def added(values: Floats) -> Floats:
        return np.bincount(places, values, count).astype(float)

    weight = added(parts.weight)
    mean = np.where(weight > 0, added(parts.weight * parts.mean_y) / weight, 0)
    given, own = {"y": parts.mean_y, "w": 1.0, "a": parts.further}, len(places)
    between, natural = terms(family, None, ("deviance", "natural"), own, mu=mean[places], **given)
    (own_natural,) = terms(family, None, ("natural",), own, mu=parts.mean_y, **given)
    constant = ~np.isnan(parts.residual_sum) & (parts.weight > 0)
    further = np.full(count, np.nan)
    further[places] = parts.further
    moved = {
        "null_deviance": parts.null_deviance + np.where(constant, parts.weight * between, 0),
        "cross_term": parts.cross_term
        + np.where(constant, 2 * parts.residual_sum * (own_natural - natural), 0),
    }
    sums = Deviances(*map(added, parts._replace(**moved)))
    return sums._replace(
        mean_y=mean, further=further, further_count=np.minimum(sums.further_count, 1)
    )


def merged(
    family: Family, first: Deviances, second: Deviances, places: Ints | None = None, count: int = 0
) -> Deviances:
    """`places` says where the groups of the first, and then of the second, are among `count`."""
    both, groups = Deviances(*map(np.append, first, second)), len(first.weight)
    return pooled(
        family, both, np.tile(np.arange(groups), 2) if places is None else places, count or groups
    )


def as_one(family: Family, parts: Deviances) -> Deviances:
    """Return the sums of all the groups together. Each keeps its own further parameter."""
    whole = pooled(family, parts, np.zeros(len(parts.weight), np.int64), 1)
    return whole._replace(
        further_count=parts.further_count[parts.weight > 0].sum(keepdims=True).round()
    )


def in_pieces(family: Family, fold: Callable[[Chunk, slice], Deviances], chunk: Chunk) -> Deviances:
    """`fold` takes some of the rows, and the groups that they belong to."""
    if len(chunk) <= _ROWS_PER_TASK:
        return fold(chunk, slice(None))
    parts, count = pieces(chunk.starts, _ROWS_PER_TASK), len(chunk.starts) - 1
    found: list[Deviances] = []
    run_tasks(
        lambda piece: fold(chunk.piece(piece), piece.groups),
        parts,
        lambda _, part: found.append(part),
    )
    places = np.concatenate([np.arange(piece.groups.start, piece.groups.stop) for piece in parts])
    return pooled(family, Deviances(*map(np.concatenate, zip(*found, strict=True))), places, count)
