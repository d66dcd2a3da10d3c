"""Estimators that keep state between batches."""
