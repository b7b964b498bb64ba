"""How one cell spells a number or a missing value."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from goodfit.io.dates import is_date

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"]
) | {"missing", ".", "?", "-", "--", "---", "–", "—", "−"}
NULL = "\\N"  # stands for a bare NA in a file that quotes its text
TRUTH = {"true": True, "false": False}
# A measurement was made but has no value: neither a number, nor missing, nor a label.
CENSORED = re.compile(r"[<>≤≥]=?\s*(-?[\d.,]+|l?lo[dq]|uloq)|n\.?d\.?|b[dq]l|#[a-z/0]+[!?]", re.I)

_SIGNS = str.maketrans({"−": "-", "–": "-", "‐": "-", "’": "'", "∞": "inf"})
_DECORATED = re.compile(
    r"(?:[$€£¥] *(?=\())?(?P<open>\()?(?P<sign>[-+]?)[$€£¥]? *(?P<inner>-?)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    r"(?:(?:[eE]|D(?=[-+]))(?P<power>[-+]?\d{1,4}))? ?(?P<unit>[%$€£¥]?)(?P<close>(?(open)\)|-?))",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(
        # Pairs of digits before the last three are the Indian grouping: 12,34,567.
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}' ])(?:\d{{3}}(?P=gap))*\d{{3}}"
        rf"|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_ALL_PLAIN = re.compile(r"(?:-?\d++(?:\.\d++)?+;)*+", re.ASCII)
_ELAPSED = re.compile(r"(-?)(\d{1,6}):([0-5]\d):([0-5]\d(?:[.,]\d{1,9})?)", re.ASCII)
_NO_MONEY = re.compile(r"[$€£¥] *-|- *[$€£¥]")  # how the accounting format shows zero


class Stored(str):
    """A number that a workbook or JSON holds as a number, so its point is beyond doubt."""

    def unmarked(self) -> str:
        """Return 1.5 as "15e-1", which means the same under either decimal mark."""
        digits, _, power = self.lower().partition("e")
        whole, _, fraction = digits.partition(".")
        return f"{whole}{fraction}e{int(power or 0) - len(fraction)}" if fraction else self


def plain_number(cell: str, mark: str) -> str | None:
    """Return the number as a program would write it, given the decimal mark, or else None."""
    # Compatibility forms would turn 10² into 102, so only spaces and full-width forms are folded.
    if not cell.isascii():
        cell = "".join(
            unicodedata.normalize("NFKC", sign) if sign.isspace() or sign >= "\uff00" else sign
            for sign in cell.translate(_SIGNS)
        )
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return "-inf" if cell[0] == "-" else "inf"
    if clock := _ELAPSED.fullmatch(cell):
        seconds = int(clock[2]) * 3600 + int(clock[3]) * 60 + float(clock[4].replace(",", "."))
        return f"{clock[1]}{seconds / 86400!r}"
    if _NO_MONEY.fullmatch(cell):
        return "0"
    if cell.startswith('="') and cell.endswith('"'):
        cell = cell[2:-1]
    outer = _DECORATED.fullmatch(cell) if len(cell) < 1000 else None
    inner = outer and _DIGITS[mark].fullmatch(outer["digits"])
    if not outer or not inner or not (inner["whole"] or inner["fraction"]):
        return None
    signs = outer["sign"] + outer["inner"] + outer["close"]
    if len(signs) > 1 or mark in inner["whole"]:
        return None
    power = int(outer["power"] or 0) - 2 * (outer["unit"] == "%")
    text = ("-" if signs in ("-", ")") else "") + (re.sub(r"\D", "", inner["whole"]) or "0")
    if inner["fraction"]:
        text += "." + inner["fraction"]
    return f"{text}e{power}" if power else text


def as_floats(cells: list[str], mark: str) -> list[float]:
    """Return the numbers among the cells."""
    with suppress(ValueError):
        if mark == ".":
            return [number for number in map(float, cells) if number == number]
    return [float(text) for cell in cells if (text := plain_number(cell, mark))]


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or plain_number(cell, ".") or plain_number(cell, ","))


def are_printed_numbers(cells: Collection[str]) -> bool:
    """Whether these distinct cells are numbers as a program prints them, unlike 007 or 1.10."""
    plain = (_PLAIN.fullmatch(cell) and f"{float(cell):.15g}" == cell for cell in cells)
    return bool(cells) and all(plain)


def all_plain(cells: Collection[str]) -> bool:
    """Whether every cell is such as -1.5. One match for all is far quicker than one for each."""
    text = ";".join(cells)
    return text.count(";") == len(cells) - 1 and bool(_ALL_PLAIN.fullmatch(text + ";"))


def mark_shown(cell: str) -> str | None:
    """Return the decimal mark, if the cell is a number under only one of them."""
    if isinstance(cell, Stored) or cell.isdigit():
        return None
    point, comma = plain_number(cell, "."), plain_number(cell, ",")
    return None if bool(point) == bool(comma) else "." if point else ","


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)
