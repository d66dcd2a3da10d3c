"""The output of the commands that only read a state."""

from dataclasses import replace

import numpy as np

from ebbscan.cli.options import Output
from ebbscan.report.terminal import describe_counts
from ebbscan.table import Table
from ebbscan.table.writing import write_table


def sizes_of(labels: np.ndarray) -> list[dict[str, int]]:
    """Each cluster and its size, largest first."""
    ids, sizes = np.unique(labels[labels >= 0], return_counts=True)
    return [{"cluster": int(ids[at]), "size": int(sizes[at])} for at in np.argsort(-sizes, kind="stable")]


def answer(table: Table, labels: np.ndarray, out: Output, *, used: list[str], gaps: int = 0) -> None:
    """Write the rows, to standard output unless a file or --json is asked for, and sum them up."""
    out = replace(out, output=out.output or (None if out.json else "-"))
    if out.output == "-" and not len(table):
        print(",".join([*table.columns, out.label_column]))
    elif out.output is not None:
        write_table(table, out.output, {out.label_column: labels})
    profiles, noise = sizes_of(labels), int(np.count_nonzero(labels < 0))
    counts = {"rows": len(labels), "clusters": len(profiles), "noise": noise, "rows_with_gaps": gaps}
    out.tell(
        counts | {"columns": table.columns, "used": used, "output": out.output, "profiles": profiles}, describe_counts
    )
