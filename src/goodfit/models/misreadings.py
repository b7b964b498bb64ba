"""Names in an equation that probably do not mean what they are taken for."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from goodfit import findings as kinds
from goodfit.findings import Finding
from goodfit.models.library import LIBRARY
from goodfit.models.syntax import Node

_USUAL = {name.casefold() for entry in LIBRARY.values() for name in entry.params}
_USUAL |= {"base", "slope", "gain", "mean", "peak", "level", "shift", "offset", "period", "sigma"}
_SHORTEST = 3  # of an abbreviation; shorter names are the stuff of every equation


def is_word_of_its_own(name: str, column: str) -> bool:
    """Return whether a name is one keystroke from a column by chance, as rate is from date."""
    a, b = name.casefold(), column.strip().casefold()
    return a in _USUAL or (a[0] != b[0] and a[1:] == b[1:])


def spelt_out(name: str, columns: Sequence[str]) -> str | None:
    """Return the column that the name is short for, or that is short for the name."""

    def abbreviates(column: str) -> bool:
        a, b = name.casefold(), column.strip().casefold()
        # A name such as dose_half or temp0 is a value of the column, and so a parameter.
        longer = a.startswith(b) and name.isalpha() and name[1:].islower() and len(a) > len(b) + 3
        return min(len(a), len(b)) >= _SHORTEST and (b.startswith(a) or longer)

    return next(filter(abbreviates, columns), None)


def _powers(body: Node) -> Iterator[Sequence[Node]]:
    return (n.children for n in body.walk() if n.kind == "operator" and n.value == "^")


def check_euler(body: Node, taken: Collection[str], declared: Collection[str]) -> None:
    for base, exponent in _powers(body):
        is_e = base.is_name and base.value == "e" and "e" not in (*taken, *declared)
        if is_e and any(name in taken for name in exponent.names()):
            raise base.error(
                "'e' would become a parameter. For Euler's number write exp(...) in place of "
                "e^(...). If it is a parameter, give it a start value."
            )


def doubtful_names(
    body: Node, taken: Mapping[str, str], predictors: Sequence[str], declared: Collection[str]
) -> Iterator[Finding]:
    unused = [column for column in predictors if column not in taken.values()]
    for name in dict.fromkeys(body.names()):
        if name not in (*taken, *declared) and (column := spelt_out(name, unused)):
            yield kinds.AMBIGUOUS_NAME.found(
                f"{name!r} was fitted as a parameter. Did you mean the column {column!r}?",
                advice=f"Spell the column in full, or give {name!r} a start value to confirm it.",
                name=name,
                column=column,
            )
    exponents = {}
    for base, exponent in _powers(body):
        names = exponent.names()
        if len(names) == 1 and names[0] in taken and {*base.names()} & {*taken} - {*names}:
            exponents[names[0]] = taken[names[0]]
    for name, column in exponents.items():
        # A column that also appears outside the exponents is plainly a predictor.
        as_exponent = sum(n.is_name and n.value == name for _, e in _powers(body) for n in e.walk())
        if as_exponent == sum(node.is_name and node.value == name for node in body.walk()):
            yield kinds.AMBIGUOUS_NAME.found(
                f"The exponent {name!r} was read from the column {column!r}, and not fitted. "
                "Did you mean a parameter?",
                advice="To fit the exponent, give it a name that no column has.",
                name=name,
            )
