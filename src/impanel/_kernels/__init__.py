"""Numba kernels on plain arrays. Each has a NumPy twin in the tests."""
