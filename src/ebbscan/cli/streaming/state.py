"""A state file as the command line uses it: a model, how tables become its rows, and how far each file has got."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ebbscan.checkpoint import load_with_extras, save_with_extras
from ebbscan.checkpoint.archive import damaged, remove_drafts
from ebbscan.cli.files import check_writable
from ebbscan.cli.streaming.recipe import Recipe
from ebbscan.cli.streaming.saved import check_saved
from ebbscan.cli.streaming.scoring import Memory, Sample

Record = dict[str, Any]


@dataclass
class State:
    """Every field but the first two is saved under its name, so the names are part of the file format."""

    path: Path
    model: Any
    recipe: Recipe | None = None  # None until the first rows come, as in a model saved from Python
    rows: int = 0  # taken so far, from all inputs; also the next default id
    newest: float | None = None  # the latest time seen
    batch: int | None = None
    inputs: list[Record] = field(default_factory=list)
    outputs: list[Record] = field(default_factory=list)
    scoring: Memory | None = None  # for --outliers
    is_whole_table: bool = False  # made by `cluster`, and not changed since
    gaps: Any = ()  # the positions of the rows that were left out, for a model that knows rows by position alone

    @classmethod
    def open(cls, path: str) -> "State":
        model, extras = load_with_extras(path)
        if (saved := extras.get("command")) is None:
            return cls(Path(path), model)
        try:
            check_saved(saved)
            kept = saved["scoring"]
            scoring = kept and Memory(Sample(kept["points"], kept["cells"]), kept["size"])
            return cls(Path(path), model, **saved | {"recipe": Recipe(**saved["recipe"]), "scoring": scoring})
        except (TypeError, LookupError, ValueError) as error:
            raise damaged(Path(path), error) from error

    @property
    def clock(self) -> str | float | None:
        """The latest time seen, as a user would write it."""
        return self.recipe.show_time(self.newest) if self.recipe else None

    def save(self) -> None:
        saved = {name: value for name, value in vars(self).items() if name not in ("path", "model")}
        saved["scoring"] = self.scoring and vars(self.scoring.sample) | {"size": self.scoring.size}
        extras = {"command": saved | {"recipe": vars(self.recipe)}} if self.recipe else {}
        save_with_extras(self.model, extras, self.path)

    def record_of(self, path: str, records: list[Record]) -> Record:
        """What is known of a file, added if it is new. It is found again if it stays put or moves with the state."""
        absolute = Path(path).resolve()
        try:
            relative = os.path.relpath(absolute, self.path.resolve().parent)
        except ValueError:  # another drive
            relative = str(absolute)
        names = {"path": str(absolute), "relative": relative}
        for key, name in names.items():
            for record in records:
                if record[key] == name:
                    record.update(names)
                    return record
        records.append(names)
        return names


@contextmanager
def sole_writer(path: str) -> Iterator[None]:
    """Hold the state's lock, which the system frees however the process ends."""
    from filelock import FileLock, Timeout

    check_writable("--state", path)
    target = Path(path).resolve()
    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise ValueError(f"Another ebbscan is writing to the state {path!r}; wait for it or stop it.") from error
    try:
        remove_drafts(target)
        yield
    finally:
        lock.release()
