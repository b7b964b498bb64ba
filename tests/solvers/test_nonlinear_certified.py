"""Curves against NIST's certified values, R, and simulated families."""

import json

import numpy as np
import pytest
from oracles import codes, digits
from simulated_curves import FAMILIES, simulate

import goodfit as gf

PROBLEMS = [
    "Bennett5",
    "BoxBOD",
    "Chwirut1",
    "Chwirut2",
    "DanWood",
    "ENSO",
    "Eckerle4",
    "Gauss1",
    "Gauss2",
    "Gauss3",
    "Hahn1",
    "Kirby2",
    "Lanczos1",
    "Lanczos2",
    "Lanczos3",
    "MGH09",
    "MGH10",
    "MGH17",
    "Misra1a",
    "Misra1b",
    "Misra1c",
    "Misra1d",
    "Nelson",
    "Rat42",
    "Rat43",
    "Roszman1",
    "Thurber",
]


def fit_nist(reference, name, start):
    case = json.loads((reference / "nist/nonlinear/certified.json").read_text())[name]
    path = reference / f"nist/nonlinear/{name}.csv"
    return case, gf.fit(f"{case['response']} = {case['model']}", path, start=case.get(start))


@pytest.mark.parametrize("start", ["start1", "start2"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_nist_from_both_starts(reference, name, start):
    case, fit = fit_nist(reference, name, start)
    assert digits([fit.params[n] for n in case["params"]], list(case["params"].values())) >= 8
    # Rounding Lanczos1's data to float64 leaves only 3 digits of its residuals.
    errors = [fit.std_errors[n] for n in case["std_errors"]]
    assert digits(errors, list(case["std_errors"].values())) >= (2 if name == "Lanczos1" else 6)


@pytest.mark.parametrize("name", PROBLEMS)
def test_nist_with_no_start(reference, name):
    case, fit = fit_nist(reference, name, None)
    assert digits([fit.rss], [case["rss"]]) >= (2 if name == "Lanczos1" else 9)
    assert not {"not-identifiable", "no-effect"} & codes(fit)


def test_unseen_families_in_random_units():
    cases = [simulate(family, seed) for family in range(len(FAMILIES)) for seed in (100, 101, 102)]
    reached = [gf.fit(case.model, case.data).rss <= case.rss * (1 + 1e-6) for case in cases]
    assert np.mean(reached) >= 0.95


def test_curve_cases_from_r_without_their_starts(reference):
    cases = json.loads((reference / "r/cases.json").read_text())
    curves = [case for case in cases if case["kind"] == "curve"]
    assert len(curves) == 7
    for case in curves:
        model, expected = case["formula"].replace("~", "="), case["expected"]
        fit = gf.fit(model, reference / "r" / case["data"], weights=case["weights"])
        for name in [
            "n",
            "df_resid",
            "rss",
            "sigma",
            "loglik",
            "aic",
            "bic",
            "tss",
            "ess",
            "params",
            "std_errors",
        ]:
            assert getattr(fit, name) == pytest.approx(expected[name], rel=1e-8), case["name"]
        assert fit.cross_term == pytest.approx(expected["cross_term"], abs=1e-9 * fit.tss)
        for name, limits in fit.intervals().items():
            assert limits == pytest.approx(expected["profile_ci95_root"][name], rel=1e-7)
