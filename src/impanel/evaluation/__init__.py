"""Honest scores: estimates, comparisons on shared folds, rank tests, plots and reports."""
