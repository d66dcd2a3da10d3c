"""Split k-means: cut the table into k groups, then refine them by Lloyd's rounds."""

from ..arrays import Floats, Ints, frozen
from ..crew import Crew
from ..metrics import check_count
from ..space import check_finite
from ..tree import Tree, build_tree
from .cuts import cut_means, leaf_pieces
from .lloyd import Owners, refine


def split_kmeans(points: Floats, k: int, threads: int | None = None) -> tuple[Floats, Ints]:
    """At most `k` centres, and each row's. Every centre is the mean of its rows, of which it has at least one.

    The group of largest SSE is cut at the mean of its column of largest variance, until there are `k` groups or
    none has any spread. At most 20 Lloyd rounds follow, in which a tie goes to the lowest centre.
    """
    check_count("k", k)
    points = frozen(points)
    check_finite(points)
    if not len(points):
        raise ValueError("The table has no rows, so there is nothing to split.")
    with Crew(points.size, threads) as crew:
        tree = build_tree(points, crew)
        centres, owners = split_tree(tree, len(points), int(k), crew)
        return centres, owners.by_row(tree, len(points), crew)


def split_tree(tree: Tree, rows: int, k: int, crew: Crew) -> tuple[Floats, Owners]:
    """`split_kmeans` on rows that are already indexed."""
    k = min(k, rows)
    pieces = leaf_pieces(tree, min(rows, k * len(tree.blocks)), crew)
    whole_leaves = pieces.moments[: len(tree.blocks)].copy()
    return refine(tree, whole_leaves, cut_means(tree, pieces, k), crew)
