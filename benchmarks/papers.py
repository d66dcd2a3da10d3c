"""Print the papers' tables beside ours, and check ours against plain NumPy versions of the methods' steps."""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.paper_tables import Labelled, as_in_weka, read, scaled
from benchmarks.table import Table
from ebbscan import AMFIDBSCAN, DBSCAN, DMDBSCAN, IDBSCAN, VMDBSCAN, Canopy, scores
from ebbscan.engine.neighbours import kth_distances
from ebbscan.engine.radius import knee_eps

# Printed by Chefrour and Souici-Meslati: clusters / F / error % for DBSCAN, IDBSCAN, DMDBSCAN and AMF-IDBSCAN.
PRINTED = {
    "iris": ("3/.264/35.33", "3/.354/28.54", "3/.293/38.46", "4/.798/25.63"),
    "wine": ("3/.175/26.18", "4/.274/23.45", "3/.125/23.15", "4/.354/18.25"),
    "glass": ("6/.423/68.22", "8/.323/49.52", "6/.623/58.39", "6/.695/35.96"),
    "ionosphere": ("2/.854/31.62", "3/.639/29.15", "6/.754/30.04", "5/.821/27.64"),
    "adult": ("1216/.475/32", "1265/.475/27.96", "1301/.474/34.66", "1285/.495/29.46"),
}
# Printed, then the reference: DBSCAN's clusters/unclustered; T2; canopies (min_size 1/2); T2/canopies with no class.
WEKA_FIGURES = {
    "iris": (("3/0", "0.874", "3", "-"), ("3/0", "0.8740", "3/3", "0.7168/3")),
    "wine": (("3/1", "1.249", "4", "-"), ("3/1", "1.2487", "6/4", "1.1443/6")),
    "glass": (("6/4", "0.989", "8", "-"), ("6/4", "0.9893", "14/8", "0.8536/8")),
    "ionosphere": (("2/111", "2.160", "11", "-"), ("2/111", "2.1602", "56/13", "2.1015/55")),
    "adult": (("1216/15813", "1.616"), ("873/11892", "1.6159")),
}
# The reference's clusters/unclustered/error/pairwise F for DBSCAN, AMF-IDBSCAN and IDBSCAN with four partitions.
UCI_FIGURES = {
    ("iris", 0.9): ("1/0/66.67/.495", "1/0/66.67/.495", "1/0/66.67/.495"),
    ("iris", 0.13): ("4/33/30.00/.693", "4/21/26.00/.761", "4/35/30.00/.686"),
    ("wine", 0.9): ("1/0/60.11/.505", "1/0/60.11/.505", "1/0/60.11/.505"),
    ("wine", 0.5): ("2/29/42.70/.615", "2/22/42.13/.629", "2/29/42.70/.615"),
    ("glass", 0.9): ("1/3/64.95/.415", "1/2/64.95/.412", "1/3/64.95/.415"),
    ("ionosphere", 0.9): ("1/104/36.47/.789", "1/101/36.47/.782", "1/104/36.47/.789"),
}
UCI_LEVELS = {
    "iris": ("0.1813", "2/5/34.00/.730"),
    "wine": ("0.5725", "1/13/66.29/.479"),
    "glass": ("0.1888/0.5421", "3/10/59.35/.499"),
    "ionosphere": ("0.6752/1.2108", "1/109/39.32/.739"),
}
# Printed by Elbatta, Bolbol and Ashour: eps, learning rate, and the errors of DBSCAN and VMDBSCAN.
# Then the reference: DBSCAN, VMDBSCAN at that rate, VMDBSCAN at the automatic rate, and that rate.
VIBRATION_FIGURES = {
    "iris": (0.35, 0.00005, "45.33", "20.00", "6/58/54.67/.475", "6/58/54.67/.475", "6/5/30.00/.735", "0.1635"),
    "haberman": (4.3, 0.0005, "33.33", "27.78", "2/44/32.35/.714", "2/44/32.35/.714", "2/13/28.43/.740", "0.0961"),
    "glass": (0.85, 0.0005, "66.82", "62.15", "3/44/56.54/.521", "3/43/56.54/.521", "3/36/55.61/.535", "0.1015"),
}
# The reference's mean ARI for each of METHODS. It has none for eps="auto".
SHAPES_ARI = {"0.8 x best": (0.615, 0.630, 0.587, 0.688), "best": (0.791, 0.801, 0.777, 0.817)}
SHAPES_ARI |= {"knee": (0.591, 0.599, 0.616, 0.604), "auto": (None, None, None, None)}
LEVELS_ARI, SHAPES_FILES = 0.605, 40
METHODS = {"DBSCAN": DBSCAN, "AMF-IDBSCAN": AMFIDBSCAN, "IDBSCAN": IDBSCAN, "VMDBSCAN": VMDBSCAN}
ROWS_ALLOWED, ARI_ALLOWED = 2, 0.03


