"""Which columns say something about how alike two rows are, and why the others are set aside."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from ebbscan.table.categories import count_distinct
from ebbscan.table.columns import Column, recognise
from ebbscan.table.dates import SPREADSHEET_DAYS
from ebbscan.table.names import find_column, words_of
from ebbscan.table.placement import as_floats
from ebbscan.table.points import TIME_NAME
from ebbscan.table.table import Table

MOST_LEVELS = 240

_ID_NAME = re.compile(
    r"(?:.* )?(?:id|uuid|guid|key|code|zip|zipcode|postcode|phone)|id .*|(?:row )?(?:index|idx)|row|unnamed: 0|#|no\.?"
    r"|(?:row|sample|case|order|invoice|serial|account|ticket|phone|record|customer) (?:number|num|no\.?|nr)"
    r"|(?:user|customer|student|sender|receiver|recipient|src|dst|session|account)(?:id|name)?"
)
_ANSWER_NAME = re.compile(r"class|label|target|(?:ground )?truth|true (?:class|label|cluster)")
_RESULT_NAME = re.compile(r"cluster|outlier score")
_AXIS_NAME = re.compile(r"[xyzt]\d*|(?:.* )?(?:year|age|day|week|month|hour|time|timestamp)")
_DATE_NAME = re.compile(r"(?:.* )?(?:date|datetime|timestamp)")
_FEW_VALUES = 12
_SAMPLE_ROWS = 5000
_CONSTANT = "the same in every row"


@dataclass(frozen=True)
class Choice:
    used: list[Column]
    set_aside: dict[str, str]  # column name -> why


def choose_columns(
    table: Table,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    date_format: str | None = None,
    is_start: bool = False,
) -> Choice:
    """Take the named columns as they are, or else every column that is no id, free text or constant.

    If the table `is_start` of a longer one, a category with one value so far is kept, since logs are often sorted.
    """
    named = list(dict.fromkeys(find_column(name, table.columns) for name in columns or ()))
    set_aside = {find_column(name, table.columns): "as asked" for name in ignore}
    used: list[Column] = []
    constants: list[Column] = []
    patterns: dict[bytes, str] = {}
    for name in [name for name in named or table.columns if name not in set_aside]:
        column = recognise(table, name, date_format)
        if column is None or not column.read(table).count():
            set_aside[name] = "it has only gaps" if column else "nested or binary data"
            if named:
                raise ValueError(f"Column {name!r} cannot be used ({set_aside[name]}); choose other columns.")
            continue
        if not named:
            column = _reread_numbers(table, column)
        objection = None if named else _objection(table, column) or _repeats(table, column, patterns)
        if objection and not (is_start and column.kind == "category" and objection == _CONSTANT):
            set_aside[name] = objection
            constants += [column] if objection == _CONSTANT else []
        else:
            used.append(column)
    if not used:  # equal rows are still one cluster
        used = constants
        for column in used:
            del set_aside[column.name]
    return Choice(used, set_aside)


def _reread_numbers(table: Table, column: Column) -> Column:
    """Numbers may be a spreadsheet's days, Unix times, or codes that have no order or distance."""
    if column.kind != "number":
        return column
    values, cells = column.read(table), table.frame.get_column(column.name)
    name = words_of(column.name)
    if _DATE_NAME.fullmatch(name) and cells.cast(pl.String).str.contains(r"^[2-6]\d{4}(?:\.\d+)?$").all():
        return replace(column, kind="date", date_formats=(SPREADSHEET_DAYS,))
    if not _is_whole(values.head(1000)):
        return column
    if TIME_NAME.fullmatch(name) and cells.cast(pl.String).str.contains(r"^1\d{9}$").all():
        return replace(column, kind="date", date_formats=("%s",))
    is_padded = cells.dtype == pl.String and cells.str.contains(r"^0\d\d+$").any()
    if (_ID_NAME.fullmatch(name) or (is_padded and not _AXIS_NAME.fullmatch(name))) and _is_whole(values):
        return replace(column, kind="category", slips=0)
    return column


def _is_whole(values: pl.Series) -> bool:
    return (values == values.floor()).all()


def _objection(table: Table, column: Column) -> str | None:
    values, name = column.read(table), words_of(column.name)
    if _RESULT_NAME.fullmatch(name) or (name.endswith("reason") and name == _reason_name(table)):
        return "the result of an earlier run"
    if column.kind == "vector":
        return None
    if column.kind == "category":
        objection = _objection_to_words(values, name)
    elif values.min() == values.max():
        objection = _CONSTANT
    else:
        cells = table.frame.get_column(column.name)
        objection = _objection_to_numbers(values, cells, name) if column.kind == "number" else None
    if objection is None and _ANSWER_NAME.fullmatch(name) and table.frame.width > 1:
        return "named like an answer to compare the result with"
    return objection


def _reason_name(table: Table) -> str | None:
    """The column in which `ebbscan outliers` gave its reasons, if the table is its output."""
    if "outlier_score" not in table.frame:
        return None
    return "outlier reason" if "outlier_reason" in table.frame else "reason"


def _objection_to_numbers(values: pl.Series, cells: pl.Series, name: str) -> str | None:
    if len(values) < 5 or values.has_nulls() or _AXIS_NAME.fullmatch(name) or not _is_whole(values.head(1000)):
        return None
    low, high = float(values.to_numpy().min()), float(values.to_numpy().max())
    is_years = low >= 1500 and high <= 2200
    if high - low == len(values) - 1 and not is_years and count_distinct(values) == len(values):
        return "it numbers the rows"
    # Ids of 64 bits may have passed through floats. Larger ones are written in full, and measurements are not.
    is_long = low >= 1e14 and (high < 2**64 or cells.head(1000).cast(pl.String).str.contains(r"^\s*\d+\s*$").all())
    if is_long and count_distinct(values) > len(values) / 2:
        return "an id, with 15 digits or more"
    return None


def _objection_to_words(values: pl.Series, name: str) -> str | None:
    words = values.drop_nulls()
    distinct, filled = count_distinct(words), len(words)
    if distinct == 1 and not values.has_nulls():
        return _CONSTANT
    is_scattered = distinct == filled >= 5 or distinct > max(_FEW_VALUES, filled / 2)
    if not is_scattered and distinct > MOST_LEVELS:
        is_scattered = words.unique_counts().top_k(MOST_LEVELS).sum() < filled / 4
    sample = words.gather_every(filled // _SAMPLE_ROWS + 1).unique()
    is_wordy = sample.str.count_matches(r"\S+").to_numpy().mean() >= 5
    if is_wordy and (is_scattered or distinct > max(5, filled / 10)):
        return "free text"
    if is_scattered or (_ID_NAME.fullmatch(name) and (distinct > _FEW_VALUES or distinct == filled)):
        return f"an id or name, with {distinct:,} different values"
    return None


def _repeats(table: Table, column: Column, patterns: dict[bytes, str]) -> str | None:
    """A category or date that only respells another would count twice. `patterns` collects those seen."""
    values = column.read(table)
    if column.kind == "category" and 3 <= values.n_unique() <= len(values) / 10:
        # The row on which each value first appears does not depend on its spelling.
        values = values.to_frame("value").with_row_index().select(pl.col("index").first().over("value")).to_series()
    elif column.kind != "date":
        return None
    pattern = hashlib.blake2b(as_floats(values).tobytes()).digest()
    first = patterns.setdefault(pattern, column.name)
    return None if first == column.name else f"it repeats {first!r}"
