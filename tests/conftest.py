import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The folder of NIST's and R's results, which is not part of this repository."""
    folder = Path(os.environ.get("GOODFIT_REFERENCE", ROOT.parent / "shared" / "reference"))
    if not folder.is_dir():
        reason = f"no reference data in {folder}; set GOODFIT_REFERENCE"
        if os.environ.get("GOODFIT_REQUIRE_REFERENCE"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder
