"""Checks of the residuals, for lines, curves and plain predictions."""
