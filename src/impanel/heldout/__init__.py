"""What rows that a model never saw tell of it: scores, intervals, skill and decisions."""
