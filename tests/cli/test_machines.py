"""Shells, consoles, full disks, locked files and lost clusters."""

import codecs
import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from goodfit import cli, shell
from goodfit.cli import cluster, console, meter
from goodfit.cli.advice import for_the_shell
from goodfit.progress import LISTENER, tracked
from goodfit.report import export, markup

FIT = "fit puromycin.csv 'rate ~ conc'"


def assert_one_message(run, words):
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1), run.err
    assert words in run.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{FIT} --cluster conc --cluster rate", "--cluster is given 2 times"),
        (f"{FIT} --weights conc --weights=rate", "--weights is given 2 times"),
        ("score puromycin.csv --y rate --y conc --predicted conc", "--y is given 2 times"),
        ("compare puromycin.csv 'rate ~ 1' 'rate ~ conc' --out a.md --out b.md", "--out is given"),
        (f"{FIT} --bootstrap 100000000", "the limit for 12 rows is 1,000,000"),
        # What is left when bash has run a name in backticks.
        ("fit puromycin.csv 'rate ~  + conc'", "backticks"),
        ("fit puromycin.csv 'rate ~  - 1'", "backticks"),
        ("fit puromycin.csv 'rate ~ conc +  + log(conc)'", "backticks"),
        ("fit puromycin.csv 'rate = a* - b*conc'", "backticks"),
        ("compare puromycin.csv 'rate ~ 1' 'rate = a* + b'", "backticks"),
        (f"{FIT} --weights ''", "backticks"),
        ("score puromycin.csv --y rate --predicted conc --baseline ''", "backticks"),
    ],
)
def test_slips_and_impossible_sizes_are_refused(goodfit, line, words):
    assert_one_message(goodfit(line), words)


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --no-checks --no-checks --na --na --na x",
        "fit puromycin.csv 'rate ~ - 1 + conc'",
        "fit puromycin.csv 'rate = -a*1e+2 + b * -conc'",
        f"{FIT} --threads 100000000",
    ],
)
def test_what_only_looks_like_a_slip_is_accepted(goodfit, line):
    assert goodfit(f"{line} --json").json["n"] == 12


@pytest.mark.parametrize(
    ("text", "posix", "cmd", "powershell"),
    [
        ("HC3", "HC3", "HC3", "HC3"),
        ("1/conc^2", "'1/conc^2'", '"1/conc^2"', '"1/conc^2"'),
        (",", ",", '","', '","'),
        ("1/`dose mg`", "'1/`dose mg`'", '"1/`dose mg`"', "'1/`dose mg`'"),
        ("C:\\my data\\", "'C:\\my data\\'", '"C:\\my data\\\\"', '"C:\\my data\\\\"'),
    ],
)
def test_advice_is_quoted_for_the_shell(monkeypatch, text, posix, cmd, powershell):
    for platform, variables, expected in [
        ("darwin", {"PROMPT": "%"}, posix),
        ("win32", {"MSYSTEM": "MINGW64"}, posix),
        ("win32", {"PROMPT": "$P$G"}, cmd),
        ("win32", {}, powershell),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            patch.setattr(os, "environ", variables)
            advice = for_the_shell(f"Refit with the weights {text!r}, or use cov='HC3'.")
        assert advice == f"Refit with --weights {expected}, or use --cov HC3."


def test_this_machines_shell_gives_back_the_words():
    words = ["y ~ `dose mg` + x", "1/conc^2", "it's $5 & <6>", ";", 'C(g, "a b")', "a b\\", ""]
    line = shell.line([sys.executable, "-c", "import sys; print(sys.argv[1:])", *words])
    assert subprocess.check_output(line, shell=True, text=True, input="").strip() == str(words)


def test_a_console_that_would_print_colour_codes_gets_none(goodfit, monkeypatch):
    monkeypatch.setattr(console, "is_terminal", lambda stream: stream is sys.stdout)
    monkeypatch.setattr(console, "_obeys_escapes", lambda: False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    run = goodfit(FIT)
    assert run.status == 0 and "\x1b" not in run.out + run.err


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize(
    ("name", "label", "marked"),
    [("unit", "µM", True), ("µ", "a", True), ("ID", "a", True), ("unit", "mM", False)],
)
def test_excel_is_told_the_encoding_when_it_matters(tmp_path, suffix, name, label, marked):
    export.write_table({name: [label], "n": [1]}, str(path := tmp_path / f"t.{suffix}"))
    content = path.read_bytes()
    assert content.startswith(codecs.BOM_UTF8) == marked
    assert content.decode("utf-8-sig").replace("\t", ",") == f"{name},n\n{label},1\n"


@pytest.mark.parametrize("method", ["open", "replace"])
def test_a_file_that_is_open_in_excel_is_kept(goodfit, monkeypatch, method):
    """Windows refuses to open the file, or, if Excel took it during the work, to replace it."""
    (target := Path("t.csv")).write_text("old")
    real, before = getattr(Path, method), set(Path().iterdir())

    def locked(*arguments, **options):
        if any(getattr(path, "name", "") == "t.csv" for path in arguments):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, method, locked)
        assert_one_message(goodfit(f"{FIT} --out t.csv"), "another program")
    assert (target.read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.parametrize(
    "option",
    [
        *(f"--out x.{suffix}" for suffix in ("parquet", "csv", "md", "tex")),
        *(f"--plot x.{suffix}" for suffix in ("pdf", "png", "svg")),
        "--report x.html",
    ],
)
def test_a_full_disk_gets_one_message(goodfit, monkeypatch, option):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    real, before = Path.open, set(Path().iterdir())

    def on_a_full_disk(path, *arguments, **options):
        is_draft = path.name.startswith(".goodfit-")
        return real(Path("/dev/full") if is_draft else path, *arguments, **options)

    monkeypatch.setattr(Path, "open", on_a_full_disk)
    assert_one_message(goodfit(f"{FIT} {option}"), "No space left on device. Free some space")
    assert set(Path().iterdir()) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["--help", "models"])
def test_standard_output_on_a_full_disk_gets_one_message(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "goodfit", command], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"No space" in done.stderr


def test_a_fault_of_our_own_is_not_mistaken_for_a_finding(monkeypatch, capsys):
    monkeypatch.setattr(cli, "run", lambda arguments: 1 / 0)
    assert cli._run_without_traceback([]) == 2
    err = capsys.readouterr().err
    assert "ZeroDivisionError" in err and err.count("\n") == 1


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_a_cluster_that_closes_gets_one_message(goodfit, monkeypatch, lost):
    distributed = pytest.importorskip("distributed")
    import dask

    from goodfit.data.streams import Files

    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 1)
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0.2)
    monkeypatch.setattr(cluster, "_SECONDS_BETWEEN_LOOKS", 0.05)
    working, finished = threading.Event(), threading.Event()

    def chunks_of(*arguments, real=Files.chunks_of):
        if threading.current_thread() is not threading.main_thread():
            working.set()
            finished.wait(20)
        return real(*arguments)

    monkeypatch.setattr(Files, "chunks_of", chunks_of)
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # The cluster's own clean-up would wait half a minute for the scheduler that has gone.
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        distributed.LocalCluster(n_workers=1, processes=False, **options) as local,
    ):

        def close():
            working.wait(20)
            if lost == "scheduler":
                local.sync(local.scheduler.close)
            else:
                local.sync(local.workers[0].close, executor_wait=False)

        (closer := threading.Thread(target=close)).start()
        run = goodfit(f"{FIT} --scheduler {local.scheduler_address}")
        finished.set()
        closer.join()
    # The scheduler, which here shares the process, has its own log.
    assert (run.status, run.out) == (2, "") and "Traceback" not in run.err
    assert run.err.count("error: Lost the cluster") == 1


