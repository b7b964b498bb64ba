"""Short tables for calculations that are made on request, beside a fit or a score."""

from goodfit import findings as kinds
from goodfit.report import digits
from goodfit.report.document import Table
from goodfit.report.summaries.comparisons import dissent, nested_table, ranking_table
from goodfit.report.summaries.detail import Detail
from goodfit.report.tabulation import table_of
from goodfit.results.comparison import Comparison
from goodfit.results.score import Score


def shared_or_separate(result: Comparison, detail: Detail) -> tuple[str, list[Table]]:
    """The comparison's models are called "shared" and "separate"."""
    close = any(finding.code == kinds.TOO_CLOSE.code for finding in result.ranking_findings)
    lead = digits.fixed(result.deltas[result.ranking[1]], 1)
    if result.best is None:
        sentence = "Sharing could not be compared with separate fits."
    elif clause := dissent(result, result.ranking[1], close):
        ranked = "cannot tell shared values from separate ones"
        ranked = ranked if close else f"favours {result.best} values by {lead}"
        sentence = f"AICc {ranked}, but {clause}."
    elif close:
        sentence = "The data cannot tell shared values from separate ones."
    else:
        sentence = f"The data favour {result.best} values, by {lead} in AICc."
    tables = ranking_table(result, detail), nested_table(result, detail)
    return sentence, [table for table in tables if table.rows]


def validation_table(held_out: Score) -> Table:
    row = (
        "pooled",
        digits.share(held_out.r2),
        *map(digits.number, (held_out.rmse, held_out.mae, held_out.bias)),
    )
    plan = " ".join(f.message for f in held_out.findings if f.code == kinds.CROSS_VALIDATED.code)
    return table_of(
        "Held-out rows", ("held-out rows", "R²", "rmse", "mae", "bias"), [row], "<>", plan
    )


def bootstrap_table(limits: tuple[float, float], level: float, resamples: int) -> Table:
    header = "bootstrap", f"{digits.level(level)} low", "high", "resamples"
    row = "R²", *digits.share_limits(*limits), digits.count(resamples)
    return table_of("Bootstrap", header, [row], "<>")
