"""Which rows are totals or summaries of others: their label says so, and their numbers agree."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from enum import Enum, auto
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints

Statistic = Callable[[Floats], Any]
Labelled = dict[tuple[int, str], list[int]]  # the rows of each column's labels

_SUMS = "total totals subtotal subtotals sum totale totaal summe zwischensumme summa gesamt "
_SUMS += "gesamtergebnis somme suma razem итого 合计 合計 总计 総計 σ ∑"
_STATISTICS: dict[str, Statistic] = {
    "mean average avg mittelwert moyenne promedio": np.mean,
    "median": np.median,
    "sd std stdev stddev deviation": lambda x: x.std(ddof=1),
    "se sem stderr err error": lambda x: x.std(ddof=1) / len(x) ** 0.5,
    "cv rsd": lambda x: 100 * x.std(ddof=1) / x.mean(),
    "variance": lambda x: x.var(ddof=1),
    "min minimum": np.min,
    "max maximum": np.max,
    "range": np.ptp,
    "n count": len,
}
_NAMED = {word: each for words, each in _STATISTICS.items() for word in words.split()}
_WITHIN_A_LABEL = {*_SUMS.split(), *next(iter(_STATISTICS)).split(), "all", "overall", "ergebnis"}
WORDS = frozenset([*_NAMED, *_WITHIN_A_LABEL, "dev"])
HAS_A_WORD = rf"(?i)(?:^|[^\pL])(?:{'|'.join(WORDS)}|s\.d)(?:$|[^\pL])"
_FILLER = re.compile(r"\(.*\)|\b(grand|sub|g[ée]n[ée]ral|standard|std?(?=\W*(dev|err)))\b|[.%:]")
_MOST_TRIED = 50  # of one label's rows, before it is taken for a group's


class Proof(Enum):
    NONE = auto()
    PARTIAL = auto()  # some of the numbers agree
    SLIGHT = auto()  # all agree, but that could be chance
    SURE = auto()


class Label(NamedTuple):
    statistics: tuple[Statistic, ...]
    is_total: bool = False  # it can mean nothing else


def label_of(cell: str) -> Label | None:
    """Return what a row with this cell claims to be. Pivot tables call their means totals too."""
    words = re.split(r"[\s-]+", _FILLER.sub("", cell[:60].lower()).strip(" -"))
    if len(words) > 4:
        return None
    if (alone := " ".join(words).replace("dev ", "").replace("overall ", "")) in (*_NAMED, "dev"):
        return None if cell[:3].lower() == "err" else Label((_NAMED.get(alone, _NAMED["sd"]),))
    if _WITHIN_A_LABEL.isdisjoint(words):
        return None
    return Label((np.sum, np.mean), alone in _SUMS.split() or "subtotal" in words)


def says_total(cell: str) -> bool:
    return bool((label := label_of(cell)) and label.is_total)


def agreeing(row: Floats, rows: Floats, used: Bools, statistic: Statistic) -> Iterator[float]:
    """Yield the row's numbers that are that statistic of the `used` rows, as far as printed."""
    for column in np.flatnonzero(np.isfinite(row) & (row != 0)):
        terms, value = rows[:, column][used], float(row[column])
        terms = terms[np.isfinite(terms)]
        unit = 10.0 ** min(int(Decimal(repr(value)).as_tuple().exponent), -1)
        if statistic is np.sum:
            # A sum may have been taken before its terms were rounded.
            unit = min((1 if value.is_integer() else unit) * len(terms) ** 0.5, abs(value) / 100)
        with np.errstate(all="ignore"):
            enough = len(terms) > (statistic is not np.sum)
            if enough and abs(statistic(terms) - value) <= 0.51 * unit + 1e-11 * abs(value):
                yield value


