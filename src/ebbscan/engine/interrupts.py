"""Holds Ctrl-C back for a moment in which something is half changed."""

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in enums that cost more than a one-row update
from typing import Any


class uninterrupted:
    """A SIGINT that arrives inside the block is handled at its end."""

    __slots__ = ("handler", "held")

    def __enter__(self) -> None:
        self.held: tuple[int, Any] | None = None
        self.handler = _signal.getsignal(_signal.SIGINT)
        try:
            if callable(self.handler):
                _signal.signal(_signal.SIGINT, self._hold)
        except ValueError:  # not the main thread, which alone is ever interrupted
            self.handler = None

    def _hold(self, number: int, frame: Any) -> None:
        self.held = number, frame

    def __exit__(self, *_: object) -> None:
        if callable(self.handler):
            _signal.signal(_signal.SIGINT, self.handler)
            if self.held:
                self.handler(*self.held)
