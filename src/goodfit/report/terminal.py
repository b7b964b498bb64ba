"""A document as lines of text, 80 columns wide."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from goodfit.findings import Finding, Severity
from goodfit.report.characters import encodable, visible, width_of
from goodfit.report.document import Document, Table

WIDTH = 80
_GAP = "  "
_NARROWEST = 18  # a column of text is wrapped down to this, before the table is split
_LONGEST_CELL, _LONGEST_PARAGRAPH = 240, 1200
_WORD = re.compile(r"'[^']{1,40}'\S?(?!\S)|\S+")  # a short quoted name stays on one line
_PLAIN_NUMBER = re.compile(r"[<>-]?[\d,]+(\.\d+)?")
_BOLD = "1"
_COLOURS = {Severity.NOTE: "36", Severity.WARNING: "33", Severity.ERROR: "31"}


def _encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"


def paragraphs(texts: Sequence[str]) -> str:
    """Wrap each text on its own. One that starts with spaces is indented throughout."""
    lines = []
    for text in texts:
        margin, words = _GAP * text.startswith(" "), encodable(text.strip(), _encoding())
        lines += [margin + line for line in wrapped(words, WIDTH - len(margin))] or [""]
    return "\n".join(lines)


def render(document: Document, colour: bool = False) -> str:
    pen = _Pen(_encoding(), colour)
    heading = [pen.styled(line, _BOLD) for line in pen.paragraph(document.title)]
    blocks = [
        heading + pen.paragraph(document.subtitle),
        pen.paragraph(" ".join(document.verdict)),
        *map(pen.table, document.tables),
        [line for finding in document.findings for line in pen.finding(finding)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Break at spaces, and inside a word only if it is wider than a line."""
    if width_of(text) <= width:
        return [text] if text else []
    lines, line = [], ""
    for word in _WORD.findall(text):
        if line and width_of(f"{line} {word}") <= width:
            line += f" {word}"
            continue
        if line:
            lines.append(line)
        line = indent if lines else ""
        for character in word:
            if width_of(line + character) > width:
                lines.append(line)
                line = indent
            line += character
    return [*lines, line]


@dataclass(frozen=True)
class _Pen:
    encoding: str
    colour: bool

    def safe(self, text: str, most: int = _LONGEST_CELL) -> str:
        if len(text) > most:
            text = f"{text[: most // 2]}...{text[-most // 4 :]}"
        return encodable(visible(text), self.encoding)

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text

    def paragraph(self, text: str, indent: str = "") -> list[str]:
        return wrapped(self.safe(text, _LONGEST_PARAGRAPH), WIDTH, indent)

    def finding(self, finding: Finding) -> list[str]:
        tag = f"{finding.severity} [{finding.code}]"
        advice = "" if finding.severity is Severity.NOTE else f" {finding.advice}"
        first, *rest = self.paragraph(f"{tag} {finding.message}{advice}", _GAP)
        return [first.replace(tag, self.styled(tag, _COLOURS[finding.severity]), 1), *rest]

    def table(self, table: Table) -> list[str]:
        header, *rows = (tuple(map(self.safe, row)) for row in (table.header, *table.rows))
        columns = zip(zip(*rows, strict=True), table.numeric, strict=False)
        rows = list(zip(*(_aligned(c) if numeric else c for c, numeric in columns), strict=True))
        # A heading that only repeats the first column's would cost a line of the screen.
        repeats = len(table.header[0]) > 3 and table.title.casefold().startswith(
            table.header[0].casefold()
        )
        lines = (
            [] if repeats else [self.styled(line, _BOLD) for line in self.paragraph(table.title)]
        )
        for place, part in enumerate(_parts(replace(table, header=header, rows=tuple(rows)))):
            lines += [""] * (place > 0) + part
        return lines + self.paragraph(table.note)


def _aligned(cells: Sequence[str]) -> Sequence[str]:
    """Pad on the right, so that the decimal points line up."""
    if any(re.search(r"\de|\d ", cell) for cell in cells):
        return cells
    tails = [len(m[1] or "") if (m := _PLAIN_NUMBER.fullmatch(c)) else None for c in cells]
    longest = max(tail or 0 for tail in tails)
    return [c if t is None else c + " " * (longest - t) for c, t in zip(cells, tails, strict=True)]


def _parts(table: Table) -> Iterator[list[str]]:
    """Yield the table in as many parts as its width needs. Each repeats the first column."""
    rows = (table.header, *table.rows)
    natural = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    least = [
        min(
            width, max(_NARROWEST, *(width_of(row[j]) for row in table.rows if table.numeric[j]), 0)
        )
        for j, width in enumerate(natural)
    ]
    parts = [[0]]
    for j in range(1, len(natural)):
        if len(parts[-1]) > 1 and _span([least[k] for k in (*parts[-1], j)]) > WIDTH:
            parts.append([0])
        parts[-1].append(j)
    for part in parts:
        widths = {j: natural[j] for j in part}
        for _ in range(_span(list(widths.values())) - WIDTH):
            widths[max(part, key=lambda j: widths[j] * (widths[j] > least[j]))] -= 1
        header, *body = (
            list(_lines([(row[j], widths[j], table.numeric[j]) for j in part])) for row in rows
        )
        rule = _GAP.join("-" * width for width in widths.values())
        yield [*header, rule, *(line for row in body for line in row)]


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _lines(cells: Sequence[tuple[str, int, bool]]) -> Iterator[str]:
    stacks = [wrapped(text, width, " ") for text, width, _ in cells]
    for depth in range(max(1, *map(len, stacks))):
        pieces = []
        for stack, (_, width, numeric) in zip(stacks, cells, strict=True):
            text = stack[depth] if depth < len(stack) else ""
            padding = " " * (width - width_of(text))
            pieces.append(padding + text if numeric else text + padding)
        yield _GAP.join(pieces).rstrip()
