"""The published batch methods, step by step on full matrices of distances. They share no code with the product."""

import numpy as np
import pytest
from oracle import brute_force_dbscan, brute_force_predict, distances
from samples import table
from scipy.sparse.csgraph import connected_components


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


def canopy(rows, t2):
    """The leaders' row numbers, and each row's owner."""
    leaders, owners = [], []
    for row, apart in enumerate(distances(rows, rows)):
        near = np.flatnonzero(apart[leaders] < t2 * t2)
        owners.append(near[0] if len(near) else len(leaders))
        leaders += [] if len(near) else [row]
    return np.array(leaders), np.array(owners)


def replacement(point, rows, eps, min_samples, max_window):
    """The filter's value for `point`, which is one of `rows`, or None."""
    apart = distances([point], rows)[0]
    for size in 1, 2, 3, 4:
        radius = eps * max_window ** (size / 4)
        window = rows[apart <= radius * radius]
        if len(window) < min_samples:
            continue
        low, median, high = window.min(axis=0), np.median(window, axis=0), window.max(axis=0)
        if ((low < median) & (median < high))[low < high].all():
            return median if ((point == low) | (point == high))[low < high].any() else None
        if size == 4:
            return median
    return None


def amf_idbscan(rows, eps, min_samples, max_window, new_rows=None):
    """The labels of `rows`, or else of `new_rows`, and the replacements by row number."""
    labels, is_core = brute_force_dbscan(rows, eps, min_samples)
    cores, replacements = (rows[is_core], labels[is_core], eps), {}
    asked, labels = (rows, labels) if new_rows is None else (new_rows, brute_force_predict(new_rows, *cores))
    for row in np.flatnonzero(labels < 0):
        window = rows if new_rows is None else np.vstack([rows, asked[row]])
        median = replacement(asked[row], window, eps, min_samples, max_window)
        if median is not None and (cluster := brute_force_predict(median[None], *cores)[0]) >= 0:
            labels[row], replacements[row] = cluster, median
    return labels, replacements


def partitions(first_rows, later_rows, k):
    centres, owners = split_kmeans(first_rows, k)
    for row in later_rows:
        owners = np.append(owners, nearest := distances([row], centres).argmin())
        centres[nearest] += (row - centres[nearest]) / np.sum(owners == nearest)
    return owners


def idbscan(rows, owners, eps, min_samples, threshold):
    """Labels, core flags and regions."""
    regions, is_core = np.full(len(rows), -1), np.zeros(len(rows), bool)
    for part in np.unique(owners):
        found, is_core[owners == part] = brute_force_dbscan(rows[owners == part], eps, min_samples)
        regions[owners == part] = np.where(found < 0, -1, found + regions.max() + 1)
    belongs = np.eye(regions.max() + 1)[regions[is_core]]
    links = belongs.T @ ((distances(rows[is_core], rows[is_core]) <= eps * eps) - np.eye(is_core.sum())) @ belongs
    inside = np.diag(links) / 2
    clusters = connected_components(links > threshold * (inside[:, None] + inside) / 2)[1][regions[is_core]]
    return brute_force_predict(rows, rows[is_core], clusters, eps), is_core, regions


def density_levels(rows, min_samples, ratio=3, most=4):
    curve = np.sort(np.sqrt(np.sort(distances(rows, rows))[:, min_samples - 1]))
    segments = [curve[curve > 0]]
    while len(segments) < most:
        allowed = []
        for index, segment in enumerate(segments):
            m, logs = len(segment), np.log(segment)
            least = max(2 * min_samples, int(np.ceil(m / 20)))
            jumps = {i: logs[i:].mean() - logs[:i].mean() for i in range(least, m - least + 1)}
            score, cut = max(((i * (m - i) / m * jump**2, i) for i, jump in jumps.items()), default=(0, None))
            allowed += [(score, index, cut)] if cut and jumps[cut] >= np.log(ratio) else []
        if not allowed:
            break
        _, index, cut = max(allowed)
        segments[index : index + 1] = np.split(segments[index], [cut])
    last = segments[-1]
    knee = last[np.argmax(np.linspace(0, 1, len(last)) - (last - last[0]) / (np.ptp(last) or 1))]
    return [segment[-1] for segment in segments[:-1]] + [knee]


