"""Choosing among models: criteria, nested tests, paired tests and cross-validation."""
