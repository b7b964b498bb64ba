"""A result, and what the options added to it. The report and the JSON both come from here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from goodfit.cli.advice import for_the_shell
from goodfit.data.chunk import Columns, concatenate
from goodfit.findings import Finding, Severity
from goodfit.inference.prediction import new_rows, open_new
from goodfit.report import digits, scatter
from goodfit.report.document import Document, Table
from goodfit.report.summaries import extras, gravest_first, summarise
from goodfit.report.summaries.checks import check_table
from goodfit.report.summaries.detail import Detail
from goodfit.report.tabulation import tabulate
from goodfit.results.base import plain
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis, is_quick
from goodfit.results.fit import Fit
from goodfit.results.frames import records
from goodfit.results.grouped import Grouped
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.score import Assessed, Score

_MOST_PRINTED = 100


def _with_flags(finding: Finding) -> Finding:
    return replace(
        finding, message=for_the_shell(finding.message), advice=for_the_shell(finding.advice)
    )


class Outcome:
    result: Any

    def __init__(self, level: float) -> None:
        self.diagnosis: Diagnosis | GroupedDiagnosis | None = None
        self._level = level
        self._findings: list[Finding] = []
        self._sentences: list[str] = []
        self._tables: list[Table] = []
        self._json: dict[str, Any] = {}
        self._listings: dict[str, Mapping[str, Any]] = {}

    def about(self, result: Any) -> None:
        self.result = result

    @property
    def _fits(self) -> list[Fit | GroupedFit]:
        own = [self.result] if isinstance(self.result, Fit | GroupedFit) else []
        return [*own, *getattr(self.result, "fits", {}).values()]

    @property
    def _by(self) -> tuple[str, ...]:
        return self.result.by if isinstance(self.result, Grouped) else ()

    @property
    def failed(self) -> bool:
        return bool(self._fits) and not any(np.any(fit.converged) for fit in self._fits)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return gravest_first([*self.result.findings, *self._findings])

    @property
    def rivals_findings(self) -> list[Finding]:
        rivals = getattr(self.result, "fits", None) or getattr(self.result, "scores", {})
        return [finding for rival in rivals.values() for finding in rival.findings]

    def add_checks(self, order: str | None, insist: bool, local: bool) -> None:
        """Groups are checked only if that is quick, or the options `insist`."""
        if (subject := self.result.subject) is None:
            return
        if insist or (is_quick(subject) and (local or not isinstance(subject, Grouped))):
            self.diagnosis = self._json["diagnosis"] = subject.diagnose(order)
            self._findings += self.diagnosis.findings
        else:
            unchecked = "The groups' residuals were not checked; --table checks does that."
            self._sentences.append(unchecked)

    def add_separate(self, comparison: Comparison) -> None:
        self._json["shared_or_separate"] = comparison
        sentence, tables = extras.shared_or_separate(comparison, Detail(level=self._level))
        self._sentences.append(sentence)
        self._tables += tables

    def add_validation(self, held_out: Score) -> None:
        self._json["cross_validation"] = held_out
        self._tables.append(extras.validation_table(held_out))
        self._findings += [
            replace(finding, message=f"Held out: {finding.message}")
            for finding in held_out.findings
            if finding.severity is not Severity.NOTE
        ]

    def add_bootstrap(self, resamples: int | None, seed: int) -> None:
        if resamples is not None and not self.failed:
            limits = self.result.r2_interval(
                self._level, method="bootstrap", seed=seed, resamples=resamples
            )
            self._json["r2_bootstrap_interval"] = limits
            self._tables.append(extras.bootstrap_table(limits, self._level, resamples))

    def _add_listing(
        self, key: str, title: str, columns: Mapping[str, Any], inputs: int = 0
    ) -> None:
        self._listings[key] = columns
        # Files keep the names that `table()` has in every family.
        tests = key in ("parameters", "anova") and scatter.uses_z(self.result)
        shown = scatter.with_z_and_chi2(columns) if tests else columns
        table = tabulate(title, shown, _MOST_PRINTED, inputs)
        self._tables.append(
            replace(table, note=table.note and f"{table.note} --out writes them all.")
        )

    def add_inverse(self, targets: Sequence[float] | None, replicates: int) -> None:
        if targets and not self.failed:
            columns = self.result.inverse_columns(targets, self._level, replicates)
            what = "probability" if self.result.family == "binomial" else "reading"
            title = (
                f"{self.result.solution().mean.predictors.names[0]} (x) for each {what} (y), with "
                f"{digits.level(self._level)} intervals"
            )
            self._add_listing("inverse", title, columns, 1 + len(self._by))

    def add_predictions(self, path: str, read: Mapping[str, Any]) -> None:
        if self.failed:
            return
        by = self._by
        solutions = [fit.solution() for fit in self._fits]
        source = open_new(
            path, [*by, *(n for s in solutions for n in s.mean.predictors.names)], read
        )
        # Every column goes along as it is spelt: a prediction is of little use without its ID.
        names = tuple(name for name in source.names if source.names.count(name) == 1)
        spelt = concatenate(list(source.chunks(Columns((), names))))
        inputs: dict[str, Any] = dict(spelt.labels)
        self._findings += [replace(f, message=f"--predict: {f.message}") for f in spelt.findings]
        for solution in solutions:
            values = new_rows(solution, source, labels=by).values
            inputs |= {source.find(name): column for name, column in values.items()}
        if isinstance(self.result, Fit):
            columns = self.result.band_columns(source, self._level)
            title = (
                f"Predicted {scatter.response_name(self.result)}, with "
                f"{digits.level(self._level)} intervals for the mean and for a new row"
            )
        else:
            columns = {"predicted": self.result.predict(source)}
            title = (
                "Predicted by each group's fit"
                if by
                else "Predictions averaged by the models' weights"
            )
        inputs = {
            f"{name}_input" if name in columns else name: column for name, column in inputs.items()
        }
        self._add_listing("predictions", title, inputs | columns, len(inputs))

    def add_table(self, kind: str | None) -> None:
        keys = len(self._by)
        if kind == "checks" and isinstance(self.diagnosis, Diagnosis):
            self._listings[kind] = self.diagnosis.columns()
            self._tables.append(check_table(self.diagnosis))
        elif kind == "checks":
            checks = {"name": []} if self.diagnosis is None else self.diagnosis.columns()
            self._add_listing(kind, "Table: checks", checks, keys)
        elif kind:
            columns = self.result.columns(kind, level=self._level)
            self._add_listing(kind, f"Table: {kind}", columns, keys)

    def columns(self) -> Mapping[str, Any]:
        """Return the table that was asked for, or else the result's own."""
        return next(iter(self._listings.values()), None) or self.result.columns(level=self._level)

    def to_dict(self) -> dict[str, Any]:
        more = {**self._json, "findings": self.findings}
        if isinstance(self.result, Assessed) and self.result.has_quick_interval:
            more["r2_interval"] = self.result.r2_interval(self._level)
        if self._listings:
            more["tables"] = {key: records(columns) for key, columns in self._listings.items()}
        return {**self.result.to_dict(level=self._level), **plain(more, self._level)}

    def document(self, full: bool = False) -> Document:
        document = summarise(self.result, full=full, diagnosis=self.diagnosis, level=self._level)
        return replace(
            document,
            verdict=(*document.verdict, *self._sentences),
            tables=tuple(dict.fromkeys([*document.tables, *self._tables])),
            findings=gravest_first(map(_with_flags, [*document.findings, *self.findings])),
        )
