"""What to say about many groups: their spread, and the worst of them. Nothing loops over all."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.errors import counted, listed
from goodfit.findings import Severity
from goodfit.inference.open_ends import described
from goodfit.report import digits, scatter
from goodfit.report.document import Document, Table
from goodfit.report.summaries import families
from goodfit.report.summaries.checks import check_sentence
from goodfit.report.summaries.comparisons import common_family
from goodfit.report.summaries.detail import Detail
from goodfit.report.summaries.fits import names_sentence
from goodfit.report.summaries.scores import (
    family_sentence,
    measure_table,
    r2_sentence,
    rows_phrase,
    weights_phrase,
)
from goodfit.report.tabulation import cell, label, table_of
from goodfit.results.frames import as_list
from goodfit.results.grouped import Grouped
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.grouped_scores import ColumnScores, GroupedScore
from goodfit.selection.ranking import CRITERION_NAMES

_ALL_SHOWN, _WORST_SHOWN = 12, 5
_MOST_PARAMETERS = 6
_HEADINGS = {"r2": "R²", "chi2_reduced": "reduced χ²", "chi2_p": "p of χ²"}


def _flagged(result: Grouped[Any], counts: Callable[[kinds.Kind], bool]) -> Any:
    flagged = np.zeros(len(result), bool)
    for kind, applies in result.flags:
        if counts(kind):
            flagged |= applies
    return flagged


def _is_doubt(kind: kinds.Kind) -> bool:
    return kind.severity.at_least(Severity.WARNING)


def shown_groups(result: Grouped[Any], r2: Any, detail: Detail) -> Any:
    """Return every place if there are few; else those with warnings first, each by its R²."""
    if len(result) <= (detail.most_rows if detail.full else _ALL_SHOWN):
        return np.arange(len(result))
    count = 30 if detail.full else _WORST_SHOWN
    merit = np.arctan(np.where(np.isnan(r2), -np.inf, r2)) - 4 * _flagged(result, _is_doubt)
    worst = np.argpartition(merit, count)[:count]
    return worst[np.lexsort((worst, merit[worst]))]


def group_table(
    result: Grouped[Any], places: Any, cells: Mapping[str, list[str]], sides: str = ">"
) -> Table:
    flags = [
        (kind.code, np.broadcast_to(applies, len(result)))
        for kind, applies in result.flags
        if _is_doubt(kind)
    ]
    codes = [
        ", ".join(dict.fromkeys(code for code, applies in flags if applies[p])) for p in places
    ]
    columns = [
        [label(result.key_at(place)) for place in places],
        *cells.values(),
        *[codes] * any(codes),
    ]
    header = [", ".join(result.by), *cells, *["warnings"] * any(codes)]
    title = (
        "Groups"
        if len(places) == len(result)
        else f"The worst {len(places)} of {len(result):,} groups"
    )
    return table_of(
        title, header, zip(*columns, strict=True), f"<{sides.ljust(len(cells), sides[-1])}<"
    )


def picked(columns: Mapping[str, Any], places: Any) -> dict[str, list[str]]:
    return {
        _HEADINGS.get(name, name): [cell(name, value) for value in as_list(column[places])]
        for name, column in columns.items()
    }


def _spread_table(
    result: Grouped[Any], measures: Mapping[str, Any], params: Mapping[str, Any] | None = None
) -> Table:
    rows = []
    for own, columns in ((True, measures), (False, params or {})):
        for name, values in columns.items():
            style = digits.share if own and name in ("R²", "r2_deviance") else digits.number
            if len(result) > _ALL_SHOWN and len(known := values[np.isfinite(values)]):
                rows.append((name, *map(style, np.quantile(known, [0, 0.25, 0.5, 0.75, 1]))))
    return table_of(
        "Across groups", ("across groups", "lowest", "25%", "median", "75%", "highest"), rows, "<>"
    )


def _range_sentence(r2: Any, noun: str, name: str = "R²") -> str:
    known = r2[np.isfinite(r2)]
    if len(known) < 2:
        return ""
    low, high = digits.share(known.min(), 3), digits.share(known.max(), 3)
    return f"By {noun}, {name} runs from {low} to {high}."


def _fit_measures(result: GroupedFit) -> dict[str, Any]:
    if scatter.has_known_errors(result):
        return {"chi2_reduced": result.chi2_reduced, "chi2_p": result.chi2_p}
    if not scatter.goes_by_deviance(result):
        return {**(result.family_params or {"sigma": result.sigma}), "r2": result.r2}
    spread = {} if scatter.is_yes_or_no(result) else {"dispersion": result.dispersion}
    return {"r2_deviance": result.r2_deviance, **(result.family_params or spread)}


def _chi2_sentences(result: GroupedFit, fitted: Any) -> list[str]:
    if not len(p_values := result.chi2_p[fitted & np.isfinite(result.chi2_p)]):
        return []
    large, small = int((p_values < 0.01).sum()), int((p_values > families.TOO_GOOD).sum())
    whose = f"In {large:,} of {counted(len(p_values), 'group')}," if large else "No group's"
    return [
        f"{whose} χ² is too large for the error bars (p < 0.01).",
        f"It is too good (p > {families.TOO_GOOD}) in {counted(small, 'group')}." * (small > 0),
        "Standard errors are absolute." * (result.at(0).cov == "classical"),
    ]


def by_phrase(result: Grouped[Any]) -> str:
    return f"{counted(len(result), 'group')} by {listed(result.by)}"


def _score_tables(result: GroupedScore | ColumnScores, detail: Detail) -> tuple[Table, Table]:
    name, r2 = scatter.headline(result)
    places = shown_groups(result, r2, detail)
    names = [
        "n",
        *["r2_deviance"] * scatter.goes_by_deviance(result),
        "r2",
        *["r2_baseline"] * (result.spec.option("baseline") is not None),
        "rmse",
        "bias",
    ]
    cells = picked({name: getattr(result, name) for name in names}, places)
    return _spread_table(result, {name: r2, "rmse": result.rmse, "bias": result.bias}), group_table(
        result, places, cells
    )


def scores(result: GroupedScore, detail: Detail) -> Document:
    pooled, between = result.pooled, digits.percent(result.split["between_share"])
    split = measure_table(
        [
            *(families.deviance_rows(pooled) if scatter.goes_by_deviance(pooled) else ()),
            (
                "pooled R²",
                digits.share(pooled.r2),
                f"all rows together; rmse is {digits.number(pooled.rmse)}",
            ),
            ("R² within", digits.share(result.r2_within), "deviations from each group's mean"),
            (
                "R² between",
                digits.share(result.r2_between),
                f"the groups' means, which hold {between} of tss",
            ),
        ]
    )
    within = (
        "Within the groups, where knowing their means is no help, R² is "
        f"{digits.share(result.r2_within, 3)}."
    )
    verdict = (
        r2_sentence(pooled, "The pooled R²"),
        within * bool(np.isfinite(result.r2_within)),
        check_sentence(detail.diagnosis),
    )
    title = f"{pooled.model} as a prediction of {pooled.response}"
    subtitle = f"Scored on {rows_phrase(pooled)}, in {by_phrase(result)}.{family_sentence(pooled)}"
    return Document(
        title, subtitle, verdict, (split, *_score_tables(result, detail)), result.findings
    )


def columns(result: ColumnScores, detail: Detail) -> Document:
    verdict = (
        _range_sentence(result.r2, "column"),
        "Each compares the squared error with that of predicting its own column's mean.",
    )
    return Document(
        f"Scores of {counted(len(result), 'column')}",
        "",
        verdict,
        _score_tables(result, detail),
        result.findings,
    )


def fits(result: GroupedFit, detail: Detail) -> Document:
    flat = _flagged(result, lambda kind: kind is kinds.NO_EFFECT)
    meaningful = result.converged & ~flat
    counts = {
        "fitted": meaningful.sum(),
        "with no effect": flat.sum(),
        "not fitted": (~result.converged & ~flat).sum(),
    }
    status = listed([f"{n:,} {what}" for what, n in counts.items() if n])
    (r2_name, r2), measures, one = scatter.headline(result), _fit_measures(result), result.at(0)
    verdict = (
        "Every group was fitted." if meaningful.all() else f"Of the groups: {status}.",
        *_chi2_sentences(result, meaningful),
        _range_sentence(r2[meaningful], "group", f"{'the weighted ' * bool(one.weights)}{r2_name}"),
        f"{r2_name} grows with the size of a group's effect, so a low one need not mean a poor "
        "fit.",
        check_sentence(detail.diagnosis),
    )
    places = shown_groups(result, result.chi2_p if "chi2_p" in measures else r2, detail)
    cells = picked({"n": result.n, **measures}, places)
    own = [name for name in result.params if name not in result.shared][
        : 20 if detail.full else _MOST_PARAMETERS
    ]
    if len(places) == len(result) or detail.full:
        for name in own:
            values, errors = result.params[name], result.std_errors[name]
            style = _with_error if detail.full else digits.to_error
            heading = f"{name} (se)" if detail.full else f"param_{name}" if name in cells else name
            cells[heading] = [style(values[p], errors[p]) if meaningful[p] else "" for p in places]
    open_ended = result.open_intervals
    if any(ends := [open_ended.get(result.key_at(p), {}) for p in places]):
        cells["open 95% intervals"] = [", ".join(described(own)) for own in ends]
    determined = meaningful & ~_flagged(result, lambda kind: kind is kinds.NOT_IDENTIFIABLE)
    spread = _spread_table(
        result,
        {r2_name: r2} | {_HEADINGS.get(name, name): values for name, values in measures.items()},
        {name: result.params[name][determined] for name in own},
    )
    rows = [
        (
            name,
            digits.to_error(result.params[name][p], result.std_errors[name][p]),
            digits.number(result.std_errors[name][p], 2),
        )
        for name in result.shared
        for p in np.flatnonzero(result.converged)[:1]
    ]
    shared = table_of(
        "Shared parameters", ("shared parameter", "estimate", "std. error"), rows, "<>"
    )
    subtitle = f"Fitted to {by_phrase(result)}{weights_phrase(one)}.{family_sentence(one)}"
    if result.kind == "curve":
        subtitle += f" {names_sentence(one)}"
    return Document(
        result.model,
        subtitle,
        verdict,
        (shared, spread, group_table(result, places, cells)),
        result.findings,
    )


def _with_error(value: float, error: float) -> str:
    return digits.to_error(value, error) + f" ({digits.number(error, 2)})" * bool(
        np.isfinite(error)
    )


def wins_table(wins: Mapping[str, int], groups: int, noun: str) -> Table:
    ranked = sorted(wins.items(), key=lambda item: -item[1])
    rows = [(name, digits.count(count), digits.percent(count / groups)) for name, count in ranked]
    return table_of(f"{noun.capitalize()} wins", (noun, "groups won", "share"), rows, "<>")


def wins_sentence(wins: Mapping[str, int], groups: int) -> str:
    most = max(wins.values())
    leaders = [repr(name) for name, count in wins.items() if count == most]
    if not most:
        return "No group has a winner."
    return (
        f"{listed(leaders)} {'each lead' if leaders[1:] else 'leads'} in {most:,} of "
        f"{counted(groups, 'group')}."
    )


def close_sentence(result: Grouped[Any]) -> str:
    close = int(_flagged(result, lambda kind: kind is kinds.TOO_CLOSE).sum())
    return f"In {counted(close, 'group')} the data cannot separate the leaders." * (close > 0)


def comparisons(result: GroupedComparison, detail: Detail) -> Document:
    table = result.columns()
    places = shown_groups(result, table["r2"], detail)
    lead = {"lead": table["delta"]} if result.criterion == "cv" else {"weight": table["weight"]}
    cells = picked({"best": table["best"], **lead, "r2": table["r2"]}, places)
    verdict = (
        wins_sentence(result.wins, len(result)),
        close_sentence(result),
        "R² charges nothing for parameters, so it plays no part in the ranking.",
        check_sentence(detail.diagnosis),
    )
    title = (
        f"{counted(len(result.fits), 'model')} in {by_phrase(result)}, ranked by "
        f"{CRITERION_NAMES[result.criterion]}"
    )
    tables = wins_table(result.wins, len(result), "model"), group_table(result, places, cells, "<>")
    return Document(title, common_family(result), verdict, tables, result.findings)
