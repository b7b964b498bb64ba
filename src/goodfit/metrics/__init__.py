"""Moments of observed and predicted values, and the metrics that are formulas over them."""
