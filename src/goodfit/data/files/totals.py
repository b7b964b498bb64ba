"""Which rows of a table are not observations: totals, statistics, and the notes below them.

A plain "Total" at the end is believed. Any other row must prove itself by its numbers.
"""

import re
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from goodfit.data.files.layout import RULE, Row
from goodfit.data.files.spelling import is_number, is_value, plain_number

_SUM_OR_MEAN = (
    r"totals?|sum|mean|average|avg|totale|totaal|summe|summa|gesamt(ergebnis)?|mittelwert|moyenne|"
    r"somme|suma|promedio|razem|[合总総][计計]|итого|σ|∑"
)
_TOTAL = re.compile(
    rf"((grand|sub|overall)[ -]?)?({_SUM_OR_MEAN})\.?( g[ée]n[ée]ral)?( ?\(.*\))? ?:?", re.I
)
_LIKE_TOTAL = re.compile(rf"\b((sub|zwischen)?({_SUM_OR_MEAN})|all|overall|ergebnis)\b", re.I)
_STATISTIC = re.compile(
    r"(median|sd|s\.d\.|st(d|andard)?\.? ?(dev(iation)?|err(or)?)?|sem?|%?(cv|rsd)|variance|"
    r"min(imum)?|max(imum)?|range|n|count)\.? ?(%|\(.*\))?:?",
    re.I,
)
_NOTE = re.compile(r"```|\(?\d+ rows?\b|\*|\D+: |\S+ \S+ \S+ \S|(?i:\W?(end|eof)\W*$|page \d)")
_MOST_CLOSING_ROWS = 20
# With fewer rows or columns than these, a row can be the sum of the others by chance.
_ROWS_TO_PROVE, _COLUMNS_TO_PROVE = 4, 2

Statistic = Callable[[list[float]], float]
_TOTALS: tuple[Statistic, ...] = sum, statistics.fmean
_STATISTICS: tuple[Statistic, ...] = min, max, len, statistics.median, statistics.stdev


class Sorted(NamedTuple):
    observations: list[Row]
    subtotals: list[Row]
    closing: list[Row]
    doubtful: Row | None = None  # a total that leaves open what it, or what follows it, is


def may_close(cells: list[str]) -> bool:
    """Whether the row could be one of the lines below the observations."""
    labelled = any(_STATISTIC.fullmatch(c[:50]) or _LIKE_TOTAL.search(c[:50]) for c in cells)
    return labelled or _is_note(cells) or not any(map(is_number, cells))


def _is_note(cells: list[str]) -> bool:
    """Whether the row is a lone remark, such as "Source: plate 7"."""
    filled = [cell[:200] for cell in cells if cell]
    if len(filled) != 1 or is_value(filled[0]):
        return False
    return bool(_NOTE.match(filled[0]) or (len(filled[0]) > 3 and RULE.fullmatch(filled[0])))


def sort_out(rows: list[Row], earlier: Sequence[Row] | None, width: int, keep: bool) -> Sorted:
    """Sort out a table's last rows, given some `earlier` ones; or with None, all its rows."""
    tail = 0
    while tail < min(len(rows), _MOST_CLOSING_ROWS) and may_close(rows[-tail - 1].cells):
        tail += 1
    body = rows[: len(rows) - tail]

    def closes(row: Row) -> bool:
        labels = [cell for cell in row.cells if cell and not is_number(cell)]
        if not labels or _recurs(row, labels, (*(earlier or ()), *rows)):
            return False
        if _is_note(row.cells):
            return width > 1
        if any(_TOTAL.fullmatch(label[:50]) for label in labels):
            return not keep
        if earlier is not None:
            return not keep and _dwarfs(row, body)
        if any(map(_LIKE_TOTAL.search, labels)):
            return not keep and _is_statistic(row, body, _TOTALS)
        return not keep and _is_statistic(row, body, _STATISTICS, strict=row is rows[-1])

    end = next((at for at in range(len(body), len(rows)) if closes(rows[at])), len(rows))
    found = Sorted(rows[:end], [], rows[end:])
    return found if keep or earlier is not None else _without_subtotals(found)


