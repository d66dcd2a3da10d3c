"""Kernels for clustering a table in spatial parts and putting the results together."""
