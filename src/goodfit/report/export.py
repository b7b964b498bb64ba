"""A table as a file."""

import codecs
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from goodfit.progress import tracked
from goodfit.report import atomic, markup
from goodfit.results.frames import frame

_ROWS_AT_ONCE = 200_000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


def write_table(columns: Mapping[str, Any], path: str) -> None:
    """The suffix chooses among Markdown, LaTeX, Parquet, TSV and CSV."""
    suffix = Path(path).suffix.lower()
    if suffix in (".md", ".tex"):
        parts = (markup.markdown_parts if suffix == ".md" else markup.latex_parts)(columns)
        atomic.write(path, map(str.encode, parts))
    elif suffix == ".parquet":
        frame(columns, False).write_parquet(buffer := io.BytesIO())
        atomic.write(path, [buffer.getvalue()])
    else:
        table = _for_spreadsheets(frame(columns, False))
        atomic.write(path, _delimited(table, "\t" if suffix == ".tsv" else ","))


def _delimited(table: pl.DataFrame, separator: str) -> Iterator[bytes]:
    if _needs_mark(table):
        yield codecs.BOM_UTF8
    starts = range(0, max(len(table), 1), _ROWS_AT_ONCE)
    for start in tracked(starts, "Writing", len(starts)):
        rows = table.slice(start, _ROWS_AT_ONCE)
        yield rows.write_csv(separator=separator, include_header=start == 0).encode()


def _needs_mark(table: pl.DataFrame) -> bool:
    """Unmarked, Excel reads UTF-8 as a local code page, and a file that starts "ID" as SYLK."""
    header = "".join(table.columns)
    texts = (column for column in table if column.dtype == pl.String)
    return (
        header.startswith("ID")
        or not header.isascii()
        or any(column.str.contains(r"[^\x00-\x7f]").any() for column in texts)
    )


def _defused(text: pl.Series) -> pl.Series:
    """A leading apostrophe makes a spreadsheet show what it would otherwise run."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(runs, text).alias(text.name)


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    safe = table.with_columns(_defused(column) for column in table if column.dtype == pl.String)
    safe.columns = _defused(pl.Series(table.columns)).to_list()
    return safe.fill_nan(None)
