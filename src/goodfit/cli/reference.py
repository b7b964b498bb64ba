"""`goodfit models` and `goodfit explain`."""

from goodfit.cli.advice import for_the_shell
from goodfit.errors import GoodfitError, nearest, unknown
from goodfit.findings import CATALOGUE, Severity
from goodfit.glossary import ALIASES, GLOSSARY, SEVERITIES
from goodfit.models.library import LIBRARY, Entry
from goodfit.report.terminal import paragraphs


def _curve(entry: Entry) -> list[str]:
    derived = ", ".join(entry.derived)
    return [
        f"{entry.name}(x) = {entry.expression}",
        f"  {entry.about}{f' Also gives {derived}.' * bool(derived)}",
    ]


def curves(name: str | None) -> str:
    if name is None:
        usage = (
            'Use one as "signal = logistic4(dose)". No start values are needed. They add up, as '
            'in "y = gaussian(x) + gaussian(x) + c".'
        )
        return paragraphs(
            [*(line for entry in LIBRARY.values() for line in _curve(entry)), "", usage]
        )
    if name not in LIBRARY:
        raise unknown("curve", name, list(LIBRARY))
    entry = LIBRARY[name]
    derived = [f"  {quantity} = {formula}" for quantity, formula in entry.derived.items()]
    return paragraphs([*_curve(entry), f"  Parameters: {', '.join(entry.params)}.", *derived])


def _meanings() -> dict[str, str]:
    from goodfit.metrics import likelihood, pseudo_r2  # noqa: F401  (it publishes the metrics)
    from goodfit.metrics.metric import METRICS

    return {name: metric.meaning for name, metric in METRICS.items()} | GLOSSARY


def contents() -> str:
    lines = ["Metrics and other numbers", f"  {', '.join(_meanings())}"]
    for severity in Severity:
        codes = [code for code, kind in CATALOGUE.items() if kind.severity is severity]
        lines += ["", f"Findings: {severity}s ({SEVERITIES[severity]})", f"  {', '.join(codes)}"]
    return paragraphs([*lines, "", "For any of them: goodfit explain NAME"])


def explanation(name: str) -> str:
    word = name.strip().lower().replace("-", "_").replace(" ", "_")
    word = ALIASES.get(word, word)
    if kind := CATALOGUE.get(word.replace("_", "-")):
        return paragraphs(
            [
                f"{kind.code} ({kind.severity})",
                f"  {kind.meaning}",
                f"  What to do: {for_the_shell(kind.advice)}",
            ]
        )
    if word in (meanings := _meanings()):
        return paragraphs([word, f"  {meanings[word]}"])
    if word in SEVERITIES:
        return paragraphs([word, f"  The severity of a finding: {SEVERITIES[word]}."])
    if word in LIBRARY:
        return curves(word)
    hint = f" Did you mean {guess!r}?" if (guess := nearest(word, [*meanings, *CATALOGUE])) else ""
    raise GoodfitError(
        f"There is no metric or finding {name!r}.{hint} `goodfit explain` lists them."
    )
