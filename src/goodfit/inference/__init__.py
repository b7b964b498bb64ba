"""Errors, intervals, bands and influence, from a solution."""
