"""A model's score on rows that it did not see: first as numbers, then in words."""
