"""Which columns say something about how alike two rows are, and why the others are set aside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from ebbscan.table.columns import Column, recognise
from ebbscan.table.names import find_column, words_of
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
_FEW_VALUES = 12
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
    for name in [name for name in named or table.columns if name not in set_aside]:
        column = recognise(table, name, date_format)
        if column is None or not column.read(table).count():
            set_aside[name] = "it has only gaps" if column else "nested or binary data"
            if named:
                raise ValueError(f"Column {name!r} cannot be used ({set_aside[name]}); choose other columns.")
            continue
        if not named:
            column = _reread_whole_numbers(table, column)
        objection = None if named else _objection(table, column) or _repeats(table, column, used)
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


def _reread_whole_numbers(table: Table, column: Column) -> Column:
    """Whole numbers may be Unix times, or codes that have no order or distance."""
    if column.kind != "number":
        return column
    values, cells = column.read(table), table.frame.get_column(column.name)
    if not _is_whole(values.head(1000)):
        return column
    name = words_of(column.name)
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
    if _RESULT_NAME.fullmatch(name) or (name == "reason" and "outlier_score" in table.columns):
        return "the result of an earlier run"
    if column.kind == "vector":
        return None
    if column.kind == "category":
        objection = _objection_to_words(values, name)
    elif values.min() == values.max():
        objection = _CONSTANT
    else:
        objection = _objection_to_numbers(values, name) if column.kind == "number" else None
    if objection is None and _ANSWER_NAME.fullmatch(name) and table.frame.width > 1:
        return "named like an answer to compare the result with"
    return objection


def _objection_to_numbers(values: pl.Series, name: str) -> str | None:
    if len(values) < 5 or values.has_nulls() or _AXIS_NAME.fullmatch(name) or not _is_whole(values.head(1000)):
        return None
    low, high = values.to_numpy().min(), values.to_numpy().max()
    is_years = low >= 1500 and high <= 2200
    if high - low == len(values) - 1 and not is_years and values.n_unique() == len(values):
        return "it numbers the rows"
    if low >= 1e14 and values.n_unique() > len(values) / 2:
        return "an id, with 15 digits or more"
    return None


def _objection_to_words(values: pl.Series, name: str) -> str | None:
    if values.n_unique() == 1:
        return _CONSTANT
    counts = values.drop_nulls().alias("value").value_counts()
    distinct, filled = len(counts), values.count()
    is_scattered = distinct == filled >= 5 or distinct > max(_FEW_VALUES, filled / 2)
    is_scattered |= counts["count"].top_k(MOST_LEVELS).sum() < filled / 4
    is_wordy = counts["value"].head(1000).str.count_matches(r"\S+").to_numpy().mean() >= 5
    if is_wordy and (is_scattered or distinct > max(5, filled / 10)):
        return "free text"
    if is_scattered or (_ID_NAME.fullmatch(name) and (distinct > _FEW_VALUES or distinct == filled)):
        return f"an id or name, with {distinct:,} different values"
    return None


def _repeats(table: Table, column: Column, earlier: list[Column]) -> str | None:
    """A category or date that only respells another would count twice."""
    if column.kind == "date":
        twins = (other for other in earlier if other.kind == "date" and other.read(table).equals(column.read(table)))
        return next((f"it repeats {twin.name!r}" for twin in twins), None)
    if column.kind != "category":
        return None
    values = column.read(table)
    distinct = values.n_unique()
    if distinct < 3 or len(values) < 10 * distinct:
        return None
    for other in earlier:
        if other.kind == "category":
            pairs = pl.DataFrame([values, other.read(table)])
            if pairs.head(2000).n_unique() <= distinct == pairs.n_unique() == pairs[other.name].n_unique():
                return f"it repeats {other.name!r}"
    return None
