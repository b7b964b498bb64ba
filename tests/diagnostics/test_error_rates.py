"""Short simulations of how often the checks warn, on sound data and on faulty data."""

import numpy as np


def test_sound_data_rarely_warn(calibration):
    shares = [calibration.warnings(*case, 50)["any"] for case in calibration.SOUND.items()]
    assert 0.01 < np.mean(shares) <= 0.10


def test_each_check_finds_its_fault(calibration):
    found = {
        name: calibration.warnings(name, make, 60)[code]
        for name, (code, make) in calibration.FAULTY.items()
    }
    assert min(found.values()) >= 0.9, found