def _recurs(row: Row, labels: list[str], rows: Sequence[Row]) -> bool:
    """Whether the row's label is that of a group."""
    label = next(filter(_LIKE_TOTAL.search, labels), None) or labels[0]
    label = next(filter(_STATISTIC.fullmatch, labels), label)
    at = row.cells.index(label)
    return any(cells[at : at + 1] == [label] and number != row.number for number, cells in rows)


def _without_subtotals(table: Sorted) -> Sorted:
    rows = table.observations
    marked = _marked(rows)
    others = [row for at, row in enumerate(rows) if at not in marked]
    runs = [rows[before + 1 : at] for before, at in zip([-1, *marked], marked, strict=False)]
    if marked and all(
        _is_statistic(rows[at], run, _TOTALS) or _is_statistic(rows[at], others, _TOTALS)
        for at, run in zip(marked, runs, strict=True)
    ):
        followed = 0 < marked[-1] < len(rows) - 1
        doubtful = rows[marked[-1]] if followed else None
        return Sorted(others, [rows[at] for at in marked], table.closing, doubtful)
    if len(rows) > _ROWS_TO_PROVE and _is_statistic(rows[-1], rows[:-1], (sum,), strict=True):
        bare = all(map(is_number, rows[-1].cells))
        return Sorted(rows[:-1], [], [rows[-1], *table.closing], rows[-1] if bare else None)
    return table


def _marked(rows: list[Row]) -> list[int]:
    """Return the places of the rows that have a word such as "total" in a cell."""
    if not any(map(_LIKE_TOTAL.search, {c for row in rows for c in row.cells if c[:1] > "9"})):
        return []
    return [at for at, row in enumerate(rows) if _LIKE_TOTAL.search("\n".join(row.cells))]


def _column(rows: Sequence[Row], at: int, mark: str) -> list[float]:
    cells = [row.cells[at] for row in rows if at < len(row.cells)]
    try:
        return list(map(float, cells if mark == "." else [cell + mark for cell in cells]))
    except ValueError:
        return [float(text) for cell in cells if (text := plain_number(cell, mark))]


def _is_statistic(
    row: Row, rows: Sequence[Row], statistics: Sequence[Statistic], strict: bool = False
) -> bool:
    """Whether the row's numbers are one statistic of those `rows`, as far as they are printed."""
    for mark in ".," if "," in "".join(row.cells) else ".":
        texts = {
            at: text for at, cell in enumerate(row.cells) if (text := plain_number(cell, mark))
        }
        if strict and sum(float(text) != 0 for text in texts.values()) < _COLUMNS_TO_PROVE:
            continue
        for statistic in statistics if texts else ():
            columns = ((text, _column(rows, at, mark)) for at, text in texts.items())
            if all(_prints_as(text, statistic, column) for text, column in columns):
                return True
    return False


def _prints_as(text: str, statistic: Statistic, column: list[float]) -> bool:
    digits, _, power = text.partition("e")
    try:
        unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        # A sum may have been taken before its terms were rounded. Whole numbers must be exact.
        slack = (len(column) ** 0.5 if statistic is sum else 1) * ("." in digits)
        value = statistic(column) if column else None
    except (ArithmeticError, AttributeError, ValueError):
        return False
    return value is not None and abs(value - float(text)) <= 0.51 * unit * slack + 1e-12 * abs(
        value
    )


def _dwarfs(row: Row, rows: Sequence[Row]) -> bool:
    """Whether a number of the row exceeds those of some hundreds of others together."""
    sizes = (
        (_column([row], at, mark), _column(rows, at, mark))
        for at in range(len(row.cells))
        for mark in ".,"
    )
    return any(
        own and len(rest) > 100 and abs(own[0]) > sum(map(abs, rest)) > 0 for own, rest in sizes
    )
