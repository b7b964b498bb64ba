"""The options, each declared once. Groups of them are dataclasses that commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer


def option(flag: str, metavar: str | None, about: str, **settings: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=about, **settings)


File = Annotated[
    str, typer.Argument(metavar="FILE", help="A table, a quoted glob, or - for standard input.")
]
Text = str | None
Texts = list[str] | None


@dataclass(frozen=True)
class Rows:
    weights: Annotated[
        Text, option("--weights", "EXPR", 'Precisions: a column, or such as "1/conc^2".')
    ] = None
    by: Annotated[Texts, option("--by", "COL", "One result for each group. Repeatable.")] = None


FAMILIES = "gaussian, student-t, poisson, negative-binomial, binomial or gamma"
Trials = Annotated[
    Text, option("--trials", "COL|N", "For the binomial family: y counts successes out of these.")
]


@dataclass(frozen=True)
class Scatter:
    link: Annotated[
        Text,
        option("--link", "NAME", "For a formula: identity, log, logit, probit, cloglog, inverse."),
    ] = None
    trials: Trials = None
    sigma: Annotated[
        Text,
        option("--sigma", "EXPR", "Known standard deviations: a column, number or expression."),
    ] = None


@dataclass(frozen=True)
class Curves:
    start: Annotated[
        Texts, option("--start", "K=0.1", "A start value; none is needed. Repeatable.")
    ] = None
    bound: Annotated[
        Texts, option("--bound", "K=LOW:HIGH", "Limits; either may be empty. Repeatable.")
    ] = None
    fix: Annotated[Texts, option("--fix", "K=1", "Hold a parameter at a value. Repeatable.")] = None


@dataclass(frozen=True)
class Validation:
    cv: Annotated[Text, option("--cv", "FOLDS|loo", "Also score held-out predictions.")] = None
    cv_by: Annotated[
        Text, option("--cv-by", "COL", "Hold out the rows of each label together.")
    ] = None
    cv_order: Annotated[
        Text, option("--cv-order", "COL", "Predict later rows from earlier ones.")
    ] = None


@dataclass(frozen=True)
class Uncertainty:
    cluster: Annotated[
        Text, option("--cluster", "COL", "Rows with one label are not independent.")
    ] = None
    bootstrap: Annotated[
        int | None, option("--bootstrap", "N", "Also bootstrap R^2, with N resamples.")
    ] = None
    seed: Annotated[int, option("--seed", "N", "Seeds resamples and folds.")] = 0


@dataclass(frozen=True)
class Checks:
    order: Annotated[
        Text, option("--order", "COL", "Test for autocorrelation along COL, or 'row'.")
    ] = None
    no_checks: Annotated[bool, option("--no-checks", None, "Skip the residual checks.")] = False
    fail_on: Annotated[
        Texts, option("--fail-on", "CODE|SEVERITY", "Exit with 1 on such a finding. Repeatable.")
    ] = None


@dataclass(frozen=True)
class Outputs:
    level: Annotated[float, option("--level", "P", "The coverage of intervals.")] = 0.95
    table: Annotated[
        Text, option("--table", "KIND", "Also show this table, and send it to --out.")
    ] = None
    json: Annotated[bool, option("--json", None, "Print JSON instead of the report.")] = False
    out: Annotated[Text, option("--out", "PATH", "Write a table: .csv .tsv .parquet .md .tex")] = (
        None
    )
    report: Annotated[Text, option("--report", "PATH", "Write a self-contained report: .html")] = (
        None
    )
    plot: Annotated[Text, option("--plot", "PATH", "Write a figure: .png .svg .pdf")] = None
    plot_kind: Annotated[Text, option("--plot-kind", "KIND", "Which figure to write.")] = None


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[Text, option("--sheet", "NAME|N", "The sheet of a workbook.")] = None
    separator: Annotated[
        Text, option("--separator", "CHAR", "Between fields; or 'tab' or 'space'.")
    ] = None
    decimal: Annotated[Text, option("--decimal", ".|,", "The decimal mark.")] = None
    dates: Annotated[Text, option("--dates", "dmy|mdy|ymd", "How to read 03/04/2026.")] = None
    na: Annotated[Texts, option("--na", "TEXT", "Another spelling of missing. Repeatable.")] = None
    encoding: Annotated[Text, option("--encoding", "NAME", "Such as cp1251.")] = None
    header: Annotated[
        int | None, option("--header", "LINE", "The line of the column names; 0 for none.")
    ] = None
    names: Annotated[Text, option("--names", "A,B", "The columns' names, in order.")] = None
    totals: Annotated[
        Text,
        option("--totals", "skip|keep|sums", "Rows such as Total or Mean; sums skips only Total."),
    ] = None


@dataclass(frozen=True)
class Machine:
    threads: Annotated[int | None, option("--threads", "N", "Use at most N threads.", min=1)] = None
    scheduler: Annotated[Text, option("--scheduler", "ADDRESS", "Work on this Dask cluster.")] = (
        None
    )


@dataclass(frozen=True)
class Common:
    rows: Rows
    checks: Checks
    outputs: Outputs
    reading: Reading
    machine: Machine


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer wants one flat signature: spread each dataclass parameter, and gather it on call."""

    def spread(holder: Any) -> list[inspect.Parameter]:
        return [
            leaf.replace(kind=leaf.KEYWORD_ONLY)
            for p in inspect.signature(holder).parameters.values()
            for leaf in (spread(p.annotation) if dataclasses.is_dataclass(p.annotation) else [p])
        ]

    def call(holder: Any, given: dict[str, Any]) -> Any:
        return holder(
            **{
                name: call(p.annotation, given)
                if dataclasses.is_dataclass(p.annotation)
                else given[name]
                for name, p in inspect.signature(holder).parameters.items()
            }
        )

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        call(command, given)

    parameters = spread(command)
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {p.name: p.annotation for p in parameters}
    return flat
