import gzip
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from ebbscan.table import chunks, line_parser, read_table, write_table
from ebbscan.table.blocks import read_blocks, with_rows

ROWS = "".join(f"{n},é{n},{n}.5\n" for n in range(60))
PLAIN = "a,b,c\n" + ROWS
TEXTS = {
    "plain": PLAIN,
    "no last line end": PLAIN[:-1],
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "report": f"Survey\n\na,b,c\n(m),(s),(kg)\n{ROWS}\n# a remark\n{ROWS}Total,,9\n",
    "quotes": PLAIN + '1,"two\nlines, ""so""",3\n' * 9 + ROWS,
    "stray quote": PLAIN + '1,5" disk,3\n' + ROWS,
    "aligned": PLAIN.replace(",", "   "),
    "no header": ROWS.replace("é", ""),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 37)
    monkeypatch.setattr(line_parser, "HEAD_CHARACTERS", 400)


def rows_of(path, **options):
    return pl.concat([block.table.frame for block in read_blocks(str(path), **options) if len(block.table)])


@pytest.mark.parametrize("name", TEXTS)
def test_blocks_add_up_to_the_whole_table(tmp_path, name):
    (path := tmp_path / "table").write_bytes(TEXTS[name].encode())
    assert rows_of(path).equals(read_table(path).frame)


def test_blocks_refuse_the_options_that_a_whole_read_does(tmp_path):
    (path := tmp_path / "table").write_text(PLAIN)
    for option, value in {"encoding": "hex", "decimal": ";", "header_row": -1, "sheet": "1"}.items():
        with pytest.raises(ValueError, match="--" + option.replace("_", "-")):
            rows_of(path, **{option: value})


def test_some_rows_of_a_table_are_written_under_its_own_names(tmp_path):
    (path := tmp_path / "table").write_text("^a$,b\n1,2\n3,4\n")
    table = read_table(path)
    write_table(with_rows(table, table.frame.head(1)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "^a$,b\n1,2\n"


def test_gzip_members_and_other_encodings(tmp_path):
    data = PLAIN.encode("utf-16")
    (path := tmp_path / "table").write_bytes(gzip.compress(data[:501]) + gzip.compress(data[501:]))
    assert rows_of(path, encoding="utf-16").equals(read_table(path, "utf-16").frame)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        rows_of(path, encoding="utf-16")


@pytest.mark.parametrize("text", [PLAIN + "1,2\n" + ROWS, '{"a": 1}\n' * 61 + '{"a": \n{"a": 2}\n'])
def test_a_bad_line_is_named_by_its_place_in_the_file(tmp_path, text):
    (path := tmp_path / "table").write_text(text)
    with pytest.raises(ValueError, match="Line 62 "):
        rows_of(path)


@pytest.mark.parametrize("text", [TEXTS["quotes"], TEXTS["aligned"], '{"a": 1, "b": "é", "v": [1.5, 2]}\n' * 20])
def test_mutated_bytes_are_read_or_refused(tmp_path, monkeypatch, text):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 500)
    random, slips = np.random.default_rng(0), [b'"', b"\n", b"\r", b",", b"\0", b"{", b"[", b"", b"NaN", b"\xff"]
    for _ in range(40):
        data, at = bytearray(text.encode()), random.integers(len(text))
        data[at : at + random.integers(4)] = slips[random.integers(len(slips))]
        (path := tmp_path / "table").write_bytes(data)
        with suppress(ValueError):
            assert sum(len(block.table) for block in read_blocks(str(path))) <= len(data.splitlines())
