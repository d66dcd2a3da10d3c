"""DBSCAN kept exact as rows come and go, on the same tree and distance test as the batch path."""
