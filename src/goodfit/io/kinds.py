"""The one rule for whether cells of text are numbers, dates, truths or labels."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import filterfalse

from goodfit.io import spelling
from goodfit.io.columns import ColumnKind
from goodfit.io.dates import is_date

_BARE_NUMBER = re.compile(r"[-+−]?[\d.,]+([eE][-+]?\d+)?")
_SEASON = re.compile(r"(\d{4})-(\d\d)", re.ASCII)
_NUMBERINGS = re.compile(r"\(\d+\)"), re.compile(r"\d+-")


def kind_of_cells(cells: Collection[str]) -> ColumnKind:
    """Let the distinct filled cells vote, so that one word, however often it comes, is one vote."""
    if spelling.all_plain(cells):
        return ColumnKind.NUMBER
    if _are_bands(cells):
        return ColumnKind.LABEL
    words = [*filterfalse(spelling.is_number, cells)]
    truths, dates = (
        sum(w.lower() in spelling.TRUTH for w in words),
        sum(map(is_date, words)),
    )
    votes = {
        ColumnKind.NUMBER: len(cells) - len(words),
        ColumnKind.DATE: dates,
        ColumnKind.LABEL: sum(not spelling.CENSORED.fullmatch(w) for w in words) - dates - truths,
    }
    return ColumnKind.TRUTH if 2 * truths > len(cells) else max(votes, key=votes.__getitem__)


def _are_bands(cells: Collection[str]) -> bool:
    """Whether the cells are such as (1), (2); 0-, 5-; 1, 2, 3+; <30, >=30; or 2008-09, 2009-10."""
    seasons = (s and (int(s[1]) + 1) % 100 == int(s[2]) for s in map(_SEASON.fullmatch, cells))
    if len(cells) > 1 and (all(seasons) or any(all(map(n.fullmatch, cells)) for n in _NUMBERINGS)):
        return True
    if all(cell.rstrip("+-").isdigit() for cell in cells):
        return any(cell == "0-" or cell[-1] == "+" for cell in cells)
    sides = {cell[0].translate({0x2264: "<", 0x2265: ">"}) for cell in cells}
    return {"<", ">"} <= sides and not any(map(spelling.is_number, cells))


def kind_of_text(
    first: Iterable[object], counts: Callable[[], Iterable[tuple[object, int]]]
) -> ColumnKind:
    """Judge a column whose type is text by its `first` values, or else by the `counts` of all.

    It holds labels, unless a text file would read it as numbers and its words are strays. Then
    it is refused when read. Digits alone, and 1.1 beside 1.10, are codes.
    """
    texts = {str(value).strip() for value in first}
    if texts and not any(map(_BARE_NUMBER.fullmatch, texts)):
        return ColumnKind.LABEL
    values = [(str(value).strip(), count, isinstance(value, str)) for value, count in counts()]
    cells = {cell for cell, *_ in values if cell.casefold() not in spelling.MISSING}
    numbers = {cell for cell in cells if _BARE_NUMBER.fullmatch(cell) and spelling.is_number(cell)}
    if not numbers or kind_of_cells(cells) is not ColumnKind.NUMBER:
        return ColumnKind.LABEL
    words = set(filterfalse(spelling.CENSORED.fullmatch, cells - numbers))
    worded = sum(count for cell, count, _ in values if cell in words)
    labelled = worded > 1 and 10 * worded >= sum(count for _, count, _ in values)
    respelt = any(cell + "0" in numbers for cell in numbers if "." in cell)
    codes = all(
        cell in numbers and text and (respelt or cell.isdigit()) for cell, _, text in values
    )
    return ColumnKind.LABEL if labelled or codes else ColumnKind.NUMBER
