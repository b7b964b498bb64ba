"""Where a table starts and ends, and which rows are its header, its units, and comments."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from goodfit.errors import GoodfitError
from goodfit.io.options import ReadOptions, spelt
from goodfit.io.spelling import CENSORED, MISSING, is_number, is_value

HEADER_ROWS = 300  # further down, only a row with some of the model's names can be the header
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
_NOTE = re.compile(r"```|\(?\d+ rows?\b|\*|\D+: |\S+ \S+ \S+ \S|(?i:\W?(end|eof)\W*$|page \d)")


class Row(NamedTuple):
    number: int
    cells: list[str]  # without outer spaces


class Header(NamedTuple):
    """A candidate for the header. Tuples compare in order, so the best one is the greatest."""

    heads_data: bool
    named: int
    wordy: bool
    fits: bool
    filled: int
    touches_data: bool
    earliness: int

    @property
    def position(self) -> int:
        return -self.earliness


def find_header(
    rows: Sequence[Row], mentioned: Collection[str], given: int | None
) -> Header | None:
    """Return the best candidate among rows that are not blank, or the one on line `given`."""
    wanted = {folded(name) for name in mentioned}

    @cache
    def valued(i: int) -> bool:
        return i < len(rows) and any(map(is_value, rows[i].cells[:50]))

    def candidate(i: int) -> Header:
        cells = uncommented(rows[i].cells, wanted)
        names = wanted.intersection(map(folded, cells))
        # In a row of data, a group called "a" would pass for the parameter of that name.
        named = max(0, len(names) - (valued(i) and not any(map(is_value, names))))
        below = [j for j in range(i + 1, i + 5) if valued(j) and _fits(cells, rows[j].cells)]
        wider = named > 0 and valued(i + 1) and 1 < len(rows[i + 1].cells) < len(cells)
        heads_data = wider or (bool(below) and (named > 0 or not valued(i)))
        touches = named > 0 and i + 1 in below
        return Header(
            heads_data, named, not valued(i), bool(below), sum(map(bool, cells)), touches, -i
        )

    if given:
        return next((candidate(i) for i, row in enumerate(rows) if row.number == given), None)
    # No later row can name more than everything.
    if rows and (first := candidate(0)).fits and first.named == len(wanted) and first.heads_data:
        return first
    later = (i for i, row in enumerate(rows) if wanted & {c.strip("# ").lower() for c in row.cells})
    first_rows = range(min(len(rows), HEADER_ROWS))
    best = max(map(candidate, {*first_rows, *islice(later, HEADER_ROWS)}), default=None)
    if best and best.wordy and best.touches_data:
        # Of two tables with the model's columns the first is read, and its end finds the other.
        same = (c for c in map(candidate, range(best.position)) if c[:3] == best[:3])
        return next((rival for rival in same if rival.touches_data), best)
    return best


def lacks_header(
    header: Header, rows: Sequence[Row], mentioned: Collection[str], options: ReadOptions
) -> bool:
    if options.header is not None:
        return options.header == 0
    if options.names:
        return True  # any header is among the rows above the table
    numbered = any(re.fullmatch(r"c\d+", name) for name in mentioned)
    if header.named or (not numbered and {*mentioned} & {*rows[header.position].cells}):
        return False
    return numbered or not header.heads_data or header.filled == 1 < len(rows[-1].cells)


def first_observation(rows: Sequence[Row]) -> int | None:
    """Return where a table without a header starts. It has the shape of the longest run of rows."""
    shapes = groupby(rows, lambda row: (len(row.cells), tuple(map(is_value, row.cells[:50]))))
    runs = [(list(run), sum(values)) for (_, values), run in shapes if any(values)]
    if not runs:
        return None
    # A preamble's settings have one value each, and may outnumber the rows.
    usual, _ = max(reversed(runs), key=lambda run: len(run[0]) * (1 if run[1] == 1 else 100))
    numeric = numeric_columns(usual)
    fitting = (len(c) == len(usual[0].cells) and _resembles(c, numeric) for _, c in rows)
    return next((place for place, fits in enumerate(fitting) if fits), rows.index(usual[0]))


def numbered_header(rows: Sequence[Row]) -> Row:
    width = max(filled_width(cells) for _, cells in rows[:5] if len(cells) == len(rows[0].cells))
    names = [f"c{i + 1}" for i in range(width)]
    return Row(0, names + [""] * (len(rows[0].cells) - width))


def numeric_columns(rows: Sequence[Row]) -> set[int]:
    return {i for _, cells in rows[:5] for i, cell in enumerate(cells[:50]) if is_value(cell)}


def _is_reading(cell: str) -> bool:
    return is_value(cell) or cell.casefold() in MISSING or bool(CENSORED.fullmatch(cell))


def _resembles(cells: list[str], numeric: set[int]) -> bool:
    """Whether the row could be an observation of a table with numbers in those columns."""
    readings = {i for i in numeric if i < len(cells) and cells[i] and _is_reading(cells[i])}
    return bool(readings) and (0 not in numeric or _is_reading(cells[0]))


def is_foreign(cells: list[str], numeric: set[int]) -> bool:
    return bool(numeric) and not (_resembles(cells, numeric) or all(map(_is_reading, cells)))


def starts_section(rows: Sequence[Row], numeric: set[int], width: int) -> bool:
    """Whether these rows, which start with a foreign one below an empty one, are a section."""
    as_wide = [filled_width(row.cells) for row in rows[:2]] == [width, width]
    if as_wide and 0 not in numeric and _resembles(rows[1].cells, numeric):
        # Beside a label, words may stand for a failed measurement, with the table going on below.
        return False
    for (_, cells), (_, below) in pairwise([*rows, Row(0, [])]):
        words = [cell for cell in cells if cell]
        if len(set(words)) > 1 and not any(map(_is_reading, words)) and any(map(is_value, below)):
            return True
        if len(cells) >= width >= filled_width(cells) and _resembles(cells, numeric):
            return False
    # As wide as the table, and alone or starting with a label, it may be a failed measurement.
    return filled_width(rows[0].cells) != width or (0 in numeric and min(width, len(rows)) > 1)


def is_note(cells: list[str]) -> bool:
    """Whether the row is a lone remark, such as "Source: plate 7"."""
    filled = [cell[:200] for cell in cells if cell]
    if len(filled) != 1 or is_value(filled[0]):
        return False
    return bool(_NOTE.match(filled[0]) or (len(filled[0]) > 3 and RULE.fullmatch(filled[0])))


def two_tables(first: int, second: int, noun: str, name: str) -> GoodfitError:
    return GoodfitError(
        f"{noun.capitalize()}s {first} and {second} of {name} each head a table with the model's "
        f"columns. Choose one, such as with {spelt('header', second)}."
    )


def folded(name: str) -> str:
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
        header[0][:1] in "#%" and folded(name) in map(folded, mentioned)
    )
    kept = not marked or folded(header[0]) in map(folded, mentioned)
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
