"""Why a row is strange, in the table's own words and units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ebbscan.table.encoder import TableEncoder, read_values
from ebbscan.table.placement import DAY, as_floats
from ebbscan.table.wording import percent, show

_CANDIDATES = 3  # columns looked at for each row
_LEAST_SHARE = 0.12
_RARE_SHARE = 0.05


def describe_outliers(
    X: Any,
    columns: TableEncoder | Sequence[str],
    rows: Any,
    shares: np.ndarray,
    similar: np.ndarray,
    reference: Any = None,
) -> pl.Series:
    """Give a reason for each of `rows`, naming the one or two columns that weigh most in its score.

    Parameters
    ----------
    X : Table, frame or array
        The scored table.
    columns : TableEncoder or list of str
        The encoder that made the points, or the names of the number columns that were used as they are.
    rows : array of int
        Positions in `X`.
    shares : array of shape (len(rows), encoded columns)
        From `OutlierRanker.explain`.
    similar : array of shape (len(rows), k)
        From `OutlierRanker.similar_rows`: positions in `reference`, nearest first.
    reference : Table, frame or array, optional
        The table that the ranker was fitted on, if it is not `X`.

    Examples
    --------
    >>> table = pl.DataFrame({"pressure": [2.0, 2.4, 2.1, 9.1]})
    >>> describe_outliers(table, ["pressure"], [3], np.array([[1.0]]), np.array([[1, 2, 0]])).to_list()
    ['pressure 9.1, where similar rows have 2.0 to 2.4']
    """
    rows, similar = np.asarray(rows, dtype=np.int64), np.asarray(similar)
    if not len(rows):
        return pl.Series(dtype=pl.String)
    values = read_values(X, columns)
    fitted = values if reference is None else read_values(reference, columns)
    weights = _by_source(np.asarray(shares), columns.sources_ if isinstance(columns, TableEncoder) else values.columns)
    ranked = np.argsort(-weights, axis=1, kind="stable")[:, :_CANDIDATES]
    heaviest = np.take_along_axis(weights, ranked, axis=1)
    # Among many columns none has much of the whole score.
    is_candidate = heaviest > np.minimum(_LEAST_SHARE * weights.sum(axis=1, keepdims=True), heaviest[:, :1] / 2)
    is_candidate[:, 0] = True
    places, ranks = np.nonzero(is_candidate)
    candidates = pl.DataFrame({"place": places, "rank": ranks, "source": ranked[is_candidate]})
    findings = []
    for (source,), group in candidates.group_by("source"):
        chosen = group["place"].to_numpy()
        finding = _compare(values.to_series(source).gather(rows[chosen]), fitted.to_series(source), similar[chosen])
        findings.append(group.hstack(finding))
    return _join(pl.concat(findings), len(rows))


def _by_source(shares: np.ndarray, sources: list[str]) -> np.ndarray:
    if shares.shape[1] != len(sources):
        raise ValueError(f"There are shares for {shares.shape[1]} columns, but {len(sources)} were used.")
    return np.add.reduceat(shares, pl.Series(sources).is_first_distinct().arg_true().to_list(), axis=1)


def _join(findings: pl.DataFrame, count: int) -> pl.Series:
    """Quote the weightiest two findings that show a difference, or else the weightiest."""
    places, ranks, differs = (findings[name].to_numpy() for name in ("place", "rank", "differs"))
    slots = np.full((count, 2 * _CANDIDATES), -1)  # each row's findings, those that differ first
    slots[places, ranks + _CANDIDATES * ~differs] = np.arange(len(places))
    each = np.arange(count)
    column = (slots >= 0).argmax(axis=1)
    first, slots[each, column] = slots[each, column], -1
    second = pl.Series(slots[each, (slots[:, :_CANDIDATES] >= 0).argmax(axis=1)]).replace(-1, None)
    texts = findings["text"].rechunk()
    return pl.select(
        pl.concat_str(texts.gather(first), texts.gather(second), separator="; ", ignore_nulls=True)
    ).to_series()


def _compare(own: pl.Series, fitted: pl.Series, similar: np.ndarray) -> pl.DataFrame:
    """For each value, a phrase (`text`) and whether it shows a difference (`differs`)."""
    if own.dtype == pl.Array:
        nearest = pl.Series(similar[:, 0] + 1).cast(pl.String)
        text = f"{own.name} differs from that of similar rows, the nearest being row " + nearest
        return pl.DataFrame({"text": text, "differs": True})
    finding = (_compare_words if own.dtype == pl.String else _compare_amounts)(own, fitted, similar)
    return finding.select(text=pl.lit(f"{own.name} ") + pl.col("text"), differs=pl.col("differs").fill_null(False))


def _compare_words(own: pl.Series, fitted: pl.Series, similar: np.ndarray) -> pl.DataFrame:
    counts = fitted.alias("value").value_counts()
    levels = counts["value"]
    known, code = (cells.replace_strict(levels, range(len(levels)), default=-1).to_numpy() for cells in (fitted, own))
    theirs = known[similar]
    votes = np.column_stack([(theirs == theirs[:, [k]]).sum(axis=1) for k in range(theirs.shape[1])])
    usual = theirs[np.arange(len(theirs)), votes.argmax(axis=1)]
    facts = pl.DataFrame(
        {
            "own": show(own, own).fill_null("missing"),
            "usual": show(levels, levels).fill_null("none").gather(usual),
            "agreement": votes.max(axis=1) / theirs.shape[1],
            "is_other": usual != code,
            "share": np.append(counts["count"].to_numpy() / len(fitted), 0)[code],
        }
    )
    is_rare, agreement = pl.col("share") < _RARE_SHARE, pl.col("agreement")
    verb = pl.when(agreement == 1).then(pl.lit("have")).when(agreement > 0.5).then(pl.lit("mostly have"))
    return facts.select(
        text=pl.when("is_other")
        .then(pl.format("{}, where similar rows {} {}", "own", verb.otherwise(pl.lit("most often have")), "usual"))
        .when(is_rare)
        .then(pl.format("{}, as in {} of rows", "own", percent(pl.col("share"))))
        .otherwise(pl.format("{}, as in similar rows", "own")),
        differs=pl.col("is_other") | is_rare,
    )


def _compare_amounts(own: pl.Series, fitted: pl.Series, similar: np.ndarray) -> pl.DataFrame:
    known, value = as_floats(fitted)[:, 0], as_floats(own)[:, 0]
    theirs = known[similar]
    if own.dtype == pl.Time:
        # Measured from the nearest row's time, so that a span may run across midnight.
        origin = theirs[:, 0].copy()
        theirs, value = _turn(theirs - origin[:, None]), _turn(value - origin)
    each = np.arange(len(theirs))
    is_gap = np.isnan(theirs)
    low, high = np.where(is_gap, np.inf, theirs).argmin(axis=1), np.where(is_gap, -np.inf, theirs).argmax(axis=1)
    least, greatest = (fitted.gather(similar[each, end]) for end in (low, high))
    usual = fitted.drop_nulls().sort().gather([int(share * (fitted.count() - 1)) for share in (0.025, 0.975)])
    facts = pl.DataFrame(
        {
            "own": show(own, fitted).fill_null("missing"),
            "theirs": _span(least, greatest, fitted),
            "is_outside": ~((theirs[each, low] <= value) & (value <= theirs[each, high])),
            "is_extreme": ((own < usual[0]) | (own > usual[1])) & (own.dtype != pl.Time),
        }
    )
    return facts.select(
        text=pl.when("is_outside")
        .then(pl.format("{}, where similar rows have {}", "own", "theirs"))
        .when("is_extreme")
        .then(pl.format("{}, where most rows have {}", "own", pl.lit(_span(usual[:1], usual[1:], fitted)[0])))
        .otherwise(pl.format("{}, within the {} of similar rows", "own", "theirs")),
        differs=pl.col("is_outside") | pl.col("is_extreme"),
    )


def _turn(difference: np.ndarray) -> np.ndarray:
    return (difference + DAY / 2) % DAY - DAY / 2


def _span(low: pl.Series, high: pl.Series, column: pl.Series) -> pl.Series:
    ends = pl.DataFrame({"low": show(low, column), "high": show(high, column)})
    span = pl.when(pl.col("low") == pl.col("high")).then("low").otherwise(pl.format("{} to {}", "low", "high"))
    return ends.select(span.fill_null("none")).to_series()
