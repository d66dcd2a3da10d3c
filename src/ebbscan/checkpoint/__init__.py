"""Saving and loading estimators: one versioned file, no pickle, written whole or not at all."""

import os
from pathlib import Path
from typing import Any

from .archive import FORMAT as FORMAT
from .archive import damaged, read_archive, write_archive
from .values import Decoder, Encoder


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write any ebbscan estimator, fitted or not, to `path`. If this fails, the file there stays as it was.

    Examples
    --------
    >>> import tempfile
    >>> from ebbscan import IncrementalDBSCAN
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(IncrementalDBSCAN(eps=1.0, min_samples=2).fit([[0.0], [1.0]]), f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").insert([[2.0], [9.0]]).labels.tolist()
    [0, -1]
    """
    save_with_extras(model, {}, path)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` or the command line wrote. It carries on exactly as the saved one would.

    A file that is cut off, damaged, foreign or of a newer format is a ValueError. No file is ever changed.
    """
    return load_with_extras(path)[0]


def save_with_extras(model: Any, extras: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """`save`, with other values in the same file, so that they and the model never fall out of step."""
    encoder = Encoder()
    manifest = {"model": encoder.estimator(model), "extras": encoder.encode(extras, "extras")}
    write_archive(Path(path), manifest, encoder.arrays)


def load_with_extras(path: str | os.PathLike[str]) -> tuple[Any, dict[str, Any]]:
    manifest, arrays = read_archive(Path(path))
    decoder = Decoder(arrays)
    try:
        return decoder.estimator(manifest["model"]), dict(decoder.decode(manifest["extras"]))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise damaged(Path(path), error) from error
