"""From states to metrics, likelihoods, intervals and findings, vectorised over groups."""
