"""A stream's state as plain values and arrays, and back."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.arrays import Ints
from ..ids import Ids, as_ids
from ..lineage import Event
from .state import Clock, Round, Rows, Stream


def export(stream: Stream, labels: Ints, events: list[Event], outliers: Ids) -> dict[str, Any]:
    clock = stream.clock
    return {
        "summary": stream.summary._asdict(),
        "pool": {**stream.pool._asdict(), "ids": _plain_ids(stream.pool.ids)},
        "waiting": {**stream.waiting._asdict(), "ids": _plain_ids(stream.waiting.ids)},
        "clock": {**clock._asdict(), "newest": clock.newest if clock.newest > -math.inf else None},
        "last_round": stream.last_round,
        "arrivals": stream.arrivals,
        "next_id": stream.next_id,
        "history": [_plain_round(line) for line in stream.history],
        "last_call": {"labels": labels, "events": _plain_events(events), "outliers": _plain_ids(outliers)},
    }


def _plain_ids(ids: Ids) -> Any:
    return ids.tolist() if ids.dtype == object else ids


def _plain_events(events: Iterable[Event]) -> list[Any]:
    return [[event.kind, event.cluster, list(event.others)] for event in events]


def _plain_round(line: Round) -> list[Any]:
    time = str(line.time) if isinstance(line.time, np.datetime64) else line.time
    return list(line._replace(time=time, events=_plain_events(line.events)))  # type: ignore[arg-type]


def restore(state: dict[str, Any], blank: Stream) -> tuple[Stream, Ints, list[Event], Ids]:
    """What `export` was given. `blank` is a stream with no rows, whose arrays show the types and widths."""
    try:
        clock, last = Clock(**state["clock"]), state["last_call"]
        stream = Stream(
            _like(blank.summary, state["summary"]),
            _rows_like(blank.pool, state["pool"]),
            _rows_like(blank.pool, state["waiting"]),
            clock._replace(newest=-math.inf if clock.newest is None else float(clock.newest)),
            float(state["last_round"]),
            int(state["arrivals"]),
            int(state["next_id"]),
            tuple(map(_round, state["history"])),
        )
        stream.summary.check()
        if not ((stream.summary.ids >= 0) & (stream.summary.ids < stream.next_id)).all():
            raise ValueError("a cluster has an id that was never given out")
        return stream, np.array(last["labels"], np.int64), _events(last["events"]), as_ids(last["outliers"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The saved summary does not add up: {error}.") from error


def _like(blank: Any, fields: dict[str, Any]) -> Any:
    values = []
    for name, model in blank._asdict().items():
        value = np.array(fields[name], np.asarray(model).dtype, order="C")
        if value.ndim != np.ndim(model) or value.shape[1:] != np.shape(model)[1:] or not np.isfinite(value).all():
            raise ValueError(f"{name} has the wrong shape, or a value that is not finite")
        values.append(value if value.ndim else value.item())
    return type(blank)(*values)


def _rows_like(blank: Rows, fields: dict[str, Any]) -> Rows:
    rows = _like(blank, {**fields, "ids": []})._replace(ids=as_ids(fields["ids"]))
    check_lengths(*rows)
    return rows


def check_lengths(*arrays: Any) -> None:
    if len(set(map(len, arrays))) > 1:
        raise ValueError("arrays that belong together differ in length")


def _events(plain: list[Any]) -> list[Event]:
    return [Event(kind, int(cluster), tuple(others)) for kind, cluster, others in plain]


def _round(plain: list[Any]) -> Round:
    number, time, rows, clusters, outliers, final_outliers, events = plain
    time = np.datetime64(time, "us") if isinstance(time, str) else time
    return Round(int(number), time, rows, clusters, outliers, final_outliers, tuple(_events(events)))
