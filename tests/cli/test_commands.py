"""Each option against the Python call that it stands for."""

import io
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from file_forms import FORMS, TABLE

import goodfit as gf
from goodfit.findings import CATALOGUE
from goodfit.metrics.metric import METRICS
from goodfit.models.library import LIBRARY
from goodfit.results.measured import FIT_METRICS, SCORE_METRICS

CURVE = "rate = Vm*conc/(K + conc)"
FIT = f"fit puromycin.csv '{CURVE}'"
SCORE = "score predictions.csv --y sales --predicted linear"
PLATE = "fit plate.csv 'signal = logistic4(dose)' --by compound"
COMPARE = f"compare puromycin.csv 'rate ~ conc' 'rate ~ log(conc)' '{CURVE}'"


def test_the_main_comparison_fits_one_screen_and_agrees_with_r(goodfit):
    run = goodfit(COMPARE)
    assert (run.status, run.err) == (0, "")
    assert len(run.out.splitlines()) <= 24
    assert "cannot separate" in run.words
    assert f"{CURVE} 3 98.27 1.28 0.346" in run.words
    assert "log(conc) 37.1 2.2" in run.words


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            f"{FIT} --start K=0.1,Vm=200",
            lambda: gf.fit(CURVE, "puromycin.csv", start={"K": 0.1, "Vm": 200}),
        ),
        (
            f"{FIT} --bound K=0.1: --fix Vm=210",
            lambda: gf.fit(CURVE, "puromycin.csv", bounds={"K": (0.1, None)}, fixed={"Vm": 210}),
        ),
        (
            f"{FIT} --weights 1/conc --cov HC3",
            lambda: gf.fit(CURVE, "puromycin.csv", weights="1/conc", cov="HC3"),
        ),
        (
            f"{FIT} --cluster conc --threads 1",
            lambda: gf.fit(CURVE, "puromycin.csv", cluster="conc"),
        ),
        (PLATE, lambda: gf.fit("signal = logistic4(dose)", "plate.csv", by="compound")),
        (
            f"{SCORE} --baseline 140 --n-params 3",
            lambda: gf.score("sales", "linear", "predictions.csv", baseline=140, n_params=3),
        ),
        (
            f"{SCORE} --baseline forest --by segment",
            lambda: gf.score("sales", "linear", "predictions.csv", baseline="forest", by="segment"),
        ),
        (
            "score plate.csv --y signal --predicted dose --by compound --by dose --no-checks",
            lambda: gf.score("signal", "dose", "plate.csv", by=["compound", "dose"]),
        ),
        (
            f"{SCORE} --predicted forest --by segment",
            lambda: gf.compare_predictions(
                "sales", ["linear", "forest"], "predictions.csv", by="segment"
            ),
        ),
        (
            f"{COMPARE} --criterion cv",
            lambda: gf.compare(
                ["rate ~ conc", "rate ~ log(conc)", CURVE], "puromycin.csv", criterion="cv"
            ),
        ),
    ],
)
def test_json_is_the_python_result(goodfit, line, call):
    printed, expected = goodfit(f"{line} --json").json, call().to_dict()
    assert all(finding in printed["findings"] for finding in expected.pop("findings"))
    assert {key: printed[key] for key in expected} == expected
    assert max(map(len, goodfit(line).out.splitlines())) <= 80


def test_further_calculations_are_those_of_python(goodfit):
    line = (
        f"{FIT} --level 0.9 --cv 4 --seed 3 --bootstrap 200 --invert 150 --predict calibration.csv"
    )
    printed, fit = goodfit(f"{line} --json").json, gf.fit(CURVE, "puromycin.csv")
    assert printed["intervals"]["K"] == list(fit.intervals(0.9)["K"])
    assert printed["cross_validation"]["r2"] == fit.cross_validate(4, seed=3).r2
    assert printed["r2_bootstrap_interval"] == list(
        fit.r2_interval(0.9, method="bootstrap", seed=3, resamples=200)
    )
    assert printed["tables"]["inverse"] == fit.invert([150.0], 0.9).to_dicts()
    assert printed["tables"]["predictions"][0] == {
        "conc": 1,
        "area": "266.5",
        **fit.bands({"conc": [1]}, 0.9).to_dicts()[0],
    }
    assert "90% low" in goodfit(line).words


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--cv loo", {}),
        ("--cv-by conc", {"by": "conc"}),
        ("--cv 2 --cv-order area", {"folds": 2, "order": "area"}),
    ],
)
def test_kinds_of_cross_validation(goodfit, flags, options):
    printed = goodfit(f"fit calibration.csv 'area ~ conc' {flags} --json").json
    assert (
        printed["cross_validation"]["rmse"]
        == gf.fit("area ~ conc", "calibration.csv").cross_validate(**options).rmse
    )


