"""The options of the families give what the library gives, and advice can be pasted."""

import csv
import re

import numpy as np
import polars as pl
import pytest

import goodfit as gf
from goodfit.cli.advice import for_the_shell


@pytest.fixture
def data(goodfit):
    chance, x = np.random.default_rng(1), np.linspace(0.2, 4, 40)
    mu, p = np.exp(1 + 0.6 * x), 1 / (1 + np.exp(3 - 1.5 * x))
    columns = {"x": x, "p": p, "n": np.full(40, 12), "dy": 0.1 + 0.1 * x}
    columns |= {"dead": chance.binomial(12, p), "over": chance.negative_binomial(2, 2 / (2 + mu))}
    columns["y"] = 2 * x + chance.normal(0, 0.2, 40) + 5 * (np.arange(40) == 7)
    pl.DataFrame(columns).write_csv("d.csv")
    return "d.csv"


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y ~ x", {"sigma": "dy"}),
        ("y ~ x", {"sigma": 0.2}),
        ("dead ~ x", {"family": "binomial", "trials": "n", "link": "probit"}),
        ("dead ~ x", {"family": "binomial", "trials": 12}),
        ("over ~ x", {"family": "negative-binomial"}),
    ],
)
def test_options_reach_the_fit(goodfit, data, model, options):
    line = f"fit d.csv '{model}' " + " ".join(f"--{k} {v}" for k, v in options.items())
    found = goodfit(f"{line} --json --table model --out model.csv").json
    expected = gf.fit(model, data, **options).to_dict()
    for name in ("params", "std_errors", "family", "link", "family_params", "chi2", "r2_deviance"):
        assert found[name] == expected[name]
    with open("model.csv") as file:
        assert float(next(csv.DictReader(file))["deviance"]) == expected["deviance"]
    assert " z " in goodfit(f"{line} --table parameters --predict d.csv --cv 5").out


def test_compare_fits_each_model_with_each_family(goodfit, data):
    line = "compare d.csv 'over ~ x' 'over ~ 1' --family poisson --family negative-binomial"
    found = goodfit(f"{line} --json").json
    assert found["best"] == "over ~ x [negative-binomial]" and len(found["fits"]) == 4
    assert "χ² is that of the likelihood ratio" in goodfit(line).words


def test_score_takes_a_family(goodfit, data):
    line = "score d.csv --y dead --predicted p --family binomial --trials n"
    expected = gf.score("dead", "p", data, family="binomial", trials="n")
    assert goodfit(f"{line} --json").json["r2_deviance"] == expected.r2_deviance
    assert "--family cannot be used with several" in goodfit(f"{line} --predicted dy").err


def test_advice_can_be_pasted(goodfit, data):
    warned = goodfit("fit d.csv 'over ~ x' --family poisson").words
    assert warned.count("[overdispersion]") == 1
    mended = goodfit("fit d.csv 'over ~ x' " + re.search(r"--family [\w-]+", warned)[0])
    assert mended.status == 0 and "[overdispersion]" not in mended.out
    assert "Add --family binomial" in goodfit("fit d.csv 'dead ~ x' --trials n").err
    assert "--weights '1/fitted^2'" in goodfit("explain weights-from-response").words


@pytest.mark.parametrize("text", ["Cannot read 'y = 1 sigma= 2'.", "No.\n  sigma= a*\n          ^"])
def test_the_users_own_words_are_not_rewritten(text):
    assert for_the_shell(text) == text


@pytest.mark.parametrize("name", ["chi2", "chi-square", "mcfadden", "theta", "student-t"])
def test_explain_knows_the_families(goodfit, name):
    assert goodfit(f"explain {name}").status == 0


def test_printing_a_fit_gives_the_commands_report(goodfit, data):
    printed = " ".join(repr(gf.fit("y ~ x", data)).split())
    assert "[outlier]" in printed
    assert goodfit("fit d.csv 'y ~ x'").words == for_the_shell(printed)
