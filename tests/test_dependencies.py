"""pyproject.toml declares what the source imports, and nothing else."""

import re
import sys
import tomllib

from conftest import ROOT

# These come with an extra, or are imported only for a caller who has passed one of their objects.
OPTIONAL = {"dask", "distributed", "pandas", "pyarrow", "sklearn"}


def test_the_dependencies_are_those_that_are_imported():
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    statement = r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)"
    imported = {"".join(names) for names in re.findall(statement, source, re.M)}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in declared["dependencies"]}
    assert imported - sys.stdlib_module_names - OPTIONAL - {"goodfit"} == names
