"""Numba kernels on plain arrays. Nothing here imports scikit-learn or any layer above."""
