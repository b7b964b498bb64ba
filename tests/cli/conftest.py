import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from goodfit.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def words(self):
        """The report, wherever its lines were broken."""
        return " ".join(self.out.split())


@pytest.fixture
def goodfit(capsys, monkeypatch, tmp_path):
    """Run a command line in this process, in a folder with copies of the examples."""
    for example in EXAMPLES.glob("*.csv"):
        (tmp_path / example.name.removeprefix("simulated_")).write_bytes(example.read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def call(line):
        status = run(shlex.split(line))
        out, err = capsys.readouterr()
        return Run(status, out, "".join(x for x in err.splitlines(True) if "Compiling" not in x))

    return call
