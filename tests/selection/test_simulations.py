"""Short runs of the simulations. Shares may miss their target by three standard errors."""

import math

import numpy as np
import pytest

ERRORS = ["normal", "unequal", "gamma(4)", "clustered", "weighted"]


def slack(share, runs):
    return 3 * math.sqrt(share * (1 - share) / runs)


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("errors", ERRORS)
def test_intervals_cover(calibration, errors, fitted):
    assert abs(calibration.coverage(errors, 250, 0.8, 400, fitted) - 0.95) < slack(0.95, 400)


@pytest.mark.parametrize("errors", ERRORS)
def test_ties_are_rarely_rejected(calibration, errors):
    assert abs(calibration.tie_rejections(errors, 250, 300) - 0.05) < slack(0.05, 300)


def test_sound_data_rarely_warn(calibration):
    shares = [calibration.warnings(*case, 50)["any"] for case in calibration.SOUND.items()]
    assert 0.01 < np.mean(shares) <= 0.10


def test_each_check_finds_its_fault(calibration):
    found = {
        name: calibration.warnings(name, make, 60)[code]
        for name, (code, make) in calibration.FAULTY.items()
    }
    assert min(found.values()) >= 0.9, found


def test_r2_prefers_larger_curves_and_aicc_the_true_one(criteria):
    values = criteria.study(1, 60)
    assert criteria.picks(values, "r2", criteria.LARGER) > 0.95
    assert (
        criteria.picks(values, "aicc", ["4PL"])
        > 0.7
        > criteria.picks(values, "r2_adjusted", ["4PL"])
    )
