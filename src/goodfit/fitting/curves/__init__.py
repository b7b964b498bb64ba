"""Curves: start values, descent, and what the data determine."""
