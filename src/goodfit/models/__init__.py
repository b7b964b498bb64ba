"""Model strings: formulas, equations and the curve library."""
