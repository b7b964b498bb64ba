"""A table as a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from goodfit.report import markup
from goodfit.report.atomic import replacing
from goodfit.results.frames import frame

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


def write_table(columns: Mapping[str, Any], path: str) -> None:
    """The suffix chooses among Markdown, LaTeX, Parquet, TSV and CSV."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix in (".md", ".tex"):
            file.write((markup.markdown if suffix == ".md" else markup.latex)(columns).encode())
        elif suffix == ".parquet":
            frame(columns, False).write_parquet(file)
        else:
            _for_spreadsheets(frame(columns, False)).write_csv(
                file, separator="\t" if suffix == ".tsv" else ","
            )


def _defused(text: pl.Series) -> pl.Series:
    """A leading apostrophe makes a spreadsheet show what it would otherwise run."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(runs, text).alias(text.name)


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    safe = table.with_columns(_defused(column) for column in table if column.dtype == pl.String)
    safe.columns = _defused(pl.Series(table.columns)).to_list()
    return safe.fill_nan(None)
