"""A fitted classifier: what it keeps of its fit, and what it can answer."""
