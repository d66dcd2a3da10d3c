"""Lets a caller watch long work without the engine knowing about terminals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(phase, fraction done)` on this thread a few times a second during long phases."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(phase: str, fraction: float) -> None:
    if watcher := _watcher.get():
        watcher(phase, fraction)
