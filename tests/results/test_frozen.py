"""A result cannot be changed."""

import pickle

import pytest
from oracles import A
from samples import sample

import goodfit as gf


def test_nothing_in_a_result_can_be_changed():
    fit = gf.fit("y ~ 0 + x", A)
    with pytest.raises(ValueError, match="read-only"):
        fit.columns("model")["r2"][0] = 5
    with pytest.raises(TypeError, match="cannot be changed"):
        fit.findings[0].evidence["r2"] = 5


def test_results_are_frozen():
    fit = gf.fit("y ~ x", sample(0))
    with pytest.raises(AttributeError):
        fit.r2 = 1
    with pytest.raises(TypeError):
        fit.params["x"] = 1
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()
