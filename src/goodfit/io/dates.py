"""Dates as people write them. Polars reads them, once their parts are in one order."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import polars as pl

ORDERS = "dmy", "mdy", "ymd"
_MONTHS = (
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "january february march april may june july august september october november december",
)
_MONTH = {
    name[:length]: str(month)
    for names in _MONTHS
    for month, name in enumerate(names.split(), 1)
    for length in (3, 4, 10)
    if name[:length] != "jui"
}
_DAY, _NAME = r"(?:0?[1-9]|[12]\d|3[01])", f"(?:{'|'.join(_MONTH)})"
_CALENDARS = (
    rf"\d{{4}}[-/.](?:\d\d?|{_NAME})[-/.]\d\d?|(?:19|20)\d\d-(?:0[1-9]|1[012])",
    rf"{_DAY}[-/.]{_DAY}[-/.]\d{{4}}|\d\d?/{_DAY}/\d\d|\d\d[-.][0-3]\d[-.]\d\d",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- ]?{_NAME}[.,]?[- ]?(?:\d\d)?\d\d",
    rf"{_NAME}\.? {_DAY}(?:st|nd|rd|th)?,? \d{{4}}",
)
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?(?P<calendar>{'|'.join(_CALENDARS)})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<zone>[-+]\d\d(?::?\d\d)?))?)?$"
)
_PARTS = r"^(?P<a>\d+|\pL+)(?:st|nd|rd|th)?\W*(?P<b>\d+|\pL+)(?:st|nd|rd|th)?\W*(?P<c>\d*)$"
NEEDS_ORDER = r"^\s*(?:\pL+\W+)?\d\d?[-/.]\d\d?[-/.]\d"
SHORT_YEAR = r"^(?:\pL+\W+)?\d\d?\D+(?:\d\d?\D)?\d\d(?:$|[ ,T]+\d\d?:)"


def is_date(cell: str) -> bool:
    return 6 <= len(cell) <= 50 and bool(re.match(_DATE, cell.lower()))


def moments(cells: "pl.Series", order: str) -> "pl.Series":
    """Return the dates and times, in UTC where they have a zone, and null for other cells."""
    import polars as pl

    a, b, c, hour, half = map(pl.col, ("a", "b", "c", "hour", "half"))
    short = (a.str.len_chars() == 2) & (c.str.len_chars() == 2)
    year_first = a.str.contains(r"\d{4}") | (short & b.str.contains(r"\d") & (order == "ymd"))
    month_first = a.str.contains(r"\D") | (~year_first & b.str.contains(r"\d") & (order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(c).cast(pl.Int32, strict=False)
    hours = hour.cast(pl.Int32, strict=False).fill_null(0)
    text = pl.format(
        "{}-{}-{} {}:{}:{}{}",
        year + pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0),
        pl.when(month_first).then(a).otherwise(b).replace(_MONTH),
        pl.when(year_first).then(c.replace("", "1")).when(month_first).then(b).otherwise(a),
        pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "pm")),
        pl.col("minute").fill_null("00"),
        pl.col("second").fill_null("00").str.replace(",", "."),
        pl.col("zone").fill_null("+00"),
    )
    found = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    frame = cells.str.strip_chars().str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    parts = frame.lazy().with_columns(pl.col("calendar").str.extract_groups(_PARTS).struct.unnest())
    return parts.select(found.dt.replace_time_zone(None)).collect().to_series()


def possible_orders(cells: "pl.Series") -> set[str]:
    """Return the orders that read furthest down the cells; none if the order makes no odds."""
    cells = cells.filter(cells.str.contains(NEEDS_ORDER))
    if cells.is_empty():
        return set()
    short = cells.str.contains(r"^\D*\d\d\D\d\d?\D\d\d(?:$|\D)").all()
    read = {order: moments(cells, order) for order in ORDERS[: 2 + short]}
    gaps = {order: each.is_null().to_numpy() for order, each in read.items()}
    dated = ~np.logical_and.reduce(list(gaps.values()))
    reach = {order: np.append(dated & gaps[order], True).argmax() for order in read}
    orders = {order for order in read if reach[order] == max(reach.values())}
    if short and "ymd" in orders and len(orders) > 1 and "-" not in cells[0][:6]:
        # Between slashes or points, the part that varies most is the day, if it comes first and
        # the dates' own order does not say otherwise.
        first, *others = (cells.str.extract_all(r"\d+").list.get(i).n_unique() for i in range(3))
        in_order = {order for order in orders if read[order].drop_nulls().is_sorted()}
        if first > max(others) and in_order != {"ymd"}:
            orders.remove("ymd")
    return orders


def straddle_the_pivot(years: set[int]) -> bool:
    """Whether two-digit years, read as 1969 to 2068, lie closer together in other centuries."""
    known = sorted(years)
    gaps = [later - year for year, later in pairwise(known)]
    return bool(gaps) and max(gaps) >= known[0] + 100 - known[-1]
