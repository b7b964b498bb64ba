"""The choices that settle what a file leaves open."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from goodfit import shell
from goodfit.errors import GoodfitError, quoted

ALIGNED = " "  # as a separator: any run of spaces and tabs
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": ALIGNED, "comma": ",", "semicolon": ";"}
_TOTALS = "skip", "keep", "sums"


def spelt(option: str, value: str | int) -> str:
    """Return how to set an option, on the command line and in Python."""
    word = shell.word(str(value)) if str(value).isprintable() else repr(value)
    literal = json.dumps(value, ensure_ascii=not str(value).isprintable())
    return f'--{option} {word} (read={{"{option}": {literal}}} in Python)'


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left out is worked out from the file, or asked for."""

    sheet: str | int | None = None  # a name, or a position from 1
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    na: Sequence[str] = ()  # always a tuple once built
    encoding: str | None = None
    header: int | None = None  # the line or row of the column names, from 1; 0 for none
    names: Sequence[str] = ()  # in place of any header; always a tuple once built
    totals: str | None = None  # "keep" takes a Total or Mean row for an observation, "sums" a Mean

    def __post_init__(self) -> None:
        choices = {"decimal": (".", ","), "dates": ("dmy", "mdy", "ymd"), "totals": _TOTALS}
        for option, allowed in choices.items():
            self._require(option, getattr(self, option) in allowed, quoted(allowed, last="or"))
        self._require("header", type(self.header) is int and self.header >= 0, "a line, or 0")
        self._require("sheet", type(self.sheet) in (str, int), "a name or a position from 1")
        self._require("encoding", _is_encoding(self.encoding), "such as 'utf-8' or 'cp1252'")

        separator = _SEPARATOR_NAMES.get(str(self.separator), self.separator)
        usable = isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n\0'
        self._require("separator", usable, "one character, 'tab' or 'space'")
        object.__setattr__(self, "separator", separator)

        names = self.names.split(",") if isinstance(self.names, str) else self.names or ()
        usable = isinstance(names, list | tuple) and all(isinstance(n, str) and n for n in names)
        self._require("names", usable and len(set(names)) == len(names), "a list of distinct names")
        object.__setattr__(self, "names", tuple(name.strip() for name in names))

        na = () if self.na is None else self.na
        spellings = list(na) if isinstance(na, list | tuple | set) else [na]
        usable = all(isinstance(spelling, str | int | float) for spelling in spellings)
        self._require("na", usable, "a spelling of missing, or a list of them")
        object.__setattr__(self, "na", tuple(str(spelling).strip() for spelling in spellings))

    def _require(self, option: str, holds: bool, expected: str) -> None:
        value = getattr(self, option)
        if value is not None and not holds:
            raise GoodfitError(f"The option {option!r} must be {expected}, not {value!r}.")


def _is_encoding(name: str | None) -> bool:
    try:
        "a".encode(name or "")
    except (LookupError, TypeError, ValueError):
        return False
    return True
