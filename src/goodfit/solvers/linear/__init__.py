"""Linear least squares, from cross-products."""
