"""Which rows are the header, its units, and comments."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from goodfit.errors import GoodfitError
from goodfit.io.options import spelt
from goodfit.io.spelling import CENSORED, MISSING, is_number, is_value

HEADER_ROWS = 300  # how far down the header is looked for
SAMPLE_ROWS = 1000

_UNIT = re.compile(
    r"[(\[].*[)\]]|\D*[/%°℃‰$€£].*|(?-i:[fpnuµμmcdhkMG]?(g|m|s|[lL]|M|mol|V|A|W|J|N|Pa|Hz|K|Da|eV|"
    r"Wh|bar|Ω|S|U)(\^?-?[123²³])?)|units?|(sec|second|min|minute|h|hr|hour|d|day|week|month|"
    r"year|yr|count|degree|metre|meter|lb|volt|amp|watt|ohm|gram|litre|liter)s?|deg|"
    r"(deg|°)? ?[cf]|pp[mbt]|m?a\.?u\.?|r[fl]u|od\d*|"
    r"[cr]pm|cps|psi|mmhg|usd|eur|gbp|ft|mph|mpg|hp|db|percent",
    re.I,
)
RULE = re.compile(r"[-=+:_ ]+")  # also the "-" that stands for no unit
_NUMBERED = re.compile(r"# \d+\w?")


class Row(NamedTuple):
    number: int
    cells: list[str]  # without outer spaces


class Header(NamedTuple):
    """A candidate for the header. Tuples compare in order, so the best one is the greatest."""

    heads_data: bool
    named: int
    wordy: bool
    filled: int
    touches_data: bool
    earliness: int
    rival: int | None = None  # the position of an earlier row that heads a table just as well

    @property
    def position(self) -> int:
        return -self.earliness


def find_header(
    rows: Sequence[Row], mentioned: Collection[str], given: int | None
) -> Header | None:
    """Return the best candidate among rows that are not blank, or the one on line `given`."""
    wanted = {_folded(name) for name in mentioned}
    if given:
        start = next((i for i, row in enumerate(rows) if row.number == given), None)
        positions = range(0) if start is None else range(start, start + 1)
    else:
        positions = range(min(len(rows), HEADER_ROWS))

    @cache
    def valued(i: int) -> bool:
        return i < len(rows) and any(map(is_value, rows[i].cells[:50]))

    def candidate(i: int) -> Header:
        cells = rows[i].cells
        names = wanted.intersection(map(_folded, uncommented(cells, wanted)))
        # In a row of data, a group called "a" would pass for the parameter of that name.
        named = max(0, len(names) - (valued(i) and not any(map(is_value, names))))
        below = [j for j in range(i + 1, i + 5) if valued(j) and _fits(cells, rows[j].cells)]
        heads_data = bool(below) and (named > 0 or not valued(i))
        touches_data = named > 0 and i + 1 in below
        return Header(heads_data, named, not valued(i), sum(map(bool, cells)), touches_data, -i)

    # No later row can name more than everything.
    first = candidate(positions[0]) if positions else None
    if first and first.heads_data and first.named == len(wanted):
        return first
    candidates = list(map(candidate, positions))
    best = max(candidates, default=None)
    if best and best.touches_data and best.wordy:
        rivals = [c.position for c in candidates if c[:3] == best[:3] and c.touches_data]
        return best._replace(rival=rivals[0] if rivals[0] < best.position else None)
    return best


def two_tables(rows: Sequence[Row], header: Header, noun: str, name: str) -> GoodfitError:
    first, second = rows[header.rival or 0].number, rows[header.position].number
    return GoodfitError(
        f"{noun} {first} and {second} of {name} each head a table with the model's columns. "
        f"Keep one table to a file or sheet, or for the later one pass {spelt('header', second)}."
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _fits(header: list[str], cells: list[str]) -> bool:
    return (
        filled_width(header) - (header[0] in ("#", "%")) <= len(cells)
        and filled_width(cells) <= len(header) + 1
    )


def filled_width(cells: Sequence[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)


def uncommented(header: list[str], mentioned: Collection[str]) -> list[str]:
    """Drop the "#" or "%" that NumPy, gnuplot and others put before the names."""
    name = header[0][1:].lstrip()
    marked = header[0][:2] == "# " or (
        header[0][:1] in "#%" and _folded(name) in map(_folded, mentioned)
    )
    kept = not marked or _folded(header[0]) in map(_folded, mentioned)
    return header if kept else [name, *header[1:]]


def column_names(header: list[str]) -> tuple[str, ...]:
    return tuple(
        unicodedata.normalize("NFC", cell).replace("\n", " ") or f"(column {i})"
        for i, cell in enumerate(header[: filled_width(header)], 1)
    )


def count_subheadings(rows: Sequence[Row]) -> int:
    """Return how many of the rows that follow the header are rules or units."""
    for count, (_, cells) in enumerate(rows[:3]):
        below = [row.cells for row in rows[count + 1 : count + 50]]
        ruled = all(RULE.fullmatch(c[:200]) for c in cells if c)
        if not (ruled or _are_units(cells, below)):
            return count
    return min(len(rows), 3)


def _are_units(cells: list[str], below: list[list[str]]) -> bool:
    # "n.d." and its like in the first row are observations, and must reach the converter.
    if any(is_value(cell) or CENSORED.fullmatch(cell) for cell in cells):
        return False
    filled = {i: cell[:50] for i, cell in enumerate(cells) if cell.casefold() not in MISSING}
    words = [c for i, c in filled.items() if any(is_number(row[i]) for row in below if row[i:])]
    # Different words above columns of numbers are no failed measurement, unless beside an ID.
    varied = len(words) == len(filled) and len(set(words)) > 1
    return varied or any(map(_UNIT.fullmatch, words))


def is_comment(cells: list[str], width: int, starts_with_numbers: bool) -> bool:
    if not cells[0].startswith("#") or cells[0].casefold() in MISSING:
        return False
    # "# 3" is an ID, unless it is one of the column's numbers that has been commented out.
    if not starts_with_numbers and len(cells) >= width > 1 and _NUMBERED.fullmatch(cells[0]):
        return False
    return cells[0].startswith(("# ", "##")) or (len(cells) == 1 < width) or cells[0] == "#"