def dmdbscan(rows, radii, min_samples, new_rows):
    """The labels of `rows` and of `new_rows`."""
    labels, predicted, apart = np.full(len(rows), -1), np.full(len(new_rows), -1), distances(rows, rows)
    for radius in radii:
        free, earlier = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
        found, is_core = brute_force_dbscan(rows[free], radius, min_samples)
        for cluster in range(found.max(initial=-1) + 1):
            gaps = apart[np.ix_(members := free[found == cluster], earlier)]
            is_fringe = (gaps <= radius * radius).any(axis=1).mean() > 0.5
            labels[members] = labels[earlier[gaps.argmin(axis=1)]] if is_fringe else labels.max() + 1
        offered = brute_force_predict(new_rows, rows[free[is_core]], labels[free[is_core]], radius)
        predicted = np.where(predicted < 0, offered, predicted)
    return labels, predicted


def anchor(rows):
    sums = np.sqrt(distances(rows, rows[:: int(np.ceil(len(rows) / 2000))])).sum(axis=1)
    return np.argmax(sums <= sums.min() * (1 + 1e-12))


def vibration(rows, first, eps, rate=None, cooling=10):
    """The anchors, the movers, where all rows end up, and the learning rate."""
    anchors = [np.flatnonzero(first == cluster)[anchor(rows[first == cluster])] for cluster in range(first.max() + 1)]
    apart = np.sqrt(distances(rows, rows[anchors]))
    movers = (first < 0) | (apart.min(axis=1) < apart[np.arange(len(rows)), first])
    pulls = [np.exp(-1 / (2 * np.exp(-step / cooling) ** 2)) for step in range(2 * cooling)]
    if rate is None:
        rate = min(1, eps / (sum(pulls) * np.median(apart.min(axis=1)[movers]))) if movers.any() else 0
    moved, targets = rows.copy(), rows[anchors][apart.argmin(axis=1)]
    for pull in pulls:
        moved[movers] += rate * pull * (targets - moved)[movers]
    return anchors, movers, moved, rate


def repair(rows, first, groups, fragment_ratio=0.25):
    labels, apart, sizes = first.copy(), distances(rows, rows), np.bincount(first[first >= 0])
    held = [groups[(first == cluster) & (groups >= 0)] for cluster in range(len(sizes))]
    homes = np.array([np.bincount(places).argmax() if len(places) else -1 for places in held])
    for cluster in np.flatnonzero(homes >= 0):
        mates = np.flatnonzero(homes == homes[cluster])
        stayers = mates[sizes[mates] >= fragment_ratio * sizes[mates].max()]
        labels[first == cluster] = min(stayers, key=lambda mate: apart[np.ix_(first == cluster, first == mate)].min())
    for row in np.flatnonzero((first < 0) & (groups >= 0)):
        known = np.flatnonzero((groups == groups[row]) & (first >= 0))
        labels[row] = labels[known[apart[row, known].argmin()]] if len(known) else len(sizes) + groups[row]
    return labels


def cases():
    """Tables of several kinds and widths, with a radius that leaves most rows short of five neighbours."""
    for kind, columns in [("blobs", 1), ("blobs", 2), ("uniform", 3), ("lattice", 3), ("piles", 2), ("blobs", 24)]:
        rows = table(kind, 600, columns, np.random.default_rng(columns))
        fifth = np.sqrt(np.sort(distances(rows[:500], rows[:500]))[:, 4])
        eps = float(np.quantile(fifth[fifth > 0], 0.4)) * (1 if kind == "lattice" else 1.0001)
        yield pytest.param(rows[:500], rows[500:], eps, id=f"{kind}-{columns}")
