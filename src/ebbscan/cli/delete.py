"""`ebbscan delete`: remove rows from a state."""

import json as json_module
import sys

from ebbscan.cli.stream import Flag, OutputFile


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
    from pathlib import Path

    from ebbscan.cli.streaming.learners import with_row_ids
    from ebbscan.cli.streaming.runner import clock_of
    from ebbscan.cli.streaming.sinks import EventSink, check_writable
    from ebbscan.cli.streaming.state import State, check_distinct_files, sole_writer
    from ebbscan.table.names import count_of, list_names

    if not ids:
        raise ValueError("Name the rows to remove by their ids, which ebbscan labels lists.")
    check_writable("--events", events)
    check_distinct_files({"--state": state, "--events": events, "--json": "-" if json else None})
    Path(state).stat()  # a mistyped name should leave no lock file
    with sole_writer(state):
        saved = State.open(state)
        model = with_row_ids(saved.model, "delete")
        sink = None if events is None else EventSink(events, saved)
        live, wanted = {str(id_): id_ for id_ in model.ids_.tolist()}, list(dict.fromkeys(ids))
        if unknown := [id_ for id_ in wanted if id_ not in live]:
            raise ValueError(f"No live row has the id {list_names(unknown, 5)}, so nothing was removed; see labels.")
        found, saved.is_whole_table = model.delete([live[id_] for id_ in wanted]).events, False
        if sink:
            sink.add(found, saved.rows, clock_of(saved))
            sink.stage()
            saved.save()
            sink.flush()
        saved.save()
    labels = model.labels_
    clusters, noise = len(set(labels.tolist()) - {-1}), int((labels < 0).sum())
    if json:
        counts = {"deleted": len(wanted), "rows": len(labels), "clusters": clusters, "noise": noise}
        print(json_module.dumps(counts | {"events": [event._asdict() for event in found]}))
        return
    lines = [
        f"Removed {count_of(len(wanted), 'row')}: {count_of(len(labels), 'live row')}, {count_of(clusters, 'cluster')}"
    ]
    for kind, cluster, others in found:
        lines.append(f"Cluster {cluster} {kind}" + (f" ({', '.join(map(str, others))})" if others else ""))
    print("\n".join(lines), file=sys.stderr if events == "-" else None)
