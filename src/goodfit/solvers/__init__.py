"""From a plan and its rows to a solution."""
