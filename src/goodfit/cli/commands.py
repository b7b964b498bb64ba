"""The commands: each checks its options, calls the library, and hands over what came back."""

from typing import Annotated

import typer

import goodfit as gf
from goodfit.cli import console, reference, values
from goodfit.cli.job import Job, refuse
from goodfit.cli.options import (
    FAMILIES,
    Common,
    Curves,
    File,
    Scatter,
    Text,
    Texts,
    Trials,
    Uncertainty,
    Validation,
    option,
    with_groups,
)
from goodfit.cli.parsing import Command

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Predict = Annotated[Text, option("--predict", "FILE", "Predict for the rows of another file.")]


def _version(wanted: bool) -> None:
    if wanted:
        console.answer(f"goodfit {gf.__version__}")
        raise typer.Exit


@app.callback()
def goodfit(
    version: Annotated[
        bool,
        option("--version", None, "Show the version and exit.", callback=_version, is_eager=True),
    ] = False,
) -> None:
    """How good is this fit, really? Score predictions, fit lines and curves, compare models.

    \b
    Examples:
      goodfit fit data.csv "rate = Vm*conc/(K + conc)"
      goodfit compare data.csv "rate ~ conc" "rate = michaelis_menten(conc)"
      goodfit score results.csv --y sales --predicted forecast
      goodfit explain r2

    The exit status is 0 when done, 1 when --fail-on matched or nothing could be fitted, and 2 for
    bad input.
    """


@app.command(cls=Command)
@with_groups
def fit(
    context: typer.Context,
    file: File,
    model: Annotated[str, typer.Argument(metavar="MODEL", help='"y ~ terms" or "y = expression".')],
    *,
    family: Annotated[str, option("--family", "NAME", f"How y scatters: {FAMILIES}.")] = "gaussian",
    scatter: Scatter,
    curves: Curves,
    shared: Annotated[
        Texts, option("--shared", "K", "One value for all groups of --by. Repeatable.")
    ] = None,
    cov: Annotated[
        str, option("--cov", "KIND", "Errors: classical, HC0 to HC3, or cluster.")
    ] = "classical",
    predict: Predict = None,
    invert: Annotated[
        Texts, option("--invert", "Y", "Find the x that gives Y. Repeatable.")
    ] = None,
    replicates: Annotated[
        int, option("--replicates", "N", "Each Y is a mean of N readings.", min=1)
    ] = 1,
    validation: Validation,
    uncertainty: Uncertainty,
    common: Common,
) -> None:
    """Fit a linear model or a curve, and check it.

    \b
    Examples:
      goodfit fit cars.csv "mpg ~ wt*C(cyl)" --table anova
      goodfit fit assay.csv "rate = Vm*conc/(K + conc)" --bound K=0:
      goodfit fit plate.xlsx "signal = logistic4(dose)" --by well --out wells.csv
      goodfit fit standards.csv "area ~ conc" --weights "1/conc^2" --invert 5200
      goodfit fit pendulum.csv "period = 2*pi*sqrt(length/g)" --sigma error
      goodfit fit insects.csv "dead ~ log(dose)" --family binomial --trials n --invert 0.5

    Tables: parameters, model, rows, correlation, anova, shares, standards, checks; with --by,
    groups takes the place of model.
    """
    by, validating = common.rows.by, validation != Validation()
    settings = values.curve_options(curves.start, curves.bound, curves.fix)
    settings |= {"family": family, **values.scatter_options(scatter)}
    folds, readings = values.folds(validation.cv), values.readings(invert)
    names = values.names(shared)
    if not uncertainty.cluster:
        refuse("as 'cluster' without --cluster, which names their column", cov=cov == "cluster")
    if names and not by:
        refuse("without --by, which says what the groups are", shared=names)
    if names:
        refuse("with --shared", cov=cov != "classical", cluster=uncertainty.cluster)
    if by:
        refuse("with --by", cv=validating, bootstrap=uncertainty.bootstrap)
    tables = ["parameters", "rows", "correlation", "anova", "shares", "standards"]
    tables.append("groups" if by else "model")
    job = Job(context.obj, file, common, tables, predict, readings, [model])
    with job.running() as (given, outcome):
        given |= {**settings, "cov": cov, "cluster": uncertainty.cluster}
        result = gf.fit(model, shared=names, **given)
        outcome.about(result)
        if names:
            outcome.add_separate(gf.compare({"shared": result, "separate": gf.fit(model, **given)}))
        if validating and not outcome.failed:
            outcome.add_validation(
                result.cross_validate(
                    folds, by=validation.cv_by, order=validation.cv_order, seed=uncertainty.seed
                )
            )
        outcome.add_bootstrap(uncertainty.bootstrap, uncertainty.seed)
        outcome.add_inverse(readings, replicates)


