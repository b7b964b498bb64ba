"""Where compiled kernels are kept."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX permissions")
def test_kernels_are_cached_privately_when_nothing_else_is_writable(tmp_path):
    # Files in place of the cache folders cannot be written into, not even by root.
    package = shutil.copytree(
        ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "goodfit/kernels/__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {"HOME": str(home), "TMPDIR": str(tmp_path), "PYTHONPATH": str(package)}
    command = [
        sys.executable,
        "-m",
        "goodfit",
        "score",
        "-",
        "--y",
        "y",
        "--predicted",
        "f",
        "--json",
        "--no-checks",
    ]
    first, second = (
        subprocess.run(
            command,
            input=b"y,f\n1,1\n3,2\n2,3\n5,4\n6,6\n",
            env=environment,
            capture_output=True,
            check=True,
        )
        for _ in range(2)
    )
    assert json.loads(second.stdout)["r2"] == pytest.approx(71 / 86)
    assert b"ompil" in first.stderr and not second.stderr
    assert (tmp_path / f"goodfit-kernels-{os.getuid()}").stat().st_mode & 0o777 == 0o700
