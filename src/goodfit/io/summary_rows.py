"""The words that name a statistic of other rows, and whether a row's numbers bear them out."""

import re
import statistics
from collections.abc import Callable, Iterator, Sequence

from goodfit.io.layout import Row
from goodfit.io.spelling import plain_number

Statistic = Callable[[list[float]], float]
mean: Statistic = statistics.fmean

_SUM = (
    r"totals?|sum|totale|totaal|summe|summa|gesamt(ergebnis)?|somme|suma|razem|[合总総][计計]|"
    r"итого|σ|∑"
)
_MEAN = r"mean|average|avg|mittelwert|moyenne|promedio"
_ALONE = r"((grand|sub|overall)[ -]?)?({})\.?( g[ée]n[ée]ral)?( ?\(.*\))? ?:?"
PLAIN_SUM, PLAIN_MEAN = (re.compile(_ALONE.format(words), re.I) for words in (_SUM, _MEAN))
LIKE_TOTAL = re.compile(rf"\b((sub|zwischen)?({_SUM}|{_MEAN})|all|overall|ergebnis)\b", re.I)
_OTHERS: dict[str, Statistic] = {
    r"median": statistics.median,
    r"sd|s\.d\.|st(d|andard)?\.? ?(dev(iation)?)?": statistics.stdev,
    r"sem?|st(d|andard)?\.? ?err(or)?": lambda xs: statistics.stdev(xs) / len(xs) ** 0.5,
    r"%?(cv|rsd)": lambda xs: 100 * statistics.stdev(xs) / mean(xs),
    r"variance": statistics.variance,
    r"min(imum)?": min,
    r"max(imum)?": max,
    r"range": lambda xs: max(xs) - min(xs),
    r"n|count": len,
}
_OTHER = re.compile(
    "("
    + "|".join(f"(?P<s{i}>{words})" for i, words in enumerate(_OTHERS))
    + r")\.? ?(%|\(.*\))?:?",
    re.I,
)


def named_by(label: str) -> tuple[Statistic, ...]:
    """Return what a row with this label could be. Pivot tables call their means totals too."""
    if other := _OTHER.fullmatch(label[:50]):
        return tuple(each for i, each in enumerate(_OTHERS.values()) if other[f"s{i}"])
    if PLAIN_MEAN.fullmatch(label[:50]):
        return (mean,)
    return (sum, mean) if LIKE_TOTAL.search(label[:50]) else ()


def _readings(row: Row, rows: Sequence[Row]) -> Iterator[list[tuple[str, list[float]]]]:
    """Yield the row's numbers, each with its column in `rows`, under each possible decimal mark."""
    for mark in ".," if any("," in "".join(each.cells) for each in (row, *rows[:20])) else ".":
        texts = {
            at: text for at, cell in enumerate(row.cells) if (text := plain_number(cell, mark))
        }
        if texts:
            yield [(text, _column(rows, at, mark)) for at, text in texts.items()]


def _column(rows: Sequence[Row], at: int, mark: str) -> list[float]:
    cells = [row.cells[at] for row in rows if at < len(row.cells)]
    try:
        return list(map(float, cells if mark == "." else [cell + mark for cell in cells]))
    except ValueError:
        return [float(text) for cell in cells if (text := plain_number(cell, mark))]


def is_statistic(
    row: Row, rows: Sequence[Row], candidates: Sequence[Statistic], columns: int = 0
) -> bool:
    """Whether the row's numbers, `columns` of them not zero, are one statistic of those `rows`."""
    return any(
        all(_prints_as(text, statistic, column) for text, column in numbers)
        for numbers in _readings(row, rows)
        if sum(float(text) != 0 for text, _ in numbers) >= columns
        for statistic in candidates
    )


def doubles(row: Row, rows: Sequence[Row]) -> bool:
    """Whether the row goes on with a two-fold series, where each term is the sum of the rest."""
    return any(
        _prints_as(text, sum, column[-1:] * 2, slack=3)
        for numbers in _readings(row, rows)
        for text, column in numbers
        if float(text)
    )


def lies_outside(row: Row, rows: Sequence[Row]) -> bool:
    """Whether each of the row's numbers is beyond all of its column, as no mean can be."""
    within = [
        not column or min(column) <= float(text) <= max(column) or _prints_as(text, mean, column)
        for numbers in _readings(row, rows)
        for text, column in numbers
    ]
    return bool(within) and not any(within)


def dwarfs(row: Row, rows: Sequence[Row]) -> bool:
    """Whether a number of the row exceeds those of some hundreds of others together."""
    return any(
        len(column) > 100 and abs(float(text)) > sum(map(abs, column)) > 0
        for numbers in _readings(row, rows)
        for text, column in numbers
    )


def _prints_as(text: str, statistic: Statistic, column: list[float], slack: float = 0) -> bool:
    digits, _, power = text.partition("e")
    # A sum may have been taken before its terms were rounded. Whole numbers must be exact.
    slack = (slack or (len(column) ** 0.5 if statistic is sum else 1)) * ("." in digits)
    try:
        unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        value = statistic(column)
    except (ArithmeticError, AttributeError, ValueError):
        return False
    return bool(column) and abs(value - float(text)) <= 0.51 * unit * slack + 1e-12 * abs(value)
