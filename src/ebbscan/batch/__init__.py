"""Estimators that see all rows at once."""