class Heard(list):
    def compiling(self, kept):
        pass

    def advanced(self, *notice):
        self.append(notice)


@pytest.mark.parametrize("suffix", ["md", "tex", "csv"])
def test_a_long_table_is_written_in_steps_that_change_nothing(tmp_path, monkeypatch, suffix):
    columns = {"row": np.arange(30), "fitted": np.linspace(-1, 1, 30), "g": list("abc") * 10}
    export.write_table(columns, str(whole := tmp_path / f"whole.{suffix}"))
    for module in (export, markup):
        monkeypatch.setattr(module, "_ROWS_AT_ONCE", 8)
    token = LISTENER.set(heard := Heard())
    export.write_table(columns, str(stepped := tmp_path / f"stepped.{suffix}"))
    LISTENER.reset(token)
    assert stepped.read_bytes() == whole.read_bytes()
    assert ("Writing", 2, 4) in heard and heard[-1] == ("Writing", 4, 4)


def test_a_bootstrap_tells_its_progress(goodfit, monkeypatch):
    heard = Heard()
    monkeypatch.setattr(meter.Meter, "advanced", heard.advanced)
    assert goodfit(f"{FIT} --bootstrap 100").status == 0
    assert ("Resampling", 0, 1) in heard


@pytest.mark.parametrize("terminal", [True, False])
def test_the_meter_shows_the_outer_job_or_a_clock_and_needs_a_terminal(monkeypatch, terminal):
    written = []
    monkeypatch.setattr(meter, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(meter, "_REDRAW_SECONDS", 0.001)
    monkeypatch.setattr(console, "is_terminal", lambda stream: terminal)
    monkeypatch.setattr(console, "write_aside", written.append)

    def appears(text):
        deadline = time.monotonic() + (10 if terminal else 0.02)
        while time.monotonic() < deadline and text not in "".join(written):
            time.sleep(0.001)
        return text in "".join(written)

    token = LISTENER.set(listener := meter.Meter())
    with listener.shown():
        listener.compiling(True)
        listener.compiling(True)
        seen = [appears("Working, ")]
        for outer in tracked(range(4), "Resampling", 4):
            for _ in tracked(range(2), "Fitting", 2):
                seen += [appears("25%")] if outer == 1 else []
    LISTENER.reset(token)
    text = "".join(written)
    assert seen == [terminal] * 3 and text.count("Compiling") == 1
    assert "Fitting" not in text and "\x1b" not in text
    assert written[-1].isspace() == terminal
