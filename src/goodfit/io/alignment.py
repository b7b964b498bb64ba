"""Names that belong to the columns which they stand above."""

import re


def names(header: str, lines: list[str], width: int, gap: int) -> list[str] | None:
    """Return a name for each column, if runs of spaces part the header into one for each.

    Cells are parted by `gap` or more spaces. A column with nothing above it has an empty name.
    """
    header = re.sub(r"^\s*([#%]|\w+:)(?=\s)", lambda mark: " " * len(mark[0]), header.expandtabs())
    titles = list(re.finditer(r"\S+( \S+)*", header))
    cell = re.compile(r"\S+" if gap == 1 else r"\S+( \S+)*")
    spans = [[match.span() for match in cell.finditer(line.expandtabs())] for line in lines]
    if '"' in header or len(titles) < 2 or any(len(row) != width for row in spans):
        return None
    columns = [(min(c)[0], max(end for _, end in c)) for c in zip(*spans, strict=True)]
    under = [
        [i for i, (start, end) in enumerate(columns) if start < t.end() and t.start() < end]
        for t in titles
    ]
    found = {places[0]: t[0] for places, t in zip(under, titles, strict=True) if len(places) == 1}
    if len(found) == len(titles) and (len(header.split()) != width or len(titles) < width):
        return [found.get(column, "") for column in range(width)]
    return None
