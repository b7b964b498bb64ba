"""Frozen results and their tables."""
