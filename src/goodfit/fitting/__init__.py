"""Passes over the rows: from a model and a source to a solution."""