class Line(NamedTuple):
    case: str
    printed: str
    reference: str
    ours: str
    agrees: bool | None  # None if there is no reference


def exactly(case: str, printed: str, reference: str, ours: str) -> Line:
    return Line(case, printed, reference, ours, ours == reference)


def scored(case: str, printed: str, reference: str, table: Labelled, labels: np.ndarray, rows_allowed: int) -> Line:
    """Clusters, unclustered rows, error and F, which may differ by as much as a few rows can move them."""
    found = scores.score_all(table.classes, labels)
    ours = [found[name] for name in ("clusters", "unclustered", "error", "pairwise_f")]
    share = rows_allowed / len(labels)
    allowed = np.array([0, rows_allowed, 100 * share + 0.00501, 2 * share + 0.000501])
    agrees = bool((np.abs(ours - np.array(reference.split("/"), float)) <= allowed).all())
    return Line(case, printed, reference, "{}/{}/{:.2f}/{:.3f}".format(*ours).replace("/0.", "/."), agrees)


def labels_by(method: type, points: np.ndarray, eps: float | str, min_samples: int, **options: object) -> np.ndarray:
    options |= {"border": "nearest"} if method is DBSCAN else {}
    return method(eps, min_samples=min_samples, **options).fit_predict(points)


def weka_setting(data: Path) -> Iterator[Line]:
    """The AMF-IDBSCAN paper's setting: scaled, eps 0.9, min_samples 6, the class among the features"""
    for name, (printed, reference) in WEKA_FIGURES.items():
        table = read(data / "uci" / f"{name}.csv")
        points, plain = as_in_weka(table), Canopy().fit(scaled(table.numbers))
        labels, t2 = labels_by(DBSCAN, points, 0.9, 6), math.sqrt(plain.t2_**2 + 0.25 * (len(table.nominal) + 1))
        ours = {
            "DBSCAN clusters/unclustered": f"{scores.clusters(labels)}/{scores.unclustered(labels)}",
            "T2": f"{t2:.4f}",
            "canopies, min_size 1/2": "/".join(str(Canopy(t2, min_size=n).fit(points).n_canopies_) for n in (1, 2)),
            "no class: T2/canopies": f"{plain.t2_:.4f}/{plain.n_canopies_}",
        }
        for case, *figures in zip(ours, printed, reference, ours.values(), strict=False):
            yield exactly(f"{name}, {case}", *figures)


def printed_scores(data: Path) -> Iterator[Line]:
    """That paper's clusters/F/error beside ours in the same setting. These do not reproduce, and are not checked"""
    for name, printed in PRINTED.items():
        table = read(data / "uci" / f"{name}.csv")
        points = as_in_weka(table)
        models = DBSCAN(0.9, min_samples=6, border="nearest"), IDBSCAN(0.9), DMDBSCAN(), AMFIDBSCAN(0.9)
        for model, figures in zip(models, printed, strict=True):
            found = scores.score_all(table.classes, model.fit_predict(points))
            ours = "{clusters}/{pairwise_f:.3f}/{error:.2f}".format(**found)
            yield Line(f"{name}, {type(model).__name__}", figures, "-", ours, None)


def without_class(data: Path) -> Iterator[Line]:
    """The class left out, scaled, min_samples 6: clusters/unclustered/error/F"""
    for (name, eps), references in UCI_FIGURES.items():
        table = read(data / "uci" / f"{name}.csv")
        for (title, method), reference in zip(METHODS.items(), references, strict=False):
            options = {"n_partitions": 4} if method is IDBSCAN else {}
            labels = labels_by(method, scaled(table.numbers), eps, 6, **options)
            yield scored(f"{name}, eps {eps}, {title}", "-", reference, table, labels, _rows_allowed(method))
    for name, (levels, reference) in UCI_LEVELS.items():
        table = read(data / "uci" / f"{name}.csv")
        model = DMDBSCAN().fit(scaled(table.numbers))
        yield exactly(f"{name}, DMDBSCAN's levels", "-", levels, "/".join(f"{eps:.4f}" for eps in model.eps_levels_))
        yield scored(f"{name}, DMDBSCAN", "-", reference, table, model.labels_, ROWS_ALLOWED)


def _rows_allowed(method: type) -> int:
    return 0 if method is DBSCAN else ROWS_ALLOWED


