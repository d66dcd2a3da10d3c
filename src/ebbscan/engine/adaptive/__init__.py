"""Clustering with no radius to choose: a density tree on the nearest-neighbour graph, cut at its clear splits."""
