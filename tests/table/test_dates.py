from datetime import date, datetime, time

import polars as pl
import pytest

from ebbscan.table.dates import parse_times_of_day, read_dates

MOMENT, DAY = datetime(2014, 4, 23, 15, 4), datetime(2014, 4, 23)


def parse_dates(cells, date_format=None):
    return read_dates(cells, date_format)[0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2014-04-23", DAY),
        ("2014/4/23", DAY),
        ("23.04.2014", DAY),
        ("23. 4. 2014", DAY),
        ("23-Apr-14", DAY),
        ("23APR2014", DAY),
        ("April 23, 2014", DAY),
        ("Wednesday, 23 April 2014", DAY),
        ("2014-04", datetime(2014, 4, 1)),
        ("Apr 2014", datetime(2014, 4, 1)),
        (" 2014-04-23 15:04 ", MOMENT),
        ("2014-04-23T15:04:00.000Z", MOMENT),
        ("2014-04-23 17:04:00+02:00", MOMENT),
        ("2014-04-23 10:04:00 -0500", MOMENT),
        ("2014-04-23 17:04:00+02", MOMENT),
        ("2014-04-23 15:04:00 UTC", MOMENT),
        ("Wed, 23 Apr 2014 15:04:00 GMT", MOMENT),
        ("4/23/2014 15:04:00", MOMENT),
        ("4/23/14 3:04 PM", MOMENT),
        ("23/04/14, 3:04pm", MOMENT),
        ("Apr 23, 2014 at 3:04:00\u202fPM", MOMENT),
    ],
)
def test_spellings(cell, expected):
    dates = parse_dates(pl.Series([cell, "n/a", None]))
    assert dates.dtype == pl.Datetime("us")
    assert dates.to_list() == [expected, None, None]


def test_spellings_may_be_mixed_in_one_column():
    cells = pl.Series(["01/02/1965", "1975-02-23T02:58:41.000Z", "1/13/65", "1 May 2014", "1 June 2014"])
    assert parse_dates(cells).dt.to_string("%F").to_list() == [
        "1965-01-02",
        "1975-02-23",
        "2065-01-13",
        "2014-05-01",
        "2014-06-01",
    ]


@pytest.mark.parametrize("cells", [["01/04/2014", "02/04/2014"], ["13/04/2014", "04/13/2014"], ["01.04.2014"]])
def test_an_open_order_is_refused(cells):
    with pytest.raises(ValueError, match="--date-format '%d"):
        parse_dates(pl.Series(cells))


def test_a_later_batch_may_bring_fractions_of_a_second():
    _, formats = read_dates(pl.Series(["2014-04-23 15:04:00"]))
    later = parse_dates(pl.Series(["2014-04-23 15:04:00", "2014-04-23 15:04:00.5"]), formats)
    assert later.to_list() == [MOMENT, MOMENT.replace(microsecond=500_000)]


def test_a_later_batch_is_read_like_the_first():
    _, formats = read_dates(pl.Series(["23/04/2014"]))
    later = parse_dates(pl.Series(["01/05/2014", "2/5/2014 8:00"]), formats)
    assert later.to_list() == [datetime(2014, 5, 1), datetime(2014, 5, 2, 8)]
    with pytest.raises(ValueError, match="Row 1 has '05/23/2014'"):
        parse_dates(pl.Series(["05/23/2014"]), formats)


def test_a_given_format_reads_digits_alone():
    assert parse_dates(pl.Series([20140423]), "%Y%m%d").to_list() == [DAY]


def test_typed_columns_pass_through_as_utc():
    zoned = pl.Series([datetime(2014, 4, 23, 17, 4)]).dt.replace_time_zone("Europe/Berlin")
    assert parse_dates(zoned).to_list() == [MOMENT]
    assert parse_dates(pl.Series([date(2014, 4, 23)])).to_list() == [DAY]


def test_times_of_day():
    cells = pl.Series(["23:59", "0:01:30", "12:05 AM", "1:00pm", "25:00", None])
    assert parse_times_of_day(cells).to_list() == [time(23, 59), time(0, 1, 30), time(0, 5), time(13), None, None]
