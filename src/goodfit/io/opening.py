"""From a path to a table. The first bytes, not the extension, tell the format."""

from collections.abc import Collection
from pathlib import Path

from goodfit.errors import GoodfitError
from goodfit.io.base import TableFile
from goodfit.io.columnar import ColumnarFile, Form
from goodfit.io.content import content_of
from goodfit.io.options import ReadOptions

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COLUMNAR: dict[bytes, Form] = {
    # "PAR1" alone could be the name of a column; a page or the footer follows it.
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "an Arrow stream",
}


def open_file(path: str | Path, mentioned: Collection[str], options: ReadOptions) -> TableFile:
    """Open a table, or standard input for "-".

    `mentioned` are the names that the user gave. They need not all be columns, and serve only to
    pick the sheet, the separator and the header.
    """
    content = content_of(path)
    start = content.head(8)
    if start.startswith(_WORKBOOKS):
        from goodfit.io.workbook import Sheet

        return Sheet(content.seekable(), mentioned, options)
    if options.sheet is not None:
        raise GoodfitError(f"There are no sheets in {content.name}. Leave the sheet option out.")
    for signature, form in _COLUMNAR.items():
        if start.startswith(signature):
            return ColumnarFile(content.seekable(), form, options)

    from goodfit.io.delimited import DelimitedFile
    from goodfit.io.lines import Text
    from goodfit.io.records import JSON_START, Records

    text = Text(content, options.encoding)
    if text.start.startswith(("<?xml", "<GraphPadPrismFile")):
        what = "a GraphPad Prism project" if "GraphPad" in text.start[:1000] else "XML"
        raise GoodfitError(
            f"{content.name} is {what}, not a table. Open it in the program that made it, choose "
            "the data table, and save that as CSV with File > Export."
        )
    if JSON_START.match(text.start):
        return Records(text, options)
    return DelimitedFile(text, mentioned, options)
