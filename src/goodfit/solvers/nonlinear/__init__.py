"""Nonlinear least squares: descent, shared parameters and identifiability."""
