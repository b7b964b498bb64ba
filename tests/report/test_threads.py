"""Reports from several threads, and figures that are valid XML."""

import base64
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np

import goodfit as gf
from goodfit.report import save_plot

x = np.arange(1.0, 13)
y = 2 * x + np.sin(5 * x)


def test_four_threads_write_one_report_and_change_no_setting(tmp_path):
    fit, paths = gf.score(y, 2 * x), [tmp_path / f"{place}.html" for place in range(5)]
    fit.report(paths[0])
    before = dict(matplotlib.rcParams.copy()), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fit.report, paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1
    assert (dict(matplotlib.rcParams.copy()), list(warnings.filters)) == before


def test_characters_that_xml_forbids_are_spelt_out(tmp_path):
    name = "a\ufffe\uffff\x01"
    fit = gf.fit(f"y ~ `{name}`", {"y": y, name: x, "g": [name, "b"] * 6}, by="g")
    save_plot(fit, tmp_path / "p.svg", None, 0.95)
    fit.report(tmp_path / "r.html")
    inside = re.findall(r"base64,([^\"]*)", (tmp_path / "r.html").read_text("utf-8"))
    ElementTree.parse(tmp_path / "p.svg")
    texts = ["".join(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg in inside]
    assert r"a\ufffe\uffff\x01" in "".join(texts)
