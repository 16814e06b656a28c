"""Reports: single HTML pages that lead with the verdict."""
