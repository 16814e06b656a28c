"""Checks of a training table for what would make its estimate too good."""
