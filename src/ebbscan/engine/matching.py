"""The weight of the heaviest one-to-one pairing of a sparse table's rows with its columns, in linear memory."""

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array, hstack
from scipy.sparse.csgraph import breadth_first_order, maximum_bipartite_matching, min_weight_full_bipartite_matching

from .arrays import Flags

SOLVER_CELLS = 10**9  # SciPy's solver takes time in proportion to rows times columns, however sparse the table


def heaviest_matching(cells: coo_array, solver_cells: int = SOLVER_CELLS) -> int:
    """The largest sum of cells, which are positive whole numbers, with no two in one row or one column.

    A large table has its top layer of weight peeled off until the rest is small, which is exact: Kao, Lam, Sung
    and Ting (2001), "A decomposition theorem for maximum weight bipartite matchings".
    """
    rows, columns, weights, total = cells.row, cells.col, cells.data, 0
    while len(weights):
        rows, columns = ((np.cumsum(np.bincount(side) > 0) - 1)[side] for side in (rows, columns))
        shape = int(rows.max()) + 1, int(columns.max()) + 1
        if shape[0] * shape[1] <= solver_cells:
            return total + _solve(csr_array((weights, (rows, columns)), shape))
        top = weights == weights.max()
        layer = int(weights.max() - weights[~top].max(initial=0))
        covered_rows, covered_columns = _smallest_cover(csr_array((weights[top], (rows[top], columns[top])), shape))
        total += layer * int(covered_rows.sum() + covered_columns.sum())
        weights = weights - layer * covered_rows[rows] - layer * covered_columns[columns]
        rows, columns, weights = (values[weights > 0] for values in (rows, columns, weights))
    return total


def _solve(table: csr_array) -> int:
    table = table if table.shape[0] <= table.shape[1] else table.T.tocsr()
    table.data += 1  # the solver pairs every row, so each gets a spare column that is worth just this extra 1
    padded = hstack([table, eye_array(table.shape[0])], format="csr")
    return round(padded[min_weight_full_bipartite_matching(padded, maximize=True)].sum()) - table.shape[0]


def _smallest_cover(table: csr_array) -> tuple[Flags, Flags]:
    """The fewest rows and columns that hold every cell, by König's construction."""
    start, cells = table.shape[0], table.tocoo()
    partners = maximum_bipartite_matching(table, perm_type="row")
    free = np.setdiff1d(np.arange(start), partners)
    onward = partners[cells.col] >= 0
    steps = np.r_[cells.row[onward], np.full(len(free), start)], np.r_[partners[cells.col[onward]], free]
    paths = csr_array((np.ones(len(steps[0])), steps), (start + 1, start + 1))
    reached = np.zeros(start + 1, np.bool_)
    reached[breadth_first_order(paths, start, return_predecessors=False)] = True
    return ~reached[:start], np.bincount(cells.col[reached[cells.row]], minlength=table.shape[1]) > 0