def vibration_setting(data: Path) -> Iterator[Line]:
    """The VMDBSCAN paper's setting: raw columns, min_samples 5. It prints only the error"""
    for name, (eps, rate, dbscan_error, error, dbscan, at_rate, automatic, automatic_rate) in VIBRATION_FIGURES.items():
        table = read(data / "uci" / f"{name}.csv")
        model, slow = VMDBSCAN(eps).fit(table.numbers), VMDBSCAN(eps, learning_rate=rate).fit(table.numbers)
        yield scored(f"{name}, DBSCAN", dbscan_error, dbscan, table, labels_by(DBSCAN, table.numbers, eps, 5), 0)
        yield scored(f"{name}, VMDBSCAN, printed rate", error, at_rate, table, slow.labels_, ROWS_ALLOWED)
        yield scored(f"{name}, VMDBSCAN, automatic rate", "-", automatic, table, model.labels_, ROWS_ALLOWED)
        yield exactly(f"{name}, the automatic rate", "-", automatic_rate, f"{model.learning_rate_:.4f}")


def shapes(data: Path) -> Iterator[Line]:
    """Mean ARI on the shapes with two or three columns: raw columns, min_samples 5"""
    tables = [table for table in map(read, sorted(data.glob("shapes/*.csv"))) if table.numbers.shape[1] in (2, 3)]
    yield exactly("files", "-", str(SHAPES_FILES), str(len(tables)))
    if not tables:
        return
    best = np.array([_best_eps(table) for table in tables])
    knees, automatic = [knee_eps(table.numbers, 5) for table in tables], ["auto"] * len(tables)
    for (rule, references), radii in zip(SHAPES_ARI.items(), (0.8 * best, best, knees, automatic), strict=True):
        for (title, method), reference in zip(METHODS.items(), references, strict=True):
            found = [labels_by(method, table.numbers, eps, 5) for table, eps in zip(tables, radii, strict=True)]
            yield _mean_ari(f"eps {rule}, {title}", reference, tables, found)
    found = [DMDBSCAN().fit_predict(table.numbers) for table in tables]
    yield _mean_ari("automatic levels, DMDBSCAN", LEVELS_ARI, tables, found)
    for arrivals in "exact", "paper":
        yield _streamed(arrivals, tables, best)


def _best_eps(table: Labelled) -> float:
    radii = np.median(kth_distances(table.numbers, 5)) * 2 ** (np.arange(-4, 13) / 4)
    return max(radii, key=lambda eps: scores.ari(table.classes, labels_by(DBSCAN, table.numbers, eps, 5)))


def _streamed(arrivals: str, tables: list[Labelled], radii: np.ndarray) -> Line:
    """Half of the shuffled rows come at once, and the rest in batches of 50."""
    found = []
    for table, eps in zip(tables, radii, strict=True):
        order = np.random.default_rng(0).permutation(len(table.classes))
        model = AMFIDBSCAN(eps, 5, arrivals=arrivals)
        for rows in np.split(order, range(len(order) // 2, len(order), 50)):
            model.partial_fit(table.numbers[rows])
        found.append(model.labels_[np.argsort(order)])
    return _mean_ari(f"eps best, AMF-IDBSCAN, {arrivals} arrivals", None, tables, found)


def _mean_ari(case: str, reference: float | None, tables: list[Labelled], found: list[np.ndarray]) -> Line:
    mean = np.mean([scores.ari(table.classes, labels) for table, labels in zip(tables, found, strict=True)])
    if reference is None:
        return Line(case, "-", "-", f"{mean:.3f}", None)
    return Line(case, "-", f"{reference:.3f}", f"{mean:.3f}", bool(abs(mean - reference) <= ARI_ALLOWED))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds uci/*.csv and shapes/*.csv")
    data = parser.parse_args().data
    for path in (data / "uci" / f"{name}.csv" for name in {**WEKA_FIGURES, **VIBRATION_FIGURES}):
        if not path.is_file():
            parser.error(f"{path} does not exist.")
    failures = 0
    for lines in weka_setting, printed_scores, without_class, vibration_setting, shapes:
        print(f"\n{lines.__doc__}")
        table = Table(case=40, paper=16, reference=17, ours=17, check=0)
        for *cells, agrees in lines(data):
            table.row(*cells, {None: "", True: "ok", False: "DIFFERS"}[agrees])
            failures += agrees is False
    print("\nThe paper's adult has UCI's 16,281 test rows too; adult.csv holds the 32,561 training rows.")
    print(f"{failures} figures differ from the reference." if failures else "Every figure agrees with the reference.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
