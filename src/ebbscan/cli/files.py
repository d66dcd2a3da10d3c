"""Refuses, before any work is done, files that cannot be written or that would overwrite each other."""

import os
from pathlib import Path


def check_writable(option: str, path: str | None) -> None:
    if path is None or path == "-":
        return
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path!r} is a folder or a device; give {option} a file name.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"The folder of {path!r} is missing or read-only; choose another for {option}.")


def check_report(path: str | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so give it a file name that ends in .html, not {path!r}.")
    check_writable("--report", path)


def check_distinct_files(files: dict[str, str | None]) -> None:
    """Refuse one file in two roles. Standard input and output are two files."""
    seen: dict[object, str] = {}
    for role, path in files.items():
        if path is None or (path == "-" and role == "FILE"):
            continue
        if path == "-" and role == "--state":
            raise ValueError("A state is read and written again and again, so it needs a file name, not -.")
        exists = path != "-" and Path(path).exists()
        identity = Path(path).stat()[1:3] if exists else Path(path).resolve()
        if seen.setdefault(identity, role) != role:
            raise ValueError(f"{seen[identity]} and {role} are both {path!r}; give each a file of its own.")


def name_of(file: str) -> str:
    """What a page's title calls the input."""
    return "standard input" if file == "-" else Path(file).name
