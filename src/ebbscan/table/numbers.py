"""Which cells are numbers, which are gaps, and what the numbers are."""

import re
from dataclasses import dataclass

import polars as pl

GAP_MARKS = frozenset(
    {"", "?", ".", "..", "...", "-", "--", "---", "\u2013", "\u2014", "*", "**", "***", "****"}
    | {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "null", "(null)", "none", "nil", "missing", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
)
SAMPLE_ROWS = 500
SLIP_SHARE = 0.1  # up to this share, words among numbers are slips; past it the column is one of mixed codes

_CURRENCY = "$€£¥₹"
_DECORATION = rf"[{_CURRENCY}%\s()+\u2212-]*"


def _digits_pattern(decimal: str) -> str:
    grouping = r"[,'\u2019\s]" if decimal == "." else r"[.'\u2019\s]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d+)"
    return rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


# By decimal mark: a number with whatever sign, currency or percent sign surrounds it.
NUMBER_PATTERNS = {mark: f"^{_DECORATION}{_digits_pattern(mark)}{_DECORATION}$" for mark in ".,"}
_ANY_NUMBER = re.compile("|".join(NUMBER_PATTERNS.values()))


@dataclass(frozen=True)
class NumberColumn:
    """A column most of whose filled cells are numbers."""

    values: pl.Series  # Float64; null for gaps and for unreadable cells
    unreadable: pl.Series  # positions of the cells that are neither numbers nor gaps


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAP_MARKS


def looks_like_number(cell: str) -> bool:
    """Whether one cell is a number under either decimal mark."""
    return _ANY_NUMBER.match(cell) is not None


def find_gaps(cells: pl.Series) -> pl.Series:
    """Mark the text cells that stand for a missing value."""
    return cells.str.strip_chars().str.to_lowercase().is_in(list(GAP_MARKS)).fill_null(True)


def find_slips(cells: pl.Series, values: pl.Series) -> pl.Series:
    """The positions of the cells that are no gaps, yet gave no value."""
    if values.null_count() == cells.null_count():
        return pl.Series(dtype=pl.UInt32)
    failed = (values.is_null() & cells.is_not_null()).arg_true()
    return failed if cells.dtype.is_nested() else failed.filter(~find_gaps(cells.gather(failed).cast(pl.String)))


def parse_numbers(cells: pl.Series, decimal: str = ".") -> pl.Series:
    """Turn text into Float64, with null for whatever is not a number.

    >>> parse_numbers(pl.Series(["1.234,5", "(2)", "45 %", "n/a"]), decimal=",").to_list()
    [1234.5, -2.0, 45.0, None]
    """
    # Swapping the marks makes a grouping point fail the quick cast, so that it gets the careful one.
    plain = cells if decimal == "." else cells.str.replace_many([",", "."], [".", ","])
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        pending = (values.is_null() & cells.is_not_null()).arg_true()
        values = values.scatter(pending, _parse_formatted(cells.gather(pending), decimal))
    return values.fill_nan(None)


def _parse_formatted(cells: pl.Series, decimal: str) -> pl.Series:
    cell = pl.col("cell")
    digits = cell.str.replace_all(rf"[{_CURRENCY}%\s]", "").str.replace("\u2212", "-", literal=True)
    # Accountants write a negative number in brackets, or with the sign last.
    digits = digits.str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
    digits = digits.str.replace_all(r"[,'\u2019]" if decimal == "." else r"[.'\u2019]", "").str.replace(",", ".")
    is_number = cell.str.contains(NUMBER_PATTERNS[decimal] + r"|(?i)^\s*[+-]?inf(inity)?\s*$")
    text = cells.str.normalize("NFKC").to_frame("cell")
    return text.select(pl.when(is_number).then(digits.cast(pl.Float64, strict=False))).to_series()


def read_numbers(cells: pl.Series, decimal: str | None) -> NumberColumn | None:
    """Read a column of any type as numbers, or return None if most of its values are not numbers.

    `decimal` is None when the file leaves the mark open, which is an error if the column does hold numbers.
    """
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).fill_nan(None)
        return NumberColumn(values, pl.Series(dtype=pl.UInt32)) if values.count() else None
    if cells.dtype != pl.String or (len(cells) > SAMPLE_ROWS and _sample_is_text(cells)):
        return None
    values = parse_numbers(cells, decimal or ".")
    unreadable = find_slips(cells, values)
    if values.count() <= len(unreadable):
        return None
    if decimal is None:
        row = cells.str.contains(r"\d[.,]\d").arg_true()[0]
        raise ValueError(
            f"Row {row + 1:,} has {cells[row]!r} in column {cells.name!r}, where the mark could group thousands "
            "or begin decimals; name the decimal mark with --decimal . or --decimal ,"
        )
    return NumberColumn(values, unreadable)


def _sample_is_text(cells: pl.Series) -> bool:
    """Rule out a long column of words without parsing all of it."""
    sample = cells.gather_every(len(cells) // SAMPLE_ROWS).drop_nulls()
    if not sample.cast(pl.Float64, strict=False).has_nulls():
        return False
    filled = sample.filter(~find_gaps(sample))
    return len(filled) > SAMPLE_ROWS / 10 and filled.str.contains(_ANY_NUMBER.pattern).sum() < len(filled) / 10
