"""Fitting a placement to each used column, with a phrase that says what was done."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ebbscan.table.choice import MOST_LEVELS
from ebbscan.table.columns import Column, describe_gaps
from ebbscan.table.placement import (
    DAY,
    WEEK,
    Circle,
    Levels,
    Line,
    Placement,
    as_floats,
    one_column_each,
    spread_on_sphere,
    two_sided,
)
from ebbscan.table.scaling import as_unit, centre_and_spread, common_spread, share_spreads
from ebbscan.table.table import Table

_FAST_WIDTH = 20  # the engine's tree prunes well up to this many columns
_FEWEST_PER_CATEGORY, _MOST_PER_CATEGORY = 4, 8
_MOST_ONE_HOT = 64  # with range scaling
_MANY_CATEGORIES, _MANY_VALUES, _LEAST_WEIGHT = 5, 30, 0.35
_VECTOR_WEIGHT = 4  # a list of numbers counts as much as this many number columns

Plan = tuple[list[Placement], str]


def plan_columns(table: Table, columns: list[Column], is_range: bool, timeline: bool) -> dict[str, Plan]:
    planner = _Planner(table, is_range, timeline)
    plans = planner.numbers([column for column in columns if column.kind == "number"], len(columns))
    by_kind = {"date": planner.date, "time": planner.time, "vector": planner.vector}
    plans |= {column.name: by_kind[column.kind](column) for column in columns if column.kind in by_kind}
    room = _FAST_WIDTH - sum(part.width for parts, _ in plans.values() for part in parts)
    categories = [column for column in columns if column.kind == "category"]
    # At full weight, each of many values or combinations is a cluster of its own, whatever the numbers say.
    may_yield = not is_range and sum(column.kind == "number" for column in columns) > 1
    shared = max(_LEAST_WEIGHT, 3 / len(categories)) if len(categories) >= _MANY_CATEGORIES else 1.0
    for name, (part, note) in planner.categories(categories, room).items():
        weight = (_LEAST_WEIGHT if len(part.levels) > _MANY_VALUES else shared) if may_yield else 1.0
        weighted = replace(part, places=weight * part.places, reach=weight * part.reach)
        plans[name] = [weighted], note + f", at weight {weight:.2g}" * (weight < 1)
    for column in columns:
        if gaps := describe_gaps(column, column.read(table)):
            parts, note = plans[column.name]
            fate = {"category": "kept as a value", "time": "placed evenly far from all times"}
            plans[column.name] = parts, f"{note}; {gaps} {fate.get(column.kind, 'filled with the median')}"
    return plans


@dataclass(frozen=True)
class _Planner:
    table: Table
    is_range: bool
    timeline: bool

    def numbers(self, columns: list[Column], total: int) -> dict[str, Plan]:
        filled = {column.name: column.read(self.table).drop_nulls().to_numpy() for column in columns}
        if self.is_range:
            return {name: ([self._line(values)], "number, scaled to 0..1") for name, values in filled.items()}
        measures = {name: centre_and_spread(values) for name, values in filled.items()}
        shared, evidence = share_spreads(measures, is_whole_table=len(columns) == total)
        plans: dict[str, Plan] = {}
        for name, (centre, spread) in measures.items():
            note = "number, scaled by its spread"
            if name in shared:
                spread, note = shared[name], f"number, on one scale for {evidence}, which keeps shapes true"
            elif _has_two_values(filled[name]):
                spread, note = _range_of(filled[name]) / 2**0.5, "number with two values, weighted like a category"
            plans[name] = [Line(np.array([centre]), as_unit(spread), np.array([centre]))], note
        return plans

    def vector(self, column: Column) -> Plan:
        floats = as_floats(column.read(self.table))
        filled = [values[~np.isnan(values)] for values in floats.T]
        centres, spreads = np.array([centre_and_spread(values) if len(values) else (0.0, 0.0) for values in filled]).T
        if self.is_range:
            known = np.concatenate(filled) if any(map(len, filled)) else np.zeros(1)
            line = Line(np.full(column.length, known.min()), as_unit(_range_of(known)), centres)
        else:
            unit = common_spread(spreads) * max(1.0, column.length / _VECTOR_WEIGHT) ** 0.5
            line = Line(centres, as_unit(unit), centres)
        return [line], f"list of {column.length:,} numbers, on one scale, which keeps shapes true"

    def date(self, column: Column) -> Plan:
        moments = as_floats(column.read(self.table).drop_nulls())[:, 0]
        has_clock = np.mean(moments % DAY != np.median(moments % DAY)) > 0.2  # not just a few stray timestamps
        parts: dict[str, Placement] = {}
        if self.timeline:
            parts["its place in time"] = self._line(moments)
        elif not has_clock or np.ptp(moments) >= WEEK:
            parts["its day of the week"] = self._circle(WEEK)
        if has_clock and (np.ptp(moments) > 2 * DAY or not self.timeline):
            parts["its time of day"] = self._circle(DAY)
        return list(parts.values()), f"date, by {' and '.join(parts)}"

    def time(self, column: Column) -> Plan:
        return [self._circle(DAY)], "time of day, on a circle so that 23:59 is near 00:01"

    def categories(self, columns: list[Column], room: int) -> dict[str, tuple[Levels, str]]:
        levels = {column.name: _commonest_first(column.read(self.table)) for column in columns}
        needs = [
            (1 if len(found) == 2 else len(found)) if self.timeline else _MOST_PER_CATEGORY for found in levels.values()
        ]
        widths = range(_MOST_PER_CATEGORY, _FEWEST_PER_CATEGORY, -1)
        width = next((most for most in widths if np.minimum(needs, most).sum() <= room), _FEWEST_PER_CATEGORY)
        return {name: self._category(found, width) for name, found in levels.items()}

    def _category(self, found: pl.Series, width: int) -> tuple[Levels, str]:
        levels, height = found.head(MOST_LEVELS).to_list(), 0.5**0.5 if self.is_range else 1.0
        note = f"category of {found.count():,} value{'s' * (found.count() != 1)}"
        if not (self.timeline or self.is_range or {"true", "false"} & set(levels)):
            return replace(spread_on_sphere(levels, width, height), reach=2.0), f"{note}, with room for new ones"
        if len(levels) == 2 and not self.is_range:
            return two_sided(levels), note
        if len(levels) <= (_MOST_ONE_HOT if self.is_range else width):
            return one_column_each(levels, height), note
        part = spread_on_sphere(levels, _MOST_PER_CATEGORY if self.is_range else width, height)
        rest = len(found) - len(part.levels)
        return part, f"{note}, packed into {part.width} columns" + (f"; the {rest:,} rarest count as one" * (rest > 0))

    def _line(self, values: np.ndarray) -> Line:
        centre, spread = centre_and_spread(values)
        origin, unit = (values.min(), _range_of(values)) if self.is_range else (centre, spread)
        return Line(np.array([origin]), as_unit(unit), np.array([centre]))

    def _circle(self, period: float) -> Circle:
        return Circle(period, 0.5, 0.5) if self.is_range else Circle(period, 1.0, 0.0)


def _range_of(values: np.ndarray) -> float:
    return float(values.max()) - float(values.min())  # Python's floats overflow to infinity without a warning


def _has_two_values(values: np.ndarray) -> bool:
    low, high = values.min(), values.max()
    return bool(low < high and ((values == low) | (values == high)).all())


def _commonest_first(values: pl.Series) -> pl.Series:
    return values.alias("value").value_counts().sort(["count", "value"], descending=[True, False])["value"]
