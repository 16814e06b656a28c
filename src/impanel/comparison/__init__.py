"""`compare`: methods, their shared folds, their scores, and the report."""
