"""Whole columns of values as the short text that reasons and summaries quote."""

import math

import polars as pl

from ebbscan.table.placement import DAY

_LONGEST_QUOTE = 60


def show(values: pl.Series, column: pl.Series, *, is_average: bool = False) -> pl.Series:
    """Write `values` as precisely as `column`, where they come from, calls for. Gaps stay null."""
    if values.dtype == pl.String:
        cut = pl.first().str.replace(rf"(?s)^(.{{{_LONGEST_QUOTE - 3}}}).{{4,}}$", "${1}...")
        return values.to_frame().select(pl.concat_str(pl.lit("'"), cut, pl.lit("'"))).to_series()
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M")
    sample = column.drop_nulls().gather_every(column.count() // 2000 + 1)
    if values.dtype == pl.Datetime:
        has_clock = (sample.to_physical() % int(DAY) != 0).any()
        return values.dt.to_string("%Y-%m-%d %H:%M" if has_clock else "%Y-%m-%d")
    distinct = sample.unique().sort()
    spread = distinct[len(distinct) * 3 // 4] - distinct[len(distinct) // 4] if len(distinct) else 0
    decimals = max(0, (2 if is_average else 3) - math.floor(math.log10(spread))) if 0 < spread < math.inf else 6
    rounded = values.round(decimals) if decimals < 15 else values.round_sig_figs(4)
    text = rounded.set((rounded == 0).fill_null(False), 0.0).cast(pl.String)  # never -0.0
    return text.str.strip_suffix(".0") if not decimals or (sample == sample.floor()).all() else text


def percent(share: pl.Expr) -> pl.Expr:
    """A share in whole percent that says 0% and 100% only when they are exact."""
    whole = (100 * share).round().cast(pl.Int64, strict=False)
    return (
        pl.when((share > 0) & (whole == 0))
        .then(pl.lit("under 1%"))
        .when((share < 1) & (whole == 100))
        .then(pl.lit("over 99%"))
        .otherwise(pl.format("{}%", whole))
    )
