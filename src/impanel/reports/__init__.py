"""Results for a reader: sections, their text and their page, and plots."""
