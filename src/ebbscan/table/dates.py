"""Dates and times of day, in the spellings that people save."""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl

from ebbscan.table.numbers import find_gaps

DateFormat = str | Sequence[str] | None

SPREADSHEET_DAYS = "days since 1899-12-30"  # in the place of a pattern

_DAYS_BEFORE_1970 = 25_569
_MOST_SPELLINGS = 24
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d{4}-\d\d",
        r"(?P<either>\d\d?[-/.] ?\d\d?[-/.] ?)(?:\d\d){1,2}",
        rf"(?:\d\d?\.?[- /]?)?{_MONTH}\.?,?[- /]?(?:\d\d){{1,2}}",
        rf"{_MONTH}\.?[- /]\d\d?,?[- /](?:\d\d){{1,2}}",
    ]
)
_ZONE = r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
_DATE = rf"(?i)^{_WEEKDAY}(?P<day>{_DAY})(?:(?:t|,? +| at | - )(?P<clock>{_CLOCK})(?P<zone>{_ZONE})?)?$"
_TIME_OF_DAY = rf"(?i)^{_CLOCK}$"


def read_dates(cells: pl.Series, date_format: DateFormat = None, *, strict: bool = True) -> tuple[pl.Series, list[str]]:
    """Read a column as `Datetime("us")` with no zone, and give the patterns that read it.

    Zoned cells are moved to UTC, and gaps are null. `date_format` is a strftime pattern, or the patterns found for
    earlier rows. It is tried first, and settles the order of day and month for cells in any other spelling. A cell that
    is no date raises ValueError, or is null when not `strict`.

    >>> read_dates(pl.Series(["4/13/2014 0:11", "2014-04-01T02:00:00+02:00"]))[0].dt.to_string("%F %R").to_list()
    ['2014-04-13 00:11', '2014-04-01 00:00']
    """
    formats = [date_format] if isinstance(date_format, str) else list(date_format or ())
    if cells.dtype in (pl.Date, pl.Datetime):
        return _as_utc(cells), formats
    text = _tidy(cells)
    dates = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True).alias(cells.name)
    pending = text.is_not_null().arg_true()
    for attempt in range(_MOST_SPELLINGS):
        rest = text if len(pending) == len(text) else text.gather(pending)
        if attempt == len(formats):
            if (spelling := _next_format(rest, formats)) is None:
                break
            formats.append(spelling)
        parsed = _apply(rest, formats[attempt])
        dates = parsed if rest is text else dates.scatter(pending, parsed)
        pending = pending.filter(parsed.is_null())
    if strict:
        for row in pending.filter(~find_gaps(text.gather(pending))).head(1):
            raise ValueError(
                f"Row {row + 1:,} has {text[row][:40]!r} in column {cells.name!r}, which cannot be read as a date; "
                "correct that cell, or give the spelling, as in --date-format '%d/%m/%Y %H:%M'."
            )
    return dates, formats


def looks_like_dates(sample: pl.Series, date_format: DateFormat = None) -> bool:
    """Whether most of some filled text cells are spelled like dates."""
    text = _tidy(sample)
    matches = text.str.contains(_DATE)
    if isinstance(date_format, str):
        matches |= _apply(text, date_format).is_not_null()
    return matches.sum() > 0.8 * len(text)


def looks_like_times_of_day(sample: pl.Series) -> bool:
    return parse_times_of_day(sample).count() > 0.9 * len(sample)


def parse_times_of_day(cells: pl.Series) -> pl.Series:
    """Read a column as `Time`, with null for whatever is not a time of day."""
    if cells.dtype == pl.Time:
        return cells
    text = _tidy(cells).str.replace(r"(?i) ?([ap]m)$", " $1")
    clocks = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
    times = pl.coalesce(pl.first().str.to_time(clock, strict=False) for clock in clocks)
    return text.to_frame().select(pl.when(pl.first().str.contains(_TIME_OF_DAY)).then(times)).to_series()


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.replace_many(["\u202f", "\xa0", "Sept "], [" ", " ", "Sep "])


def _as_utc(dates: pl.Series) -> pl.Series:
    if getattr(dates.dtype, "time_zone", None):
        dates = dates.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return dates.cast(pl.Datetime("us"))


