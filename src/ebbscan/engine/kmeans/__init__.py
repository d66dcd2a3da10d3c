"""k-means with no random start. It works a leaf of the tree at a time, so most rows are never read twice."""
