"""Columns from related tables, as they stood at each row's date."""
