"""Short runs of the simulations. Shares may miss their target by three standard errors."""

import pytest
from oracles import slack
from samples import ERRORS


@pytest.mark.parametrize("errors", ERRORS)
def test_ties_are_rarely_rejected(calibration, errors):
    assert abs(calibration.tie_rejections(errors, 250, 300) - 0.05) < slack(0.05, 300)


def test_r2_prefers_larger_curves_and_aicc_the_true_one(criteria):
    values = criteria.study(1, 60)
    assert criteria.picks(values, "r2", criteria.LARGER) > 0.95
    assert (
        criteria.picks(values, "aicc", ["4PL"])
        > 0.7
        > criteria.picks(values, "r2_adjusted", ["4PL"])
    )
