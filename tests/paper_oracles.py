"""The published batch methods, step by step on full matrices of distances. They share no code with the product."""

import numpy as np
from oracle import distances


def mean_of(rows):
    return rows[0] + (rows - rows[0]).mean(axis=0)


def split_kmeans(rows, k):
    groups = [rows]
    while len(groups) < k:
        scatters = [((group - mean_of(group)) ** 2).sum(axis=0) for group in groups]
        worst = int(np.argmax([scatter.sum() for scatter in scatters]))
        if not scatters[worst].any():
            break
        group, axis = groups[worst], scatters[worst].argmax()
        left = group[:, axis] <= mean_of(group)[axis]
        groups[worst] = group[left]
        groups.append(group[~left])
    centres = np.array([mean_of(group) for group in groups])
    for _ in range(20):
        owners = np.unique(distances(rows, centres).argmin(axis=1), return_inverse=True)[1]
        centres = np.array([mean_of(rows[owners == centre]) for centre in range(owners.max() + 1)])
    return centres, owners