def _apply(text: pl.Series, spelling: str) -> pl.Series:
    if spelling == SPREADSHEET_DAYS:
        seconds = ((text.cast(pl.Float64, strict=False) - _DAYS_BEFORE_1970) * 86_400).round()
        return (seconds * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    # Polars has a much faster parser for patterns with no fraction of a second.
    has_fractions = "%S%.f" in spelling and text.str.contains(r":\d\d?\.").any()
    pattern = spelling if has_fractions else spelling.replace("%S%.f", "%S")
    try:
        dates = _as_utc(text.str.to_datetime(pattern, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            f"--date-format {spelling!r} is not a usable pattern; write one such as '%d/%m/%Y %H:%M'."
        ) from error
    # %Y also takes the 13 of 4/4/13, which is for another spelling to read.
    return dates.scatter((dates < datetime(100, 1, 1)).arg_true(), None)


def _next_format(rest: pl.Series, known: list[str]) -> str | None:
    """The pattern of the first cell that is spelled in a new way."""
    # One spelling usually reads the whole column, so the first cell saves searching the rest.
    for cells in (rest.head(1), rest):
        dated = cells.filter(cells.str.contains(_DATE))
        for cell in dated.filter(dated.str.replace_all(r"\d", "0").is_first_distinct()).head(200):
            if (parts := re.match(_DATE, cell)) is None:
                continue
            spelling = _format_of(parts, bool(parts["either"]) and _is_day_first(rest, known))
            if spelling and spelling not in known:
                return spelling
    return None


def _format_of(parts: re.Match[str], is_day_first: bool) -> str | None:
    cell, day = parts.string, parts["day"]
    numbers = re.findall(r"\d+", day)
    year = "%Y" if len(numbers[-1]) == 4 else "%y"
    if parts["either"]:
        fields = ["%d", "%m", year] if is_day_first else ["%m", "%d", year]
    elif re.search("[A-Za-z]", day):
        fields = ["%d", year][-len(numbers) :]
        if fields == ["%y"]:
            return None  # "Apr 14" is a day or a year
    else:
        fields = ["%Y", "%m", "%d"]
    day = re.sub("[A-Za-z]+", lambda name: "%b" if len(name[0]) == 3 else "%B", day)
    spelling = re.sub("[A-Za-z]+", lambda name: "%a" if len(name[0]) == 3 else "%A", cell[: parts.start("day")])
    spelling += re.sub(r"\d+", lambda _: fields.pop(0), day)
    if clock := parts["clock"]:
        half = re.search("(?i)( ?)[ap]m", clock)
        spelling += cell[parts.end("day") : parts.start("clock")] + ("%I:%M" if half else "%H:%M")
        spelling += (":%S%.f" if clock.count(":") == 2 else "") + (f"{half[1]}%p" if half else "")
    return spelling + re.sub("[+-].*", "%#z", parts["zone"] or "")


def _is_day_first(cells: pl.Series, known: list[str]) -> bool:
    for spelling in known:
        if settled := re.match(r"(?:%[aA],? )?%-?([dem])\W+%-?[dem]", spelling):
            return settled[1] != "m"
    starts = cells.str.extract(r"^(?:[A-Za-z]+,? )?(\d\d?[-/.] ?\d\d?)[-/.]").drop_nulls().unique(maintain_order=True)
    pairs = {start: [int(number) for number in re.findall(r"\d+", start)] for start in starts}
    day_first = [start for start, (first, second) in pairs.items() if second <= 12 < first <= 31]
    month_first = [start for start, (first, second) in pairs.items() if first <= 12 < second <= 31]
    if bool(day_first) != bool(month_first):
        return bool(day_first)
    example = cells.filter(cells.str.contains((day_first or list(pairs))[0], literal=True))[0]
    cause = f"both {example!r} and dates that start {month_first[0]!r}" if day_first else f"dates such as {example!r}"
    parts = re.match(_DATE, example)
    choices = [_format_of(parts, order) for order in (True, False)] if parts else ["%d/%m/%Y", "%m/%d/%Y"]
    raise ValueError(
        f"Column {cells.name!r} has {cause}, so either the day or the month could come first; "
        f"say which with --date-format {choices[0]!r} or --date-format {choices[1]!r}."
    )
