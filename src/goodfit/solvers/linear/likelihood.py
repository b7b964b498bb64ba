"""A formula under a link, an offset or a family other than least squares."""

from dataclasses import replace
from functools import partial

import numpy as np

from goodfit.arrays import Floats, everywhere
from goodfit.data.rows import Rows
from goodfit.families.family import Family
from goodfit.families.links import Link
from goodfit.metrics.moments import Moments
from goodfit.models.design import Design
from goodfit.models.quantity import Quantity
from goodfit.solvers.edges import with_edge_errors
from goodfit.solvers.linear.fisher_scoring import LinearFitter
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.reweighting import Loop, maximise, measure_errors, sums_of
from goodfit.solvers.solution import Solution


def fitted_at(
    further: Floats, design: Design, response: Quantity, rows: Rows, family: Family, link: Link
) -> LinearFitter:
    """Return the fit of the means alone, with the further parameter held."""
    fitter = LinearFitter(design, response, link, rows)
    Loop(fitter, family, rows).fit(family, rows.n > 0, further)
    return fitter


def solve_generalised(
    model: str,
    response: Quantity,
    design: Design,
    rows: Rows,
    family: Family,
    link: Link,
    earlier: Solution | None = None,
    held: float | None = None,
) -> GeneralisedSolution:
    """`held` is the family's further parameter, if it is given and not to be estimated."""
    response = replace(response, origin=0.0) if response.origin else response
    fitter = LinearFitter(design, response, link, rows)
    maximum = maximise(fitter, family, rows, held)
    settled, further, null = fitter.settled & ~maximum.failed, maximum.further, None
    measure_errors(fitter, family, rows, maximum)
    if family.is_least_squares:
        further = (
            np.ones(len(rows.n))
            if family.known_dispersion
            else np.sqrt(fitter.loss / np.maximum(rows.n, 1))
        )
    if design.offsets:
        null = fitted_at(further, design.with_terms((), True), response, rows, family, link).means()
    records, sums = sums_of(family, response, fitter.means(), further, null, rows)
    if held is not None:
        sums.further_count[:] = 0
    plain = family.is_least_squares and not null
    moments = Moments(
        records,
        fitter.solved.rank,
        None,
        rows.counts.log_weights,
        family,
        None,
        None if plain else sums,
    )
    if not everywhere(settled):
        moments = moments.without(~settled)
        moments.records["n"] = rows.n
    params, drift = (
        fitter.point[:, fitter.scales.shape[1] :],
        fitter.diverging * np.copysign(1.0, fitter.solved.params),
    )
    solved, solver = (
        fitter.solved._replace(residual=fitter.coefficients, params=params),
        partial(solve_generalised, family=family, link=link, held=held),
    )
    fields = model, response, design, rows, params, solved.covariance_factor, moments, solver
    own = fitter.at.shifts, fitter.scales, fitter.products, solved, link, drift
    return with_edge_errors(
        GeneralisedSolution(*fields, *own, settled=settled, floor=maximum.floor)
    )
