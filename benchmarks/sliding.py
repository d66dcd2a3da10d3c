"""Sliding windows over a stream. A step inserts the next rows, expires as many, and fetches the new labels."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.label_check import find_label_error
from benchmarks.workloads import Points, Workload


class Stream(NamedTuple):
    points: Points
    window: int
    eps: float
    min_samples: int

    def live_rows(self, end: int) -> Workload:
        """What the window holds once `end` rows have arrived."""
        return Workload(self.points[end - self.window : end], self.eps, self.min_samples)


class SlidingWindow:
    """Subclasses start with a full window. `end` counts the rows that have arrived."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.end = stream, stream.window

    def rows_left(self) -> int:
        return len(self.stream.points) - self.end

    def timed_step(self, rows: int) -> float:
        oldest = self.end - self.stream.window
        arriving, leaving = self.stream.points[self.end : self.end + rows], self.stream.points[oldest : oldest + rows]
        self.end += len(arriving)
        start = perf_counter()
        self.step(arriving, leaving)
        return perf_counter() - start

    def step(self, arriving: Points, leaving: Points) -> object:
        raise NotImplementedError

    def label_error(self) -> str | None:
        """Peers are raced for speed only, so by default nothing is checked."""
        return None


class EbbscanWindow(SlidingWindow):
    def __init__(self, stream: Stream) -> None:
        from ebbscan import IncrementalDBSCAN

        super().__init__(stream)
        self.model = IncrementalDBSCAN(stream.eps, min_samples=stream.min_samples, window=stream.window)
        self.model.insert(stream.points[: stream.window])

    def step(self, arriving: Points, leaving: Points) -> object:
        update = self.model.insert(arriving)
        return update.labels, update.events

    def label_error(self) -> str | None:
        labels, core = np.asarray(self.model.labels_of()), np.asarray(self.model.core_of(), dtype=bool)
        return find_label_error(self.stream.live_rows(self.end), labels, core, border="nearest")


class IncdbscanWindow(SlidingWindow):
    def __init__(self, stream: Stream) -> None:
        from incdbscan import IncrementalDBSCAN

        super().__init__(stream)
        self.model = IncrementalDBSCAN(eps=stream.eps, min_pts=stream.min_samples)
        self.model.insert(stream.points[: stream.window])

    def step(self, arriving: Points, leaving: Points) -> object:
        return self.model.insert(arriving).delete(leaving).get_cluster_labels(arriving)
