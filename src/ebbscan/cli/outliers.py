"""`ebbscan outliers`: the strangest rows, and why."""

import json
import sys
from typing import Any

from ebbscan.cli.options import InputFile, Output, Reading, Space
from ebbscan.cli.progress import showing_progress

_SPACE, _OUTPUT, _READING = Space(), Output(), Reading()


def outliers(
    file: InputFile,
    /,
    *,
    top: int = 10,
    date_format: str | None = None,
    space: Space = _SPACE,
    out: Output = _OUTPUT,
    reading: Reading = _READING,
) -> None:
    """Rank a table's rows by how strange they are. The output has every row, with outlier_score and reason.

    Parameters
    ----------
    file
        A table; - is standard input.
    top
        How many of the strangest rows to show.
    date_format
        How dates are spelt, as in '%d/%m/%Y'; needed where day and month are ambiguous.
    """
    if top < 0:
        raise ValueError(f"--top is a number of rows and cannot be {top}.")
    if space.metric is not None:
        raise ValueError("Outliers are ranked column by column, whatever the units, so drop --metric.")
    out.check(file)

    from ebbscan.cli.features import find_features
    from ebbscan.cli.ranking import Ranking
    from ebbscan.table.writing import check_new_columns, write_table

    with showing_progress():
        table = reading.read(file)
        names = _new_names(out.label_column, table.columns)
        if out.output is not None:
            check_new_columns(table, names)
        features = find_features(table, space, has_radius=False, date_format=date_format)
        ranking = Ranking(features)
        summary: dict[str, Any] = features.describe() | {"output": out.output, "outliers": ranking.top(top)}
    if out.output is not None and names[1] != "reason":
        summary["notes"].append(f"The added columns are {names[0]} and {names[1]}.")
    if out.output is not None:
        write_table(table, out.output, dict(zip(names, ranking.columns(), strict=True)))
    print(json.dumps(summary) if out.json else _format(summary), file=sys.stderr if out.output == "-" else None)


def _new_names(label_column: str, columns: list[str]) -> list[str]:
    """What to call the score and the reason. Many tables have a reason of their own, such as for a refund."""
    from ebbscan.table.names import fold

    if label_column != _OUTPUT.label_column:
        return [label_column, f"{label_column}_reason"]
    return ["outlier_score", "outlier_reason" if "reason" in map(fold, columns) else "reason"]


def _format(summary: dict[str, Any]) -> str:
    from ebbscan.report.terminal import encoding_lines, printable
    from ebbscan.table.names import count_of

    lines = [f"{count_of(summary['rows'], 'row')}, ranked on {count_of(len(summary['used']), 'column')}", ""]
    lines += [*encoding_lines(summary["encoding"]), ""] if "encoding" in summary else []
    width = len(f"{summary['rows']:,}") + 2
    lines.append(f"{'row':>{width}}  score  reason")
    for entry in summary["outliers"]:
        copies = f" (and {count_of(entry['copies'] - 1, 'equal row')})" if entry["copies"] > 1 else ""
        lines.append(f"{entry['index'] + 1:>{width},}  {entry['outlier_score']:5.2f}  {entry['reason']}{copies}")
    closing = {None: ["To save every row's score and reason, add -o FILE."], "-": []}
    lines += ["", *summary["notes"], *closing.get(summary["output"], [f"Wrote {summary['output']}"])]
    return "\n".join(map(printable, lines))