@pytest.mark.parametrize("kind", ["anova", "shares", "rows", "correlation", "standards", "model"])
def test_a_table_goes_to_the_screen_and_the_file(goodfit, kind):
    run = goodfit(f"fit calibration.csv 'area ~ conc' --table {kind} --out t.parquet")
    assert f"Table: {kind}" in run.out
    assert pl.read_parquet("t.parquet").equals(gf.fit("area ~ conc", "calibration.csv").table(kind))


def test_cases_to_predict_may_be_called_like_statistics(goodfit, tmp_path):
    (tmp_path / "new.csv").write_text("case,conc\nmin,1\nmax,3\nmean,2\nTotal,6\n")
    printed = goodfit(f"{FIT} --predict new.csv --json").json
    assert [row["case"] for row in printed["tables"]["predictions"]] == ["min", "max", "mean"]
    assert any("--predict: Skipped line 5" in found["message"] for found in printed["findings"])


def test_closed_input_is_bad_input(goodfit, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    run = goodfit("fit - 'y ~ x'")
    assert run.status == 2 and "closed" in run.err


def test_groups_and_comparisons_predict(goodfit):
    assert goodfit(f"{PLATE} --predict plate.csv --out p.csv").status == 0
    fits = gf.fit("signal = logistic4(dose)", "plate.csv", by="compound")
    np.testing.assert_array_equal(pl.read_csv("p.csv")["predicted"], fits.predict("plate.csv"))
    assert "averaged by the models' weights" in goodfit(f"{COMPARE} --predict puromycin.csv").words


def test_shared_parameters_are_compared_with_separate_ones(goodfit):
    run = goodfit("fit predictions.csv 'sales = a + b*forest' --by segment --shared b")
    assert "shared parameter" in run.words
    assert re.search(r"shared separate [\d.]+ 3, 232", run.words)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"{FIT} --fail-on warning", 0),
        (f"{FIT} --fail-on outlier --fail-on decomposition-fails", 1),
        (f"{FIT} --fail-on note", 1),
        ("fit puromycin.csv 'rate ~ conc' --fail-on lack-of-fit", 1),
        ("fit puromycin.csv 'rate ~ conc' --fail-on note", 1),
        ("fit puromycin.csv 'rate ~ conc' --fail-on warning --no-checks", 0),
        ("fit puromycin.csv 'rate = log(-a^2 - conc)' --cv 3", 1),
        (PLATE, 0),
        (f"{PLATE} --fail-on no-effect", 1),
        ("fit plate.csv 'signal ~ dose' --by compound --fail-on lack-of-fit", 1),
        (f"{COMPARE} --fail-on warning", 0),
        (f"{COMPARE} --fail-on decomposition-fails", 1),
        (f"{COMPARE} 'rate = log(-a^2 - conc)'", 0),
        (f"{COMPARE} 'rate = log(-a^2 - conc)' --fail-on error", 1),
    ],
)
def test_exit_status(goodfit, line, status):
    run = goodfit(line)
    assert (run.status, bool(run.out)) == (status, True)


def test_json_has_the_findings_of_the_checks(goodfit):
    printed = goodfit("fit puromycin.csv 'rate ~ conc' --order row --json").json
    assert "lack-of-fit" in [finding["code"] for finding in printed["findings"]]
    assert printed["diagnosis"]["order"] == "row"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nowhere.csv 'y ~ x'", "There is no file"),
        ("fit puromycin.csv 'rate ~ con'", "Did you mean 'conc'"),
        (f"{FIT} --start K", "Write it as K=0.1"),
        (f"{FIT} --start K=1 --start K=2", "twice"),
        (f"{FIT} --bound K=0", "K=0:10"),
        (f"{FIT} --level 95", "between 0 and 1"),
        (f"{FIT} --cv many", "number of folds"),
        (f"{FIT} --cov cluster", "without --cluster"),
        (f"{FIT} --shared K", "without --by"),
        (f"{FIT} --fail-on outliers", "Did you mean 'outlier'"),
        (f"{FIT} --fail-on outlier --no-checks", "--no-checks"),
        (f"{FIT} --table anova", "belongs to linear models"),
        (f"{FIT} --decimal x", "'decimal' must be"),
        (f"{FIT} --out puromycin.csv", "it is the input"),
        (f"{FIT} --out t.csv --table rows --invert 1", "one table"),
        (f"{PLATE} --cv 3", "with --by"),
        (f"{SCORE} --predicted forest --baseline 1", "several --predicted"),
        ("fit 'p*.csv' 'y ~ x' --out plate.csv", "it is the input"),
        ("fit - 'y ~ x' --scheduler unused", "standard input"),
        # The file does not exist, so these are refused before it is read.
        ("fit nowhere.csv 'y ~ x' --out t.xlsx", "End the name in .csv"),
        ("fit nowhere.csv 'y ~ x' --plot a/b.png", "no folder"),
        ("fit nowhere.csv 'y ~ x' --table anvoa", "Did you mean 'anova'"),
        ("explain aiccc", "Did you mean 'aicc'"),
        ("models logistic", "Choose from"),
    ],
)
def test_bad_input_gets_one_message(goodfit, line, message):
    run = goodfit(line)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


