"""`ebbscan outliers`: the strangest rows, and why."""

from typing import Any

from ebbscan.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, DEFAULT_SPACE, InputFile, Output, Reading, Space
from ebbscan.cli.progress import showing_progress


def outliers(
    file: InputFile,
    /,
    *,
    top: int = 10,
    date_format: str | None = None,
    space: Space = DEFAULT_SPACE,
    out: Output = DEFAULT_OUTPUT,
    reading: Reading = DEFAULT_READING,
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
    from ebbscan.cli.ranking import Ranking, score_names
    from ebbscan.table.writing import check_new_columns, write_table

    with showing_progress():
        table = reading.read(file)
        names = score_names(
            table.columns, None if out.label_column == DEFAULT_OUTPUT.label_column else out.label_column
        )
        if out.output is not None:
            check_new_columns(table, names)
        features = find_features(table, space, has_radius=False, date_format=date_format)
        ranking = Ranking(features)
        summary: dict[str, Any] = features.describe() | {"output": out.output, "outliers": ranking.top(top)}
    if out.output is not None and names[1] != "reason":
        summary["notes"].append(f"The added columns are {names[0]} and {names[1]}.")
    if out.output is not None:
        write_table(table, out.output, dict(zip(names, ranking.columns(), strict=True)))
    out.tell(summary, _format)


def _format(summary: dict[str, Any]) -> str:
    from ebbscan.report.terminal import as_text, encoding_lines, output_lines
    from ebbscan.table.names import count_of

    lines = [f"{count_of(summary['rows'], 'row')}, ranked on {count_of(len(summary['used']), 'column')}", ""]
    lines += [*encoding_lines(summary["encoding"]), ""] if "encoding" in summary else []
    width = len(f"{summary['rows']:,}") + 2
    lines.append(f"{'row':>{width}}  score  reason")
    for entry in summary["outliers"]:
        copies = f" (and {count_of(entry['copies'] - 1, 'equal row')})" if entry["copies"] > 1 else ""
        lines.append(f"{entry['index'] + 1:>{width},}  {entry['outlier_score']:5.2f}  {entry['reason']}{copies}")
    closing = output_lines(summary["output"], "To save every row's score and reason, add -o FILE.")
    return as_text(lines, summary["notes"] + closing)
