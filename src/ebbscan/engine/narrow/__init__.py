"""DBSCAN on the box tree: for rows of few columns, and for the norms that have no dot product."""
