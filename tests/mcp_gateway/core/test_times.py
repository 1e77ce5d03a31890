from datetime import UTC, datetime

import pytest

from mcp_gateway.core.times import parse_time

WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("words", "since", "until", "expires"),
    [
        ("today", "03-04 00:00", "03-04 23:59", "03-04 23:59"),
        (" Yesterday ", "03-03 00:00", "03-03 23:59", "03-03 23:59"),
        ("tomorrow", "03-05 00:00", "03-05 23:59", "03-05 23:59"),
        ("the day before yesterday", "03-02 00:00", "03-02 23:59", "03-02 23:59"),
        ("this week", "03-02 00:00", "03-08 23:59", "03-08 23:59"),
        ("last_week", "02-23 00:00", "03-01 23:59", "03-01 23:59"),
        ("next week", "03-09 00:00", "03-15 23:59", "03-15 23:59"),
        ("last month", "02-01 00:00", "02-28 23:59", "02-28 23:59"),
        ("next quarter", "04-01 00:00", "06-30 23:59", "06-30 23:59"),
        ("this year", "01-01 00:00", "12-31 23:59", "12-31 23:59"),
        ("friday", "02-27 00:00", "02-27 23:59", "03-06 23:59"),
        ("Wed", "03-04 00:00", "03-04 23:59", "03-04 23:59"),
        ("last wednesday", "02-25 00:00", "02-25 23:59", "02-25 23:59"),
        ("next wednesday", "03-11 00:00", "03-11 23:59", "03-11 23:59"),
        ("this friday", "03-06 00:00", "03-06 23:59", "03-06 23:59"),
        ("since yesterday", "03-03 00:00", "03-03 23:59", "03-03 23:59"),
        ("this afternoon", "03-04 00:00", "03-04 23:59", "03-04 23:59"),
        ("on friday night", "02-27 00:00", "02-27 23:59", "03-06 23:59"),
        ("March 2nd, 2026", "03-02 00:00", "03-02 23:59", "03-02 23:59"),
        ("4 Mar", "03-04 00:00", "03-04 23:59", "03-04 23:59"),
        ("2026/03/02", "03-02 00:00", "03-02 23:59", "03-02 23:59"),
        ("February 2026", "02-01 00:00", "02-28 23:59", "02-28 23:59"),
        ("9am", "03-04 09:00", "03-04 09:00", "03-05 09:00"),
        ("at 15:30", "03-03 15:30", "03-03 15:30", "03-04 15:30"),
        ("3 days", "03-01 12:00", "03-01 12:00", "03-07 12:00"),
    ],
)
def test_words_for_days_are_read_by_the_argument_that_holds_them(words, since, until, expires):
    ways = ({}, {"day_end": True}, {"day_end": True, "ahead": True})
    read = [f"{parse_time(words, WEDNESDAY, **way):%Y-%m-%d %H:%M}" for way in ways]
    assert read == [f"2026-{moment}" for moment in (since, until, expires)]


@pytest.mark.parametrize("ahead", [False, True])
@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("3 days ago", "03-01 12:00"),
        ("an hour ago", "03-04 11:00"),
        ("half an hour ago", "03-04 11:30"),
        ("two months ago", "01-04 12:00"),
        ("the past week", "02-25 12:00"),
        ("last 24 hours", "03-03 12:00"),
        ("last hour", "03-04 11:00"),
        ("in 2 weeks", "03-18 12:00"),
        ("a month from now", "04-04 12:00"),
        ("yesterday at 3pm", "03-03 15:00"),
        ("tomorrow 09:30", "03-05 09:30"),
        ("yesterday at noon", "03-03 12:00"),
        ("the start of last week", "02-23 00:00"),
        ("end of the month", "03-31 23:59:59.999999"),
    ],
)
def test_words_that_name_their_direction_mean_one_moment(words, moment, ahead):
    assert parse_time(words, WEDNESDAY, ahead=ahead) == datetime.fromisoformat(f"2026-{moment}Z")


@pytest.mark.parametrize(
    "words",
    [
        "soon",
        "last",
        "week",
        "as",
        "today 25:00",
        "today 17am",
        "9999999 months",
        "02/03/2026",
        "night",
        "end of 3 days",
    ],
)
def test_other_words_are_refused_with_the_forms_that_work(words):
    with pytest.raises(ValueError, match="yesterday"):
        parse_time(words, WEDNESDAY)


def test_a_date_without_its_year_is_the_nearest_in_the_arguments_direction():
    read = [
        parse_time(day, WEDNESDAY, ahead=ahead).year for day in ("Jan 5", "Dec 1") for ahead in (False, True)
    ]
    assert read == [2026, 2027, 2025, 2026]
