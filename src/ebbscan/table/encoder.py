"""Mixed columns as points."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from numbers import Real
from typing import Any, Self, get_args

import numpy as np
import polars as pl

from ebbscan.table.choice import choose_columns
from ebbscan.table.columns import Column, Kind, holds_lists, unpack
from ebbscan.table.frames import as_table, has_names
from ebbscan.table.placement import Circle, Levels, Line, Placement
from ebbscan.table.planning import plan_columns
from ebbscan.table.table import Table

_PARAMETERS = ("scale", "date_format", "columns", "ignore", "timeline")
_PLACEMENTS: dict[str, type[Placement]] = {"line": Line, "circle": Circle, "levels": Levels}


class TableEncoder:
    """Turn numbers, categories, dates, times and gaps into points, one for every row.

    The encoding is frozen at `fit`, so later batches land in the same space. Ids, free text and constant columns are
    set aside. The class follows scikit-learn's conventions without importing it, which would take most of a second.

    Parameters
    ----------
    scale : {"robust", "range"}, default="robust"
        "robust" centres numbers on their median and divides by a spread that wild values cannot inflate; columns that
        evidently share a unit share that spread. "range" maps each to 0..1 and puts different categories 1 apart.
    date_format : str, optional
        A strftime pattern, needed when the dates leave the order of day and month open.
    columns : list of str, optional
        Use exactly these columns, even one that looks like an id.
    ignore : list of str, optional
        Leave these columns out.
    timeline : bool, default=True
        Pass False when the fitted rows are only the start of a stream. A date then counts by its time of day and day
        of the week, since by its place in time every new row would be far from all earlier ones, and categories
        first met later get places of their own instead of one between them.

    Attributes
    ----------
    used_ : list of str
        The table's columns that count in distances.
    sources_ : list of str
        For each encoded column, the column it came from.
    is_category_ : ndarray of bool
        For each encoded column, whether it stands for a category.
    notes_ : dict of str to str
        For each of the table's columns, what was done with it and why.

    Examples
    --------
    >>> table = pl.DataFrame({"id": [7, 8, 9], "size": [1.0, None, 3.5], "at": ["23:59", "00:01", "12:00"]})
    >>> encoder = TableEncoder().fit(table)
    >>> encoder.sources_
    ['size', 'at', 'at']
    >>> encoder.notes_["id"]
    'set aside: an id or name, with 3 different values'
    """

    def __init__(
        self,
        scale: str = "robust",
        date_format: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        timeline: bool = True,
    ) -> None:
        self.scale, self.date_format = scale, date_format
        self.columns, self.ignore, self.timeline = columns, ignore, timeline

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the encoding from a `Table`, a pandas or polars frame, or an array."""
        self._fit(as_table(X), has_names(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Finite float64 points of shape (rows, len(sources_)). Named columns may come in any order."""
        return self._place(self.read(X))

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        table = as_table(X)
        self._fit(table, has_names(X))
        return self._place(_read_all(table, self._columns))

    def read(self, X: Any) -> pl.DataFrame:
        """The used columns in their own units: as numbers, text, dates, times or arrays, with null for gaps."""
        self._check_fitted()
        table = as_table(X)
        if not (hasattr(self, "feature_names_in_") and has_names(X)):
            if table.frame.width != self.n_features_in_:
                raise ValueError(
                    f"X has {table.frame.width} features, but TableEncoder is expecting {self.n_features_in_} "
                    "features as input."
                )
            table = Table(table.frame.rename(dict(zip(table.columns, self.notes_, strict=True))), decimal=table.decimal)
        return _read_all(table, self._columns)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        self._check_fitted()
        widths = {name: sum(part.width for part in parts) for name, parts in self._parts.items()}
        names = [name if width == 1 else f"{name}[{i}]" for name, width in widths.items() for i in range(width)]
        return np.array(names, dtype=object)

    def _fit(self, table: Table, is_named: bool) -> None:
        if self.scale not in ("robust", "range"):
            raise ValueError(f"scale must be 'robust' or 'range', not {self.scale!r}.")
        if table.frame.is_empty():
            raise ValueError(
                f"Found {len(table)} row(s) and {table.frame.width} feature(s) (shape={table.frame.shape}) while a "
                "minimum of 1 is required."
            )
        choice = choose_columns(table, self.columns, self.ignore or (), self.date_format, is_start=not self.timeline)
        if not choice.used:
            reasons = "; ".join(f"{name!r}: {why}" for name, why in list(choice.set_aside.items())[:6])
            raise ValueError(f"No column is left to compare rows on ({reasons}); name some with --columns.")
        plans = plan_columns(table, choice.used, self.scale == "range", self.timeline)
        notes = {
            name: plans[name][1] if name in plans else f"set aside: {choice.set_aside.get(name, 'not asked for')}"
            for name in table.columns
        }
        self._adopt(choice.used, {column.name: plans[column.name][0] for column in choice.used}, notes, is_named)

    def _adopt(
        self, columns: list[Column], parts: dict[str, list[Placement]], notes: dict[str, str], is_named: bool
    ) -> None:
        self._columns, self._parts, self.notes_ = columns, parts, notes
        self.used_ = [column.name for column in columns]
        self.sources_ = [name for name in self.used_ for part in parts[name] for _ in range(part.width)]
        categories = {column.name for column in columns if column.kind == "category"}
        self.is_category_ = np.array([name in categories for name in self.sources_])
        self.n_features_in_ = len(notes)
        self.__dict__.pop("feature_names_in_", None)
        if is_named:
            self.feature_names_in_ = np.array(list(notes), dtype=object)

    def _place(self, values: pl.DataFrame) -> np.ndarray:
        points, start = np.empty((values.height, len(self.sources_))), 0
        for name, parts in self._parts.items():
            for part in parts:
                points[:, start : start + part.width] = part.place(values.get_column(name))
                start += part.width
        return points

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This TableEncoder is not fitted yet; call fit first.")

    def _export(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return {}
        shapes = {shape: name for name, shape in _PLACEMENTS.items()}
        columns = [
            asdict(column)
            | {
                "date_formats": list(column.date_formats),
                "placements": [{"shape": shapes[type(part)], **asdict(part)} for part in self._parts[column.name]],
            }
            for column in self._columns
        ]
        notes = [[name, note] for name, note in self.notes_.items()]
        return {"columns": columns, "notes": notes, "is_named": hasattr(self, "feature_names_in_")}

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        try:
            restored = [_restore_column(dict(saved)) for saved in state["columns"]]
            parts = {column.name: placements for column, placements in restored}
            notes = dict(state["notes"])
            if not _are_all(str, *notes, *notes.values()):
                raise TypeError("a note is not text")
            self._adopt([column for column, _ in restored], parts, notes, state["is_named"])
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise ValueError(f"The saved encoder is incomplete ({error}).") from error

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - set(_PARAMETERS):
            raise ValueError(f"TableEncoder has no parameter {name!r}; choose from {', '.join(_PARAMETERS)}.")
        self.__dict__.update(params)
        return self

    def __repr__(self) -> str:
        defaults = TableEncoder().get_params()
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if value is not defaults[name]]
        return f"TableEncoder({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "used_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True, string=True),
        )


def read_values(X: Any, columns: TableEncoder | Sequence[str] | None) -> pl.DataFrame:
    """Columns in their own units: those an encoder uses, those named, or else those an encoder would use."""
    if isinstance(columns, TableEncoder):
        return columns.read(X)
    table = as_table(X)
    # Lists that were clustered unscaled are named place by place, as `extract_points` gives them.
    packed = [cells.name for cells in table.frame if columns and holds_lists(cells) and f"{cells.name}[0]" in columns]
    if packed:
        parts = [part for cells in read_values(table, packed) for part in unpack(cells)]
        table = replace(table, frame=table.frame.with_columns(parts))
    return _read_all(table, choose_columns(table, columns).used)


def _read_all(table: Table, columns: list[Column]) -> pl.DataFrame:
    return pl.DataFrame({column.name: column.read(table) for column in columns})  # a list would rename a blank name


def _restore_column(saved: dict[str, Any]) -> tuple[Column, list[Placement]]:
    parts = [_PLACEMENTS[fields.pop("shape")](**fields) for fields in map(dict, saved.pop("placements"))]
    column = Column(date_formats=tuple(saved.pop("date_formats")), **saved)
    is_typed = (
        _are_all(str, column.name, column.kind, column.decimal, *column.date_formats)
        and _are_all(int, column.length, column.slips)
        and column.kind in get_args(Kind)
        and column.decimal in (".", ",")
    )
    if not is_typed or not parts or not all(_fits(part, column) for part in parts):
        raise ValueError(f"The saved encoding of column {column.name!r} does not add up.")
    return column, parts


def _are_all(kind: Any, *values: object) -> bool:
    return all(isinstance(value, kind) for value in values)


def _fits(part: Placement, column: Column) -> bool:
    if isinstance(part, Levels):
        is_typed = type(part.levels) is list and _are_all(str | None, *part.levels) and _are_all(Real, part.reach)
        is_table = part.places.dtype == np.float64 and part.places.ndim == 2
        return column.kind == "category" and is_typed and is_table and len(part.places) == len(part.levels) + 1
    if isinstance(part, Line):
        is_float = part.origin.dtype == part.fill.dtype == np.float64
        return (
            column.kind != "category"
            and is_float
            and part.origin.shape == part.fill.shape == (column.length,)
            and part.unit > 0
        )
    return column.kind in ("date", "time") and _are_all(Real, part.period, part.radius, part.centre) and part.period > 0