@app.command(cls=Command)
@with_groups
def compare(
    context: typer.Context,
    file: File,
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL MODEL...", help="Lines, curves or both.")
    ],
    *,
    criterion: Annotated[
        str, option("--criterion", "NAME", "Rank by aicc, aic, bic or cv.")
    ] = "aicc",
    family: Annotated[
        Texts, option("--family", "NAME", f"{FAMILIES}. Repeat it to fit each model with each.")
    ] = None,
    scatter: Scatter,
    curves: Curves,
    predict: Predict = None,
    common: Common,
) -> None:
    """Rank models of the same rows.

    \b
    Examples:
      goodfit compare assay.csv "rate ~ conc" "rate = Vm*conc/(K + conc)"
      goodfit compare growth.csv "y ~ t" "log(y) ~ t" --criterion cv
      goodfit compare plate.csv "y = logistic4(x)" "y = logistic5(x)" --by well
      goodfit compare nests.csv "eggs ~ age" --family poisson --family negative-binomial

    Tables: models, tests, checks; with --by, groups, models and checks. --predict averages the
    models by their weights.
    """
    settings = values.curve_options(curves.start, curves.bound, curves.fix)
    settings |= {"family": values.names(family) or "gaussian", **values.scatter_options(scatter)}
    if common.rows.by:
        refuse("with --by", predict=predict)
    tables = ["models", "groups" if common.rows.by else "tests"]
    job = Job(context.obj, file, common, tables, predict, models=models)
    with job.running() as (given, outcome):
        given |= settings
        outcome.about(gf.compare(models, criterion=criterion, **given))


@app.command(cls=Command)
@with_groups
def score(
    context: typer.Context,
    file: File,
    *,
    y: Annotated[str, option("--y", "COL", "The observed values.")],
    predicted: Annotated[
        list[str], option("--predicted", "COL", "The predictions. Repeat it to compare several.")
    ],
    family: Annotated[
        str, option("--family", "NAME", "How y scatters: gaussian, poisson, binomial or gamma.")
    ] = "gaussian",
    trials: Trials = None,
    baseline: Annotated[
        Text,
        option("--baseline", "VALUE|COL", "Also score against this, such as the training mean."),
    ] = None,
    n_params: Annotated[
        int | None,
        option("--n-params", "N", "Parameters with the intercept, for adjusted R^2.", min=0),
    ] = None,
    missing: Annotated[
        str, option("--missing", "raise|drop", "What to do with incomplete rows.")
    ] = "raise",
    uncertainty: Uncertainty,
    common: Common,
) -> None:
    """Score predictions, or test whether one set beats another.

    \b
    Examples:
      goodfit score test.csv --y price --predicted model --baseline 212.5
      goodfit score test.csv --y price --predicted old --predicted new
      goodfit score "days/*.parquet" --y sales --predicted forecast --by store
      goodfit score claims.csv --y claims --predicted expected --family poisson

    Tables: model, checks; with several --predicted, models, differences and checks; with --by,
    groups and checks.
    """
    several = len(predicted) > 1
    if several:
        refuse(
            "with several --predicted",
            family=family != "gaussian",
            trials=trials,
            baseline=baseline,
            n_params=n_params,
            bootstrap=uncertainty.bootstrap,
        )
    if common.rows.by:
        refuse("with --by", bootstrap=uncertainty.bootstrap)
    tables = ["groups"] if common.rows.by else ["models", "differences"] if several else ["model"]
    with Job(context.obj, file, common, tables).running() as (given, outcome):
        given |= {"missing": missing, "cluster": uncertainty.cluster}
        if several:
            outcome.about(gf.compare_predictions(y, predicted, **given))
        else:
            given |= {"family": family, "trials": values.amount("--trials", trials)}
            outcome.about(
                gf.score(
                    y, predicted[0], baseline=values.baseline(baseline), n_params=n_params, **given
                )
            )
        outcome.add_bootstrap(uncertainty.bootstrap, uncertainty.seed)


@app.command()
def models(
    name: Annotated[Text, typer.Argument(metavar="[NAME]", help="Show only this curve.")] = None,
) -> None:
    """List the built-in curves."""
    console.answer(reference.curves(name))


@app.command()
def explain(
    name: Annotated[
        Text, typer.Argument(metavar="[NAME]", help="Such as aicc or lack-of-fit.")
    ] = None,
) -> None:
    """Say what a metric or a finding means, or list them all."""
    console.answer(reference.explanation(name) if name else reference.contents())
