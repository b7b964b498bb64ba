"""Which rows of a table are not observations: totals, statistics, and the notes below them.

A plain "Total" at the end is believed. Any other row must prove itself by its numbers.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from goodfit.io import summary_rows as summary
from goodfit.io.layout import RULE, Row
from goodfit.io.spelling import is_number, is_value
from goodfit.io.summary_rows import LIKE_TOTAL, Statistic, is_statistic

_NOTE = re.compile(r"```|\(?\d+ rows?\b|\*|\D+: |\S+ \S+ \S+ \S|(?i:\W?(end|eof)\W*$|page \d)")
_MOST_CLOSING_ROWS = 20
# With fewer rows or columns than these, a row can be a statistic of the others by chance.
_ROWS_TO_PROVE, _COLUMNS_TO_PROVE = 4, 2


class Sorted(NamedTuple):
    observations: list[Row]
    subtotals: list[Row]
    closing: list[Row]
    doubtful: Row | None = None  # a total that leaves open what it, or what follows it, is


def may_close(cells: list[str]) -> bool:
    """Whether the row could be one of the lines below the observations."""
    return any(map(summary.named_by, cells)) or _is_note(cells) or not any(map(is_number, cells))


def _is_note(cells: list[str]) -> bool:
    """Whether the row is a lone remark, such as "Source: plate 7"."""
    filled = [cell[:200] for cell in cells if cell]
    if len(filled) != 1 or is_value(filled[0]):
        return False
    return bool(_NOTE.match(filled[0]) or (len(filled[0]) > 3 and RULE.fullmatch(filled[0])))


def sort_out(
    rows: list[Row], earlier: Sequence[Row] | None, width: int, choice: str | None
) -> Sorted:
    """Sort out a table's last rows, given some `earlier` ones; or with None, all its rows."""
    tail = 0
    while tail < min(len(rows), _MOST_CLOSING_ROWS) and may_close(rows[-tail - 1].cells):
        tail += 1
    body = rows[: len(rows) - tail]

    def closes(at: int) -> bool:
        row = rows[at]
        labels = [cell for cell in row.cells if cell and not is_number(cell)]
        label = next(filter(summary.named_by, labels), None) or next(iter(labels), "")
        if not label or _recurs(row, label, (*(earlier or ()), *rows)):
            return False
        if _is_note(row.cells):
            return width > 1
        named = summary.named_by(label)
        if choice == "keep" or not named:
            return False
        if _stands_among_values(row, label, body):
            return True
        if choice == "sums" and sum not in named:
            return False
        if _is_believed(row, label, (*(earlier or ()), *rows[:at])):
            return True
        if earlier is not None:
            return sum in named and summary.dwarfs(row, body)
        weak = row is rows[-1] and not LIKE_TOTAL.search(label)
        return is_statistic(row, body, _provable(row, body, choice), _COLUMNS_TO_PROVE * weak)

    end = next(filter(closes, range(len(body), len(rows))), len(rows))
    found = Sorted(rows[:end], [], rows[end:])
    return found if choice == "keep" or earlier is not None else _without_subtotals(found, choice)


def _recurs(row: Row, label: str, rows: Sequence[Row]) -> bool:
    """Whether the row's label is that of a group."""
    at = row.cells.index(label)
    return any(cells[at : at + 1] == [label] and number != row.number for number, cells in rows)


def _stands_among_values(row: Row, label: str, rows: Sequence[Row]) -> bool:
    """Whether the row starts with its label, where the others have a number or a date."""
    at = row.cells.index(label)
    column = [cells[at] for _, cells in rows[-20:] if at < len(cells) and cells[at]]
    return not any(row.cells[:at]) and len(column) > 1 and all(map(is_value, column))


def _is_believed(row: Row, label: str, above: Sequence[Row]) -> bool:
    """Beside an ID, "Average" is more likely a rating or a remark."""
    before = [cell for cell in row.cells[: row.cells.index(label)] if cell]
    if summary.PLAIN_SUM.fullmatch(label[:50]):
        return all(map(is_value, before))
    plain = summary.PLAIN_MEAN.fullmatch(label[:50]) and not before
    return bool(plain) and len(above) > 1 and not summary.lies_outside(row, above)


def _provable(row: Row, rows: Sequence[Row], choice: str | None) -> list[Statistic]:
    """Return the statistics that the row's labels name, and that so many rows could prove."""
    named = [statistic for cell in row.cells for statistic in summary.named_by(cell)]
    any_kind = len(rows) >= _ROWS_TO_PROVE and choice != "sums"
    return [each for each in named if any_kind or (each is sum and len(rows) > 1)]


def _without_subtotals(table: Sorted, choice: str | None) -> Sorted:
    rows = table.observations
    marked = _marked(rows)
    others = [row for at, row in enumerate(rows) if at not in marked]
    runs = [rows[before + 1 : at] for before, at in zip([-1, *marked], marked, strict=False)]

    def is_proved(at: int, run: list[Row]) -> bool:
        # A group may have one row, but not if it is the only group.
        parts = (run, others) if len(run) > 1 or len(marked) > 1 else (others,)
        kinds = _provable(rows[at], others, choice)
        return any(is_statistic(rows[at], part, kinds) for part in parts)

    if marked and all(map(is_proved, marked, runs)):
        followed = 0 < marked[-1] < len(rows) - 1
        doubtful = rows[marked[-1]] if followed else None
        return Sorted(others, [rows[at] for at in marked], table.closing, doubtful)
    if choice != "sums" and len(rows) > _ROWS_TO_PROVE and _is_unnamed_sum(rows[-1], rows[:-1]):
        bare = all(map(is_number, rows[-1].cells))
        return Sorted(rows[:-1], [], [rows[-1], *table.closing], rows[-1] if bare else None)
    return table


def _marked(rows: list[Row]) -> list[int]:
    """Return the places of the rows that have a word such as "total" in a cell."""
    if not any(map(LIKE_TOTAL.search, {c for row in rows for c in row.cells if c[:1] > "9"})):
        return []
    return [at for at, row in enumerate(rows) if LIKE_TOTAL.search("\n".join(row.cells))]


def _is_unnamed_sum(row: Row, rows: Sequence[Row]) -> bool:
    def stems(each: Row) -> list[str]:
        return [re.sub(r"\d+|^\w$", "#", cell) for cell in each.cells if not is_number(cell)]

    # S8 below S7, or H below G, is one more of the same.
    if any(stems(row)) and stems(row) == stems(rows[-1]):
        return False
    proved = is_statistic(row, rows, [sum], _COLUMNS_TO_PROVE)
    return proved and not (all(row.cells) and summary.doubles(row, rows))
