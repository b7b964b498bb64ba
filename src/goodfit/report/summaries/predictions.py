"""What to say about rival predictions of the same rows."""

import itertools
import math

from goodfit import findings as kinds
from goodfit.errors import counted, quoted
from goodfit.report import digits
from goodfit.report.document import Document, Table
from goodfit.report.summaries import groups
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.detail import Detail
from goodfit.report.summaries.scores import r2_limits, r2_sentence, rows_phrase
from goodfit.report.tabulation import table_of
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison


def _score_table(result: PredictionComparison, detail: Detail) -> Table:
    rows = []
    for name in result.ranking:
        score = result.scores[name]
        errors = map(digits.number, (score.rmse, score.mae, score.bias))
        rows.append(
            (name, digits.share(score.r2), *(r2_limits(score, detail) or ("", "")), *errors)
        )
    header = "prediction", "R²", f"{digits.level(detail.level)} low", "high", "rmse", "mae", "bias"
    return table_of("Predictions, best first", header, rows, "<>")


def _difference_table(result: PredictionComparison, detail: Detail) -> Table:
    rows = []
    for a, b in itertools.islice(itertools.combinations(result.ranking, 2), detail.most_rows):
        r2, rmse = (result.difference(a, b, metric, detail.level) for metric in ("r2", "rmse"))
        gains = digits.with_limits(r2.estimate, (r2.high - r2.low) / 4, r2.low, r2.high)
        rows.append(
            (f"{a} - {b}", *gains, digits.p_value(r2.p_value), digits.number(rmse.estimate, 3))
        )
    header = "difference", "in R²", f"{digits.level(detail.level)} low", "high", "p", "in rmse"
    pairs = math.comb(len(result.ranking), 2)
    note = "Paired on the same rows" + f", and corrected for {pairs} pairs" * (pairs > 1)
    return table_of("Differences", header, rows, "<>", f"{note}.")


def _conclusion(result: PredictionComparison) -> str:
    if result.best is None:
        return "There are no rows to compare them on."
    for finding in result.findings:
        if finding.code == kinds.TOO_CLOSE.code:
            rivals = quoted([m for m in finding.evidence["models"] if m != result.best], 3, "or")
            return f"{result.best!r} scores highest, but the data cannot separate it from {rivals}."
    p_value = result.difference(result.best, result.ranking[1]).p_value
    if math.isnan(p_value):
        return f"{result.best!r} has the smallest error, but its lead cannot be tested."
    return (
        f"{result.best!r} predicts better than {result.ranking[1]!r}, by more than chance "
        f"explains ({digits.p_equals(p_value)})."
    )


def comparison(result: PredictionComparison, detail: Detail) -> Document:
    best = result.scores[result.ranking[0]]
    return Document(
        f"{counted(len(result.scores), 'prediction')} of {best.response}",
        f"Scored on {rows_phrase(best)}.",
        (_conclusion(result), r2_sentence(best, "Its R²"), check_sentence(detail.diagnosis)),
        (_score_table(result, detail), _difference_table(result, detail)),
        result.findings,
    )


def grouped(result: GroupedPredictionComparison, detail: Detail) -> Document:
    overall, table = comparison(result.overall, detail), result.columns()
    places = groups.shown_groups(result, table[f"r2_{result.overall.ranking[0]}"], detail)
    cells = groups.picked({"best": table["best"], "n": table["n"]}, places)
    for name in result.overall.ranking:
        cells[f"R² {name}"] = list(map(digits.share, table[f"r2_{name}"][places]))
    cells["p of lead"] = list(map(digits.p_value, table["p_value"][places]))
    return Document(
        overall.title,
        f"{overall.subtitle[:-1]}, in {groups.by_phrase(result)}.",
        (
            f"Over all rows, {overall.verdict[0]}",
            groups.wins_sentence(result.wins, len(result)),
            groups.close_sentence(result),
            check_sentence(detail.diagnosis),
        ),
        (*overall.tables, groups.group_table(result, places, cells, "<>")),
        result.findings,
    )
