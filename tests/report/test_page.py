"""The report and the notebook view, as text and in a browser."""

import os
import re
import shutil

import numpy as np
import pytest

import goodfit as gf
from goodfit.report import write_report
from goodfit.report.methods import methods
from goodfit.report.reproduction import python_call

HOSTILE = "<script>alert(1)</script> $x^$ 濃度 " + "long_" * 20
x = np.tile(np.arange(1.0, 9), 3)
noise = np.random.default_rng(0).normal(0, 0.2, 24)
y = 9 * x / (2 + x) + noise
DATA = {"x": x, "y": y, "f": y + noise, "g": np.repeat([HOSTILE, "<b>", "c"], 8), HOSTILE: x}
DATA["gappy"] = np.where(x == 3, np.nan, y)
CURVE = "y = a*x/(b + x)"
REPORTS = {
    "fit": lambda: gf.fit(f"y ~ `{HOSTILE}`", DATA),
    "groups": lambda: gf.fit("y ~ poly(x, 6)", DATA, by="g"),
    "comparison": lambda: gf.compare({HOSTILE: "y ~ x", "<b>": "y ~ g"}, DATA, criterion="bic"),
}


def saturating(x, a, b):
    return a * x / (b + x)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, make in REPORTS.items():
        make().report(folder / f"{name}.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        if os.environ.get("GOODFIT_REQUIRE_BROWSER"):
            pytest.fail("no chromium on PATH, and GOODFIT_REQUIRE_BROWSER is set")
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.mark.parametrize("name", REPORTS)
def test_a_browser_shows_it_offline_on_a_phone_and_on_paper(browser, reports, name):
    page, address = (
        browser.new_page(viewport={"width": 390, "height": 800}),
        reports / f"{name}.html",
    )
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address.as_uri())
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [address.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("img").count() >= 2 and page.locator("script").count() == 0
    assert HOSTILE in page.inner_text("main")
    sections = page.evaluate("[...document.querySelectorAll('section')].map(part => part.id)")
    assert sections == ["verdict", "figures", "tables", "findings", "methods", "reproduce"]
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 1000})  # A4, less the margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 672


def test_it_has_the_checks_findings_and_no_outside_address(reports):
    text = (reports / "fit.html").read_text(encoding="utf-8")
    found = REPORTS["fit"]().diagnose().findings
    assert found and all(f"<code>{finding.code}</code>" in text for finding in found)
    assert "://" not in re.sub(r"base64,[^\"]*", "", text) and gf.__version__ in text


@pytest.mark.parametrize(
    "make",
    [
        lambda: gf.fit("y = log(-a^2 - x)", DATA),
        lambda: gf.Sums.of([1, 1], [1, 2]).score(),
        lambda: gf.Sums.of([1, 1], [1, 2]).score().diagnose(),
        lambda: gf.compare_predictions("y", ["f", "x"], DATA, by="g"),
    ],
)
def test_a_command_replaces_the_call(tmp_path, make):
    write_report(make(), tmp_path / "r.html", 0.95, "goodfit fit <in.csv")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "goodfit fit &lt;in.csv" in text and "import goodfit" not in text


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(gf.GoodfitError, match="Cannot write"):
        gf.score(y, x).report(tmp_path / "absent" / "r.html")


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_the_notebook_view_escapes_labels_and_scopes_its_styles(make):
    text = make()._repr_html_()
    assert "<script>" not in text and "&lt;script&gt;" in text
    rules = re.sub(r"/\*.*?\*/", "", re.search("<style>(.*)</style>", text, re.S)[1])
    selectors = ",".join(re.findall(r"([^{}]+)\{", rules)).split(",")
    assert all(selector.strip().startswith(".goodfit") for selector in selectors)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gf.fit("y ~ x", DATA, weights="1/x^2", cov="HC3"),
        lambda: gf.fit("y ~ x", DATA, weights=x, cluster="g").diagnose("x"),
        lambda: gf.fit(
            CURVE + " + c", DATA, start={"a": 8}, bounds={"b": (3, None)}, fixed={"c": 1}
        ),
        lambda: gf.fit(CURVE, DATA, by="g", shared="b"),
        lambda: gf.fit(saturating, DATA, x="x", y="y"),
        lambda: gf.ols(x[:, None], y, intercept=False),
        lambda: gf.score("gappy", "f", DATA, by="g", baseline=2, n_params=2, missing="drop"),
        lambda: gf.compare(["gappy ~ x", "gappy ~ g"], DATA, criterion="bic"),
        lambda: gf.compare({"a": "y ~ x", "b": CURVE}, DATA, by="g", bounds={"b": (3, 9)}),
        lambda: gf.compare([gf.fit("y ~ x", DATA), gf.fit(CURVE, DATA)]),
        lambda: gf.compare_predictions("y", ["f", "x"], DATA, cluster="g"),
    ],
)
def test_the_python_call_gives_the_same_result(make):
    result = make()
    names = {"data": DATA, "weights": x, "X": x[:, None], "y": y, "saturating": saturating}
    exec(python_call(result), names)
    assert names["result"].to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("make", "phrases"),
    [
        (
            lambda: gf.fit("gappy ~ 0 + x", DATA, weights="1/x", cov="HC3"),
            ["21 observations", "3 further rows", "weighted by 1/x", "HC3", "Wald", "uncentered"],
        ),
        (lambda: gf.fit(CURVE, DATA), ["nonlinear", "profile", "R's AIC()", "about the mean"]),
        (lambda: gf.fit("y ~ x", DATA, cluster="g"), ["ordinary", "cluster-robust (CR1) by g"]),
        (lambda: gf.compare(["y ~ x", "log(y) ~ x"], DATA), ["by AICc", "Jacobian"]),
        (lambda: gf.score("y", "f", DATA, by="g"), ["3 groups of g", "No rows were excluded"]),
        (lambda: gf.score(np.c_[x, y], np.c_[y, y]), ["2 columns"]),
    ],
)
def test_methods_name_the_conventions(make, phrases):
    text = methods(make(), 0.95)
    assert [phrase for phrase in phrases if phrase not in text] == []
