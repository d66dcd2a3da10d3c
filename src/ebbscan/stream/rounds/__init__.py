"""The round that EINCKM, EDDS and ODED share: build clusters from a batch, merge them with the old, prune."""
