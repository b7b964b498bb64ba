"""What a report says, apart from how it is drawn. All text is plain: each view escapes it."""

from dataclasses import dataclass

from goodfit.findings import Finding


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    note: str = ""


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    verdict: tuple[str, ...]
    tables: tuple[Table, ...]
    findings: tuple[Finding, ...]
