"""`--fail-on`: which findings make the exit status 1."""

from collections.abc import Iterable

from goodfit import findings as kinds
from goodfit.errors import GoodfitError, nearest
from goodfit.findings import CATALOGUE, Finding, Severity

_CHECKED = (
    *(kinds.LACK_OF_FIT, kinds.CURVATURE, kinds.UNEQUAL_VARIANCE, kinds.AUTOCORRELATION),
    *(kinds.OUTLIER, kinds.INFLUENTIAL_POINT, kinds.NON_NORMAL),
)


class Gate:
    def __init__(self, texts: Iterable[str]) -> None:
        self._words = {
            w.strip().lower().replace("_", "-") for text in texts for w in text.split(",")
        }
        known = [*CATALOGUE, *map(str, Severity)]
        for word in sorted(self._words.difference(known)):
            hint = f" Did you mean {guess!r}?" if (guess := nearest(word, known)) else ""
            raise GoodfitError(
                f"--fail-on does not know {word!r}.{hint} Give note, warning, error, or a code "
                "that `goodfit explain` lists."
            )

    @property
    def needs_checks(self) -> bool:
        return any(kind.code in self._words for kind in _CHECKED)

    @property
    def needs_order(self) -> bool:
        return kinds.AUTOCORRELATION.code in self._words

    def matches(self, findings: Iterable[Finding], of_rivals: Iterable[Finding]) -> list[str]:
        """Return the codes that match. A severity matches those above it too.

        A model that lost a comparison is expected to have warnings, so those count only by code.
        """
        of_rivals = [f for f in of_rivals if f.code in self._words or f.severity is Severity.ERROR]
        severities = [severity for severity in Severity if severity in self._words]
        return list(
            dict.fromkeys(
                f.code
                for f in (*findings, *of_rivals)
                if f.code in self._words or any(map(f.severity.at_least, severities))
            )
        )