def test_labels_are_not_formulas_and_numbers_are_untouched(goodfit):
    labels = ["=1+1", "@sum", "-2+3", "-5", "+x"]
    rows = [(label, y, y - 1.5) for label in labels for y in (1.0, 2.0, 4.0)]
    pl.DataFrame(rows, ["=g", "y", "f"], orient="row").write_csv("odd.csv")
    assert goodfit("score odd.csv --y y --predicted f --by =g --out t.csv").status == 0
    table = pl.read_csv("t.csv")
    assert set(table["'=g"]) == {"'=1+1", "'@sum", "'-2+3", "-5", "'+x"}
    assert table["bias"].to_list() == [-1.5] * 5


def test_every_kind_of_file_is_written(goodfit, tmp_path):
    before = set(tmp_path.iterdir())
    assert (
        goodfit(f"{FIT} --out t.md --plot p.svg --plot-kind residuals --report r.html").status == 0
    )
    assert goodfit(f"{FIT} --out t.tex").status == 0
    assert {path.name for path in set(tmp_path.iterdir()) - before} == {
        "t.md",
        "t.tex",
        "p.svg",
        "r.html",
    }
    assert "| Vm | 212.7 | 6.9 |" in Path("t.md").read_text()
    assert "Vm & 212.7 & 6.9" in Path("t.tex").read_text()
    assert "goodfit fit puromycin.csv" in Path("r.html").read_text(encoding="utf-8")


def test_standard_input_and_reading_options(goodfit, monkeypatch):
    text = "Отчёт\nx;y\n1;1,000\n2;n.d.\n3;3,000\n4;4,000\n".encode("cp1251")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    options = "--separator ';' --decimal , --na n.d. --encoding cp1251 --header 2 --totals keep"
    printed = goodfit(f"fit - 'y ~ x' {options} --json").json
    assert (printed["n"], printed["params"]["x"]) == (3, pytest.approx(1))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_in_every_command(goodfit, tmp_path, form):
    path = shlex.quote(str(FORMS[form](tmp_path)))
    x, y, predicted = (np.array(TABLE[name]) for name in ("x", "y", "predicted"))
    fit = goodfit(f"fit {path} 'y ~ x' --json --no-checks").json
    assert list(fit["params"].values()) == pytest.approx(np.polyfit(x, y, 1)[::-1])
    score = goodfit(f"score {path} --y y --predicted predicted --by group --json --no-checks").json
    assert score["pooled"]["rss"] == pytest.approx(((y - predicted) ** 2).sum())
    assert [list(group.values())[:2] for group in score["groups"]] == [["Bern", 4], ["Zürich", 4]]
    comparison = goodfit(f"compare {path} 'y ~ x' 'y ~ 1' --json --no-checks").json
    assert comparison["fits"]["y ~ x"]["aicc"] == pytest.approx(fit["aicc"])


def test_explain_and_models_cover_everything(goodfit):
    listing = goodfit("explain").words.replace(",", "").split()
    for name in {*METRICS, *SCORE_METRICS, *FIT_METRICS, *CATALOGUE}:
        assert name in listing
        assert goodfit(f"explain {name}").out.startswith(name)
    curves = goodfit("models").out
    assert all(f"{name}(x) = " in curves for name in LIBRARY)
    assert goodfit("--version").out == f"goodfit {gf.__version__}\n"


def test_the_level_reaches_every_output(goodfit):
    line = "fit calibration.csv 'area ~ conc' --table standards --json"
    usual = goodfit(line).json
    narrow = goodfit(f"{line} --level 0.8 --report r.html --plot p.svg").json
    assert narrow["tables"]["standards"][9]["low"] > usual["tables"]["standards"][9]["low"]
    page = Path("r.html").read_text()
    assert (
        "80% low" in page and " 95%" not in page and "80% confidence" in Path("p.svg").read_text()
    )
    rivals = f"{SCORE} --predicted forest --json"
    usual, narrow = (goodfit(rivals + more).json["differences"][0] for more in ("", " --level 0.8"))
    assert narrow["r2_low"] > usual["r2_low"]


def test_each_group_inverts_its_own_curve(goodfit):
    rows = goodfit(f"{PLATE} --invert 50 --json").json["tables"]["inverse"]
    fits = gf.fit("signal = logistic4(dose)", "plate.csv", by="compound")
    reached = [row for row in rows if row["status"] == "ok"]
    assert len(rows) == len(fits) and len(reached) > 3
    for row in reached:
        assert fits[row["compound"]].predict([row["x"]]) == pytest.approx([50])


def test_the_report_holds_what_the_options_worked_out(goodfit):
    goodfit(
        "fit calibration.csv 'area ~ conc' --invert 5200 --cv loo --table standards --report r.html"
    )
    page = Path("r.html").read_text()
    assert all(part in page for part in ("for each reading", "Held-out rows", "back_calculated"))
