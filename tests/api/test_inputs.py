"""How the verbs take their arguments."""

import pandas as pd
from oracles import assert_close

import goodfit as gf


def test_a_row_of_a_frame_is_matched_by_its_labels(data):
    fit = gf.fit("y ~ x + z", data)
    assert_close(fit.predict(data[["z", "x"]].iloc[0]), fit.fitted[:1])


def test_ols_takes_dummies_as_they_are(data):
    fit = gf.ols(pd.get_dummies(data.g), data.y, intercept=False)
    assert_close(fit.params, data.groupby("g").y.mean())
