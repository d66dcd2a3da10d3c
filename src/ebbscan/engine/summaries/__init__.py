"""Kernels for the stream methods that keep a summary of their rows."""
