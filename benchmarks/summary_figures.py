"""What plain NumPy versions of EINCKM, ODED (unrefined) and EDDS give on public tables."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.paper_tables import read, scaled
from benchmarks.table import Table
from ebbscan import EDDS, EINCKM, ODED, scores
from ebbscan.engine.neighbours import kth_distances
from ebbscan.engine.radius import knee

METHODS = {"EINCKM": EINCKM, "ODED plain": partial(ODED, refine=False), "EDDS": EDDS}
# (table, chunk size): for each method, clusters/unclustered/purity/entropy/SSE/ARI.
FIGURES = {
    ("uci/iris", 50): "3/1/.886/.421/6.8/.71 3/1/.899/.408/6.9/.73 2/5/.676/.662/10.3/.55",
    ("uci/wine", 60): "4/0/.949/.285/45.5/.74 3/0/.949/.265/49.0/.85 1/12/.361/1.577/84.5/-.01",
    ("shapes/sipu_s1", 1000): "16/24/.993/.056/10.0/.98 17/62/.993/.054/9.3/.96 20/107/.996/.034/8.8/.96",
    ("shapes/sipu_d31", 1000): "31/2/.974/.177/4.9/.95 31/5/.973/.182/4.8/.94 17/57/.512/1.483/37.6/.36",
    ("shapes/graves_ring", 250): "17/0/1/0/4.7/.17 20/0/1/0/3.9/.17 2/0/1/0/119.7/1",
    ("shapes/other_chameleon_t4_8k", 2000): (
        "1/0/.218/2.691/1002.7/0 1/0/.218/2.691/1002.7/0 11/125/.431/1.722/604.4/.33"
    ),
}
# An automatic radius equals a distance in the data, so rounding can tip a row or two.
TOLERANCES = (0, 2, 0.005, 0.01, 0.2, 0.03)


def bare_knee(points: np.ndarray) -> float:
    """The reference's radius. "auto" is one rounding step more, to take in the pair of rows that gave it.

    On sipu_d31 that pair joins two of EDDS's clusters, and the ARI is 0.35.
    """
    distances = kth_distances(points, 5)
    return float(distances[distances < knee(distances)].max())


def check_reference(folder: Path) -> bool:
    """Fit each table, scaled to [0, 1] and shuffled, and say whether every figure is matched."""
    table, verdicts = Table(table=28, method=10, found=34, expected=30, verdict=7), []
    for (name, chunk_size), figures in FIGURES.items():
        numbers, _, classes = read(folder / f"{name}.csv")
        order = np.random.default_rng(0).permutation(len(classes))
        points, classes = scaled(numbers)[order], classes[order]
        for (method, make), expected in zip(METHODS.items(), figures.split(), strict=True):
            radius = {} if make is EINCKM else {"eps": bare_knee(points[:chunk_size])}
            labels = make(chunk_size=chunk_size, **radius).fit_predict(points)
            found = (
                *(scores.clusters(labels), scores.unclustered(labels)),
                *(scores.purity(classes, labels), scores.entropy(classes, labels)),
                *(scores.sse(points, labels), scores.ari(classes, labels)),
            )
            verdicts.append((np.abs(np.array(expected.split("/"), float) - found) <= TOLERANCES).all())
            shown = "{}/{}/{:.3f}/{:.3f}/{:.1f}/{:.2f}".format(*found)
            table.row(name, method, shown, expected, "ok" if verdicts[-1] else "DIFFERS")
    return all(verdicts)
