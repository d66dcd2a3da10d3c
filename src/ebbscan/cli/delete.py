"""`ebbscan delete`: remove rows from a state."""

from pathlib import Path
from typing import Any

from ebbscan.cli.files import check_distinct_files, check_writable
from ebbscan.cli.options import Flag, Output, OutputFile


def delete(*ids: str, state: str, events: OutputFile = None, json: Flag = False) -> None:
    """Remove rows from a state: all of them, or none if one is not live.

    Parameters
    ----------
    ids
        The rows' ids, as labels shows them.
    state
        The file that stream or cluster --state wrote.
    events
        Write the splits and deaths of clusters to this JSON Lines file; - is standard output.
    json
        Print the summary as one JSON object.
    """
    if not ids:
        raise ValueError("Name the rows to remove by their ids, which ebbscan labels lists.")
    check_writable("--events", events)
    check_distinct_files({"--state": state, "--events": events, "--json": "-" if json else None})
    Path(state).stat()  # a mistyped name should leave no lock file

    from ebbscan.cli.streaming.answers import sizes_of
    from ebbscan.cli.streaming.learners import with_row_ids
    from ebbscan.cli.streaming.sinks import EventSink, save_and_flush
    from ebbscan.cli.streaming.state import State, sole_writer
    from ebbscan.table.names import list_names

    with sole_writer(state):
        saved = State.open(state)
        model = with_row_ids(saved.model, "delete")
        sink = None if events is None else EventSink(events, saved)
        live, wanted = {str(id_): id_ for id_ in model.ids_.tolist()}, list(dict.fromkeys(ids))
        if unknown := [id_ for id_ in wanted if id_ not in live]:
            raise ValueError(f"No live row has the id {list_names(unknown, 5)}, so nothing was removed; see labels.")
        found, saved.is_whole_table = model.delete([live[id_] for id_ in wanted]).events, False
        if sink:
            sink.add(found, saved.rows, saved.clock)
            save_and_flush(saved, [sink])
        saved.save()
    labels = model.labels_
    counts = {
        "deleted": len(wanted),
        "rows": len(labels),
        "clusters": len(sizes_of(labels)),
        "noise": int((labels < 0).sum()),
    }
    Output(json=json).tell(counts | {"events": [event._asdict() for event in found]}, _format, data=[events])


def _format(summary: dict[str, Any]) -> str:
    from ebbscan.table.names import count_of

    left = f"{count_of(summary['rows'], 'live row')}, {count_of(summary['clusters'], 'cluster')}"
    lines = [f"Removed {count_of(summary['deleted'], 'row')}: {left}"]
    for event in summary["events"]:
        others = f" ({', '.join(map(str, event['others']))})" if event["others"] else ""
        lines.append(f"Cluster {event['cluster']} {event['kind']}{others}")
    return "\n".join(lines)
