"""What a report says under a family is true, and its advice can be followed."""

import numpy as np
import pytest

import goodfit as gf


def found(result, code):
    return next(finding for finding in result.findings if finding.code == code)


@pytest.mark.parametrize("by", [None, "g"])
def test_robust_errors_answer_overdispersion(drawn, by):
    plain = found(gf.fit("clumped ~ x", drawn, family="poisson", by=by), "overdispersion")
    assert plain.severity == "warning"
    assert "cov='HC3'" in plain.advice
    robust = gf.fit("clumped ~ x", drawn, family="poisson", by=by, cov="HC3")
    assert found(robust, "overdispersion").severity == "note"
    assert "too small" not in str(robust)
    assert "cov='HC3'" not in str(found(robust, "overdispersion"))


def test_robust_errors_do_not_rest_on_the_bars(drawn):
    fit = gf.fit("rough ~ x", drawn, sigma=0.1, cov="HC3")
    assert found(fit, "chi-square").severity == "warning"
    assert "too small" not in found(fit, "chi-square").message


def test_binomial_groups_are_not_sent_to_a_family_without_trials(drawn):
    rng = np.random.default_rng(0)
    rows = drawn.assign(k=rng.binomial(20, rng.beta(2, 2, len(drawn))))
    fits = gf.fit("k ~ x", rows, family="binomial", trials=20, by="g")
    assert "negative-binomial" not in found(fits, "overdispersion").advice


@pytest.fixture(scope="module")
def skewed():
    rng, x = np.random.default_rng(2), np.tile(np.linspace(0, 4, 200), 2)
    mu = np.exp(0.5 + 0.6 * x)
    return {"x": x, "g": np.repeat(["a", "b"], 200), "y": rng.gamma(3, mu / 3), "dy": mu / 3**0.5}


def test_skewed_rows_under_following_weights_are_sent_to_the_gamma(skewed):
    fit = gf.fit("y = a*exp(k*x)", skewed, weights="1/fitted^2")
    assert "family='gamma'" in found(fit.diagnose(), "non-normal").advice
    assert not gf.fit("y = a*exp(k*x)", skewed, family="gamma").diagnose().findings


def test_error_bars_are_not_left_behind_by_a_transform(skewed):
    advice = found(gf.fit("y = a*exp(k*x)", skewed, sigma="dy").diagnose(), "non-normal").advice
    assert "error bars" in advice


def test_groups_hear_of_the_family_to_try(skewed):
    counts = np.random.default_rng(3).poisson(np.exp(0.6 * skewed["x"]))
    checks = gf.fit("y = a*exp(k*x)", {**skewed, "y": counts}, by="g").diagnose()
    assert "family='poisson'" in found(checks, "unequal-variance").advice


def test_groups_of_another_family_are_told_to_compare_families(skewed):
    rough = np.exp(3 + np.random.default_rng(4).standard_t(3, 400) / 10)
    checks = gf.fit("y ~ x", {**skewed, "y": rough}, family="gamma", by="g").diagnose()
    assert found(checks, "non-normal").advice.startswith("Compare other families")


def test_a_rare_outcome_shows_its_gap():
    rng = np.random.default_rng(5)
    chance = rng.uniform(0, 0.01, 5000)
    score = gf.score(rng.random(5000) < chance, chance, family="binomial")
    assert f"that is {score.r2_tjur:.2g} higher" in " ".join(str(score).split())


def test_counts_of_zero_gain_nothing_over_a_constant(drawn):
    assert gf.fit("y ~ x", drawn.assign(y=0), family="poisson").f_test.f == 0


def test_different_thresholds_are_different_outcomes(drawn):
    with pytest.raises(gf.GoodfitError, match="Give every model the same one"):
        gf.compare(["count > 4 ~ x", "count > 8 ~ x"], drawn, family="binomial")
    assert gf.compare(["count > 4 ~ x", "count > 4 ~ 1"], drawn, family="binomial").best


def test_an_outcome_of_no_is_not_taken_for_a_missing_value(drawn, tmp_path):
    path = tmp_path / "answers.csv"
    drawn.assign(said=np.where(drawn["yes"], "Yes", "No")).to_csv(path, index=False)
    with pytest.raises(gf.GoodfitError, match=r"'said'.*as true and false\.$"):
        gf.fit("said ~ x", path, family="binomial")
    drawn.assign(said=np.where(drawn["yes"], "true", "false")).to_csv(path, index=False)
    expected = gf.fit("yes ~ x", drawn, family="binomial").params
    assert gf.fit("said ~ x", path, family="binomial").params == pytest.approx(expected)
