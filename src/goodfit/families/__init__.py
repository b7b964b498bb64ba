"""How observations scatter about their mean: likelihoods, and the distributions of tests."""
