"""A model that fits on a page: whole points for a few columns, which add up to a probability."""