def sort_out(
    numbers: Floats, labelled: Labelled, choice: str | None
) -> tuple[list[int], dict[int, str]]:
    """Return the rows to skip, and what is wrong with those in doubt. Words are NaN."""
    claims = {key: claim for key in labelled if (claim := label_of(key[1]))}
    claims = {k: c for k, c in claims.items() if choice != "sums" or np.sum in c.statistics}
    proofs: dict[tuple[int, str], list[Proof]] = {}
    # Groups such as the state SD drop out first, as the sums that follow include their rows.
    for most in (_MOST_TRIED, None):
        observed = np.ones(len(numbers), bool)
        observed[[row for key in claims for row in labelled[key]]] = False
        edges = np.append(-1, np.flatnonzero(~observed))
        for key, claim in list(claims.items()):
            rows, wide = labelled[key][:most], claim.is_total or len(claims) < _MOST_TRIED
            spans = (_spans(edges, *pair, claim, wide) for pair in pairwise([-1, *rows]))
            proofs[key] = [
                _proof(numbers, observed, r, s, claim) for r, s in zip(rows, spans, strict=True)
            ]
            closes = len(rows) == 1 and not observed[rows[0] :].any()
            if not (claim.is_total or closes or 2 * proofs[key].count(Proof.NONE) < len(rows)):
                del claims[key]
    found = [
        (key, *pair) for key in claims for pair in zip(labelled[key], proofs[key], strict=True)
    ]
    sure = {row for _, row, proof in found if proof is Proof.SURE}
    summed = any(np.sum in claims[key].statistics and row in sure for key, row, _ in found)
    skipped, doubts = [], {}
    for key, row, proof in found:
        claim, recurs = claims[key], len(labelled[key]) > 1
        backed = recurs or sure & {row - 1, row + 1} or (summed and np.sum in claim.statistics)
        if proof is Proof.SURE or (proof is Proof.SLIGHT and (claim.is_total or backed)):
            skipped.append(row)
        elif claim.is_total or recurs or proof is Proof.PARTIAL or not observed[row:].any():
            doubts[row] = f"is labelled {key[1]!r}, but its numbers do not bear that out"
    last, doubts = len(numbers) - 1, {row: doubts[row] for row in doubts.keys() - skipped}
    if skipped and 0 < observed[max(skipped) :].sum() <= min(2, observed[: min(skipped)].sum() / 2):
        doubts[max(skipped)] = "sums up the rows above it, so it and those below may be notes"
    elif last >= 4 and observed[last] and choice != "sums":
        observed[last] = False
        sums = len([*agreeing(numbers[last], numbers, observed, np.sum)])
        if sums >= 2 and 2 * sums >= np.count_nonzero(np.nan_to_num(numbers[last])):
            doubts[last] = "holds the sums of the rows above it, but has no label that says so"
    return skipped, doubts


def _spans(edges: Ints, before: int, row: int, claim: Label, wide: bool) -> list[slice]:
    """Return its own run of rows; those since the same label; all above it; all the others."""
    place = int(np.searchsorted(edges, row))
    while place > 1 and edges[place - 1] == edges[place] - 1 > before:
        place -= 1
    spans = [slice(edges[place - 1] + 1, row), slice(before + 1, row), slice(row), slice(None)]
    return spans[: 4 if claim.is_total or edges[place] == 0 else 2 if wide else 1]


def _proof(numbers: Floats, observed: Bools, row: int, spans: list[slice], claim: Label) -> Proof:
    wanted, proof = np.count_nonzero(np.nan_to_num(numbers[row])), Proof.NONE
    for span, statistic in product(spans, claim.statistics):
        found = [*agreeing(numbers[row], numbers[span], observed[span], statistic)]
        size, is_sum = observed[span].sum(), statistic is np.sum
        # Beside its sums, a total may have ratios.
        if found and len(found) * (1 + (is_sum and claim.is_total)) >= wanted:
            few = (len(found) == 1 or size < 4) and all(map(float.is_integer, found))
            amid = len(found) == 1 and _is_round(found[0]) and observed[row:].any()
            return Proof.SLIGHT if size == 1 or ((few or amid) and not is_sum) else Proof.SURE
        if size > 2 and 2 * len(found) >= wanted > 0 and (is_sum or not all(map(_is_round, found))):
            proof = Proof.PARTIAL
    return Proof.SURE if claim.is_total and not wanted else proof


def _is_round(value: float) -> bool:
    """Whether the number has so few digits that it could agree by chance."""
    return float(f"{value:.2g}") == value
