"""DBSCAN for Euclidean rows of many columns, where boxes stop pruning: float32 products screen, float64 decides."""
