"""Measure this process's memory."""

import ctypes
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


def resident_bytes() -> int:
    """Memory in use, after handing back freed pages, in which later allocations could otherwise hide."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss


def peak_added_bytes(action: Callable[[], object]) -> int | None:
    """Run `action` and return how far memory rose, or None where the system cannot tell."""
    before = resident_bytes()
    try:
        # Resets the kernel's high-water mark, which unlike sampling misses no short peak.
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        action()
        return None
    action()
    return max(0, peak_bytes() - before)


def peak_bytes() -> int:
    """The most memory that this process has held. Linux only."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
