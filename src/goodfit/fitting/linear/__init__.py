"""Linear models: from terms to a design, and from its cross-products to a solution."""
