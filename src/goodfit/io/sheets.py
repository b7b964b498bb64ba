"""What calamine does not tell of a sheet: its extent, hidden rows, and formulas without a value."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

_CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"'
_FORMULA = re.compile(
    _CELL + rb"[^>]*>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_HIDDEN = re.compile(rb'<(?:\w+:)?row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MOST_EMPTY_CELLS = 5_000_000


@dataclass
class Markup:
    hidden: set[int] = field(default_factory=set)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # row from 1, column from 0
    stray: str = ""  # a cell so far from the others that all between would not fit in memory
    first_year: int = 1900


def markup_of(archive: ZipFile, title: str) -> Markup:
    parts = archive.namelist()
    if "content.xml" in parts:
        return _of_ods(archive.read("content.xml"), title)
    if "xl/workbook.xml" not in parts:
        return Markup()
    book = archive.read("xl/workbook.xml")
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    link = next(sheet for sheet in sheets if sheet.get("name") == title).attrib
    ids = [value for key, value in link.items() if key.endswith("}id")]
    targets = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in targets if each.get("Id") in ids)
    xml = archive.read(posixpath.join("xl", target).lstrip("/"))
    found = Markup({int(row) for row in _HIDDEN.findall(xml)} if b"hidden" in xml else set())
    found.first_year += 4 * bool(re.search(rb'date1904="(1|true)"', book))
    columns = defaultdict(list)
    for match in _FORMULA.finditer(xml) if re.search(rb"[<:]f[ >]", xml) else ():
        if match[3] or b't="str"' not in match[0]:
            columns[_column(match[1])].append((int(match[2]), match[3]))
    for column, cells in columns.items():
        # XlsxWriter stores 0 for every formula, and asks Excel to calculate them on loading.
        zeros = re.search(rb'fullCalcOnLoad="(1|true)"', book) and all(v == b"0" for _, v in cells)
        found.uncalculated += [(row, column) for row, value in cells if zeros or not value]
    # The declared corner counts cells that are only formatted, which calamine leaves out.
    corner = _DIMENSION.search(xml, 0, 4096)
    if not corner or (_column(corner[1]) + 1) * int(corner[2]) > _MOST_EMPTY_CELLS:
        filled = [
            (_column(c) + 1, int(r), c + r)
            for c, r in re.findall(_CELL + rb"[^>]*(?<!/)>\s*<[^/]", xml)
        ]
        area = max((c for c, _, _ in filled), default=0) * max((r for _, r, _ in filled), default=0)
        if area > _MOST_EMPTY_CELLS + 10 * len(filled):
            found.stray = max(filled, key=lambda cell: cell[0] * cell[1])[2].decode()
    return found


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters[::-1])) - 1


def _of_ods(xml: bytes, title: str) -> Markup:
    found, number = Markup(), 1
    if b":formula=" not in xml and b":visibility=" not in xml:
        return found
    tables = ElementTree.fromstring(xml).iter(_TABLE + "table")
    for row in next(t for t in tables if t.get(_TABLE + "name") == title).iter(
        _TABLE + "table-row"
    ):
        repeats, column = int(row.get(_TABLE + "number-rows-repeated", 1)), 0
        if row.get(_TABLE + "visibility", "visible") != "visible":
            found.hidden.update(range(number, number + min(repeats, 1 << 20)))
        for cell in row:
            if cell.get(_TABLE + "formula") and not (cell.get(_VALUE_TYPE) or len(cell)):
                found.uncalculated.append((number, column))
            column += int(cell.get(_TABLE + "number-columns-repeated", 1))
        number += repeats
    return found
