"""A short simulation of the R² interval. Coverage may miss its target by three standard errors."""

import pytest
from oracles import slack
from samples import ERRORS


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("errors", ERRORS)
def test_intervals_cover(calibration, errors, fitted):
    assert abs(calibration.coverage(errors, 250, 0.8, 400, fitted) - 0.95) < slack(0.95, 400)
