"""One run on a file: what can be refused is refused before the long work begins."""

import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import typer

from goodfit import report, shell
from goodfit.cli import console, destinations, parsing, values
from goodfit.cli.gate import Gate
from goodfit.cli.machine import working_on
from goodfit.cli.options import Common
from goodfit.errors import GoodfitError, unknown
from goodfit.report.terminal import render

if TYPE_CHECKING:
    from goodfit.cli.outcome import Outcome

FAILED = 1


def refuse(situation: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise GoodfitError(f"--{name.replace('_', '-')} cannot be used {situation}.")


@dataclass(frozen=True)
class Job:
    arguments: Sequence[str]
    file: str
    common: Common
    tables: Sequence[str]
    predict: str | None = None
    invert: Sequence[float] | None = None
    models: Sequence[str] = ()

    def _check(self, gate: Gate) -> None:
        outputs, checks = self.common.outputs, self.common.checks
        values.level(outputs.level)
        for model in self.models:
            parsing.check_model(model)
        parsing.check_expression("--weights", self.common.rows.weights)
        if outputs.table not in (None, "checks", *self.tables):
            raise unknown("table", str(outputs.table), [*self.tables, "checks"])
        if checks.no_checks:
            refuse("with --no-checks", order=checks.order, table=outputs.table == "checks")
            refuse("to name a residual check with --no-checks", fail_on=gate.needs_checks)
        if checks.order is None:
            refuse("for autocorrelation without --order", fail_on=gate.needs_order)
        if outputs.plot is None:
            refuse("without --plot, which names the figure's file", plot_kind=outputs.plot_kind)
        if outputs.out and sum(map(bool, (outputs.table, self.predict, self.invert))) > 1:
            raise GoodfitError(
                "--out takes one table. Give one of --table, --predict and --invert."
            )
        if self.file == self.predict == "-":
            raise GoodfitError("Standard input can be read only once. Give --predict a file.")
        destinations.check(outputs, [self.file, *filter(None, [self.predict])])

    @contextmanager
    def running(self) -> Iterator[tuple[dict[str, Any], "Outcome"]]:
        """Yield the arguments that every verb takes, and an outcome to fill; then deliver it."""
        rows, checks, machine = self.common.rows, self.common.checks, self.common.machine
        gate = Gate(checks.fail_on or ())
        self._check(gate)
        read = dataclasses.asdict(self.common.reading)
        with working_on(self.file, machine.threads, machine.scheduler, self.models) as data:
            from goodfit.cli.outcome import Outcome

            outcome = Outcome(self.common.outputs.level)
            yield (
                {"data": data, "weights": rows.weights, "by": rows.by or None, "read": read},
                outcome,
            )
            if not checks.no_checks:
                wanted = gate.needs_checks or checks.order or self.common.outputs.table == "checks"
                outcome.add_checks(checks.order, bool(wanted), machine.scheduler is None)
            outcome.add_table(self.common.outputs.table)
            if self.predict:
                # The layout belongs to the one file; how numbers are spelt is likely the same.
                outcome.add_predictions(
                    self.predict, read | dict.fromkeys(["sheet", "header", "separator", "names"])
                )
            matched = gate.matches(outcome.findings, outcome.rivals_findings)
            text = self._deliver(outcome)
        console.answer(text)
        if matched:
            console.tell(f"--fail-on matched: {', '.join(matched)}")
        if matched or outcome.failed:
            raise typer.Exit(FAILED)

    def _deliver(self, outcome: "Outcome") -> str:
        """Write the files, and return what to print."""
        outputs = self.common.outputs
        if outputs.plot:
            report.save_plot(outcome.result, outputs.plot, outputs.plot_kind, outputs.level)
        if outputs.report:
            command = shell.line(["goodfit", *self.arguments])
            document = outcome.document(full=True)
            report.write_report(outcome.result, outputs.report, outputs.level, command, document)
        if outputs.out:
            from goodfit.report.export import write_table

            write_table(outcome.columns(), outputs.out)
        if outputs.json:
            return json.dumps(
                outcome.to_dict(),
                indent=2 if console.is_terminal(sys.stdout) else None,
                allow_nan=False,
            )
        return render(outcome.document(), console.wants_colour())
