"""Damaged files either give finite points or a ValueError, and never another error."""

import contextlib
import random

import numpy as np
import pytest

from ebbscan.table import read_table, write_table
from ebbscan.table.encoder import TableEncoder
from ebbscan.table.points import extract_points

ROWS = [(f"{13 + row}/0{1 + row}/2024 0{row}:30", f"{row * 731.5:,}", ["north", "south"][row % 2]) for row in range(6)]
FILES = {
    "csv": "Sales\nday,amount,side\n" + "".join(f'{day},"{amount}",{side}\n' for day, amount, side in ROWS),
    "semicolons": "x;y;at\n" + "".join(f"{row},5;-,{row};Apr {row + 1}, 2014 3:0{row} PM\n" for row in range(6)),
    "aligned": "# note\n x  y  at\n" + "".join(f' {row}.5  {row % 3}  "1{row}:00"\n' for row in range(6)),
    "arff": "@relation t\n@attribute 'x y' real\n@attribute c {a,b}\n@attribute d date 'yyyy-MM-dd'\n@data\n"
    "1.5,a,2024-01-02\n?,b,2024-01-03\n{0 2,1 b}\n",
    "jsonl": "".join(f'{{"x": {row}.5, "v": [1, {row}], "at": "2024-01-1{row}T01:00:00Z"}}\n' for row in range(4)),
}
PIECES = [
    *"\n\r\t ,;|\"'#%{}[]@?-+.:/\\^$*()09e\0é٣²",
    "",
    "1e999",
    "9" * 25,
    "NA",
    "null",
    "Total",
    "@data",
    "sept",
    "24:60",
]


def damage(text, rng):
    for _ in range(rng.randint(1, 4)):
        at, piece = rng.randrange(len(text) + 1), rng.choice(PIECES)
        if rng.random() < 0.25:
            text = text.replace(text[at : at + rng.randint(1, 3)] or "\n", piece)
        else:
            text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 2, 8]) :]
    return text


def use(path):
    with contextlib.suppress(ValueError):
        table = read_table(path)
        write_table(table, path.with_suffix(".parquet"))
        with contextlib.suppress(ValueError):
            assert np.isfinite(extract_points(table).values).all()
        points = TableEncoder().fit_transform(table)
        assert len(points) == len(table)
        assert np.isfinite(points).all()
        return True
    return False


@pytest.mark.parametrize("kind", FILES)
def test_damaged_files_are_read_or_refused(tmp_path, kind):
    rng, path, outcomes = random.Random(0), tmp_path / "in", set()
    for _ in range(25):
        path.write_bytes(damage(FILES[kind], rng).encode())
        outcomes.add(use(path))
    assert outcomes == {True, False}
