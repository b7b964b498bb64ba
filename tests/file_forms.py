"""One small clean table, and the forms in which people save it.

`FORMS` maps a name to a function that writes that form into a folder and returns its path.
Each reads as `TABLE` with no options, although the header may differ in case.
"""

import gzip
import json
from collections.abc import Callable
from pathlib import Path

import polars as pl

TABLE = {
    "group": ["Zürich"] * 4 + ["Bern"] * 4,
    "x": [1000, 2000, 3000, 4000, 1500, 2500, 3500, 4500],
    "y": [-12.5, 830.25, 1710.5, 2390.75, 410.5, 1234.5, 2120.25, 2805.5],
    "predicted": [25.5, 800.5, 1650.25, 2450.5, 395.75, 1280.5, 2050.5, 2890.25],
}
NAMES = list(TABLE)
ROWS = [list(row) for row in zip(*TABLE.values(), strict=True)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TOTAL = ["Total", *(sum(TABLE[name]) for name in NAMES[1:])]


def text(separator=",", number=str, names=NAMES, rows=ROWS, cell="{}", end="\n"):
    lines = [names, *([row[0], *map(number, row[1:])] for row in rows)]
    return "".join(separator.join(map(cell.format, line)) + end for line in lines)


def with_line(position, line):
    lines = text().splitlines(keepends=True)
    return "".join([*lines[:position], line + "\n", *lines[position:]])


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate({ord(","): thousands, ord("."): decimal})


def write_xlsx(path, sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_xls(path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([NAMES, *ROWS]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


def write_ods(path):
    import pandas as pd

    pd.DataFrame(TABLE).to_excel(path, engine="odf", index=False)


def written_by(write, suffix):
    def form(folder):
        path = Path(folder) / f"table.{suffix}"
        write(path)
        return path

    return form


def saved(content, suffix="csv"):
    data = content.encode() if isinstance(content, str) else content
    return written_by(lambda path: path.write_bytes(data), suffix)


def xlsx(**sheets):
    return written_by(lambda path: write_xlsx(path, sheets), "xlsx")


FORMS: dict[str, Callable[[Path], Path]] = {
    "csv": saved(text()),
    "tsv": saved(text("\t"), "tsv"),
    "pipes": saved(text("|")),
    "semicolons": saved(text(";")),
    "aligned": saved(text("", cell="{:>12}"), "txt"),
    "aligned-with-rule": saved(text(" ").replace("\n", "\n----- --- --- ---\n", 1), "txt"),
    "numpy-header": saved("# " + text(" "), "txt"),
    "gzip": saved(gzip.compress(text().encode()), "csv.gz"),
    "quoted": saved(text(cell='"{}"')),
    "space-after-separator": saved(text(", ")),
    "decimal-comma": saved(text(";", grouped("", ","))),
    "decimal-comma-quoted": saved(text(",", grouped("", ","), cell='"{}"')),
    "thousands-commas": saved(text(",", grouped(",", "."), cell='"{}"')),
    "thousands-points": saved(text(";", grouped(".", ","))),
    "thousands-spaces": saved(text(";", grouped("\u202f", ","))),
    "thousands-apostrophes": saved(text(";", grouped("’", "."))),
    "typographic-minus": saved(text().replace("-", "−")),
    "negative-in-brackets": saved(text().replace("-12.5", "(12.5)")),
    "exponents": saved(text(number="{:E}".format)),
    "percentages": saved(text(number=lambda value: f"{value * 100:.0f}%")),
    "utf-8-bom": saved(text().encode("utf-8-sig")),
    "utf-16": saved(text("\t", end="\r\n").encode("utf-16"), "txt"),
    "utf-16-no-bom": saved(text().encode("utf-16-be")),
    "windows-1252": saved(text().encode("cp1252")),
    "decomposed-accents": saved(text().replace("ü", "u\u0308", 1)),
    "crlf": saved(text(end="\r\n")),
    "cr": saved(text(end="\r")),
    "mixed-line-ends": saved(text().replace("\n", "\r", 2).replace("\n", "\r\n", 2)),
    "no-final-newline": saved(text().rstrip()),
    "sep-line": saved("sep=;\n" + text(";")),
    "title": saved("Fit of y on x\n\n" + text()),
    "padded-title": saved("Plate 7,,,\nOperator,Ann,,\nx,450,,\n,,,\n" + text()),
    "comments": saved("# exported, by hand\n" + with_line(3, "# lamp changed")),
    "two-row-header": saved(",inputs,outputs,\n" + text()),
    "units-row": saved(with_line(1, ",mg/L,mV,mV")),
    "blank-rows": saved(with_line(3, "\n  \n,,,") + ",,,\n\n"),
    "trailing-separators": saved(text(end=",\n")),
    "trailing-separators-below-header": saved(text(end=",\n").replace(",\n", "\n", 1)),
    "header-case": saved(text(names=[name.upper() for name in NAMES])),
    "header-spaces": saved(text(names=[f" {name} " for name in NAMES])),
    "total-row": saved(text(rows=[*ROWS, TOTAL])),
    "footnote": saved(text() + "\nSource: plate reader 2\n"),
    "xlsx": xlsx(data=[NAMES, *ROWS]),
    "xlsx-report": xlsx(
        notes=[["Read on Monday"]], data=[["Plate 7"], [], NAMES, ["", "s", "V", "V"], *ROWS, TOTAL]
    ),
    "xls": written_by(write_xls, "xls"),
    "ods": written_by(write_ods, "ods"),
    "parquet": written_by(pl.DataFrame(TABLE).write_parquet, "parquet"),
    "arrow": written_by(pl.DataFrame(TABLE).write_ipc, "arrow"),
    "arrow-stream": written_by(pl.DataFrame(TABLE).write_ipc_stream, "arrows"),
    "json": saved(json.dumps(RECORDS), "json"),
    "json-wrapped": saved(json.dumps({"plate": 7, "rows": RECORDS}, indent=2), "json"),
    "json-columns": saved(json.dumps(TABLE), "json"),
    "json-lines": saved("".join(json.dumps(record) + "\n" for record in RECORDS), "jsonl"),
}
