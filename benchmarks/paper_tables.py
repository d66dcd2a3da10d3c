"""The papers' data sets, prepared as they were there. The tables are from the UCI repository."""

import csv
import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Labelled(NamedTuple):
    numbers: np.ndarray
    nominal: list[np.ndarray]  # the other feature columns, as text
    classes: np.ndarray


def read(path: Path) -> Labelled:
    """A CSV file with a header, whose last column is the class."""
    with path.open(newline="", encoding="utf-8") as file:
        *features, classes = np.array(list(csv.reader(file))[1:]).T
    numbers, nominal = [], []
    for column in features:
        try:
            numbers.append(column.astype(float))
        except ValueError:
            nominal.append(column)
    return Labelled(np.column_stack(numbers), nominal, classes)


def scaled(numbers: np.ndarray) -> np.ndarray:
    """Each column mapped to [0, 1], a constant one to 0."""
    spread = np.ptp(numbers, axis=0)
    return (numbers - numbers.min(axis=0)) / np.where(spread > 0, spread, 1)


def as_in_weka(table: Labelled) -> np.ndarray:
    """Scaled numbers, then every nominal column and the class, one-hot so that a mismatch is a distance of 1."""
    parts = [scaled(table.numbers)]
    for column in [*table.nominal, table.classes]:
        commonest = Counter(column[column != "?"]).most_common(1)[0][0]
        values, codes = np.unique(np.where(column == "?", commonest, column), return_inverse=True)
        parts.append(np.eye(len(values))[codes] / math.sqrt(2))
    return np.hstack(parts)
