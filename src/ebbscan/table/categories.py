"""Words as categories, each spelled one way."""

import numpy as np
import polars as pl

from ebbscan.table.numbers import GAP_MARKS

# "None" is an answer among words, though a gap among numbers.
_RESPELLED = dict.fromkeys(GAP_MARKS - {"none", "nil"}) | {"true": "true", "false": "false"}
_SAMPLE_ROWS = 5000


def as_categories(cells: pl.Series) -> pl.Series:
    """Spell each value one way, whichever format it came in, with null for gaps.

    >>> as_categories(pl.Series(["North", " North", "north.", "N/A", "TRUE"])).to_list()
    ['North', 'North', 'North', None, 'true']
    """
    values = cells.cast(pl.String).str.strip_chars()
    if cells.dtype.is_float():
        values = values.str.strip_suffix(".0")
    words = _without_most_repeats(values.drop_nulls())
    marks = words.filter(words.str.to_lowercase().is_in(list(_RESPELLED))).unique()
    if len(marks):
        values = values.replace({mark: _RESPELLED[mark.lower()] for mark in marks})
    keys = spelling_key(words)
    if keys.equals(words) or count_distinct(keys) == count_distinct(words):
        return values
    return _in_commonest_spelling(values)


def spelling_key(words: pl.Series) -> pl.Series:
    """What 'North', 'north' and 'NORTH.' have in common. Codes of one or two letters keep their case."""
    is_ascii = words.str.len_bytes().equals(words.str.len_chars())
    plain = words if is_ascii else words.str.normalize("NFKC")
    return plain.str.to_lowercase().str.strip_suffix(".").zip_with(plain.str.len_chars().fill_null(0) > 2, plain)


def count_distinct(values: pl.Series) -> int:
    """Count by sorted 64-bit hashes. A hash table of a million values outgrows the cache, and slows down as it does."""
    hashes = np.sort(values.hash().to_numpy())
    return int(np.count_nonzero(hashes[1:] != hashes[:-1])) + bool(len(hashes))


def _without_most_repeats(words: pl.Series) -> pl.Series:
    """Dropping repeats saves work on a category, and is wasted on ids."""
    sample = words.gather_every(len(words) // _SAMPLE_ROWS + 1)
    return words if sample.n_unique() > 0.99 * len(sample) else words.unique()


def _in_commonest_spelling(values: pl.Series) -> pl.Series:
    counts = values.alias("value").value_counts().sort(["count", "value"], descending=True)
    usual = counts.with_columns(key=spelling_key(counts["value"])).select(pl.col("value").first().over("key"))
    return values.replace(counts["value"], usual.to_series())
