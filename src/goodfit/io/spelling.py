"""How one cell spells a number, a date or a missing value."""

import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, date, datetime, time

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"]
) | {"missing", ".", "?", "-", "--", "---", "–", "—", "−"}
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

_MONTHS = (
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "january february march april may june july august september october november december",
)
_MONTH = {
    name[:length]: month
    for names in _MONTHS
    for month, name in enumerate(names.split(), 1)
    for length in (3, 4, 10)
    if name[:length] != "jui"
}
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.I)
_CLOCK = re.compile(
    r"(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([AP]M)?"
    r" ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$",
    re.ASCII | re.I,
)
_CALENDARS = [
    re.compile(pattern, re.ASCII | re.I)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?|[a-z]{3})\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)([-.])(?P<second>\d\d)\2(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)(?P<day>)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?(?P<month>[a-zäéû]+)[.,]?[- ]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]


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


def moment(cell: str, order: str) -> date | None:
    """Return the date, or date and time (in UTC if it has a zone), or else None."""
    if not 6 <= len(cell) <= 50:
        return None
    if weekday := _WEEKDAY.match(cell):
        cell = cell[weekday.end() :]
    clock = _CLOCK.search(cell)
    calendar = cell[: clock.start()] if clock else cell
    match = next(filter(None, (form.fullmatch(calendar) for form in _CALENDARS)), None)
    if not match:
        return None
    parts = match.groupdict()
    if "first" in parts:
        day, month = ("first", "second") if order == "dmy" else ("second", "first")
        parts |= {"day": parts[day], "month": parts[month]}
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        month = parts["month"].lower()
        found = date(year, int(_MONTH.get(month, month)), int(parts["day"] or 1))
        return _at_time(found, *clock.groups("")) if clock else found
    except (ValueError, OverflowError):
        return None


def _at_time(day: date, hour: str, minute: str, second: str, half: str, zone: str) -> datetime:
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    zone = "Z" if zone.isalpha() else zone
    when = datetime.combine(day, time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}{zone}"))
    return when.astimezone(UTC).replace(tzinfo=None) if zone else when


def is_date(cell: str) -> bool:
    return bool(moment(cell, "dmy") or moment(cell, "mdy"))


def order_shown(cell: str) -> str | None:
    """Return "dmy" or "mdy", if the cell is a date in only one of those orders."""
    day_first, month_first = moment(cell, "dmy"), moment(cell, "mdy")
    return None if bool(day_first) == bool(month_first) else "dmy" if day_first else "mdy"


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)
