"""Reading times as callers write them, and writing them as RFC 3339. A day is a day in UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

NEVER = datetime.max.replace(tzinfo=UTC)
FORMS = (
    "ISO 8601 (2026-03-02T09:00:00Z), a date, Unix seconds or milliseconds, an age such as 14d or 2h, "
    "or words such as yesterday, last week, friday or in 3 days"
)

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_COUNTS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "a couple of": 2} | {
    word: count
    for count, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 1
    )
}
_SPAN = re.compile(
    r"(?:(?P<back>(?:in )?(?:last|past) )|(?P<forward>(?:in )?next |in ))?"
    rf"(?:(?P<number>\d+(?:\.\d+)?) ?|(?P<count>{'|'.join(_COUNTS)}) |(?<=last |past |next ))"
    r"(?P<unit>s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mo|months?|y|yrs?|years?)"
    r"(?:(?P<ago> ago)|(?P<hence> from now))?"
)
_DAYS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "this morning": 0,
    "tonight": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
_STEPS = {"last": -1, "previous": -1, "this": 0, "next": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_WEEKDAYS = {
    spelling: number
    for number, name in enumerate(
        ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
    )
    for spelling in (name, name[:3])
}
_WITH_CLOCK = re.compile(r"(.+?)(?: at)? (\d\d?)(?=:| ?[ap]m)(?::(\d\d))? ?([ap]m)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|(19|20)\d{6}")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SECONDS_FROM = 1e8
_MILLISECONDS_FROM = 1e11  # As seconds, this would be the year 5138.
_DAY = timedelta(days=1)


def parse_time(value: str | float, now: datetime, *, ahead: bool = False, day_end: bool = False) -> datetime:
    """An age or a weekday that names no direction counts back from now, or forward if `ahead`.

    A day, week or month stands for its first moment, or its last if `day_end`.
    """
    text = " ".join(word for word in str(value).lower().replace("_", " ").split() if word != "the")
    try:
        if text in ("now", "just now", "right now"):
            return now
        if days := _named_days(text, now.date(), ahead):
            first, last = days
            return (
                datetime.combine(last, time.max, UTC) if day_end else datetime.combine(first, time.min, UTC)
            )
        if span := _SPAN.fullmatch(text):
            return _moved(now, span, ahead)
        if (clock := _WITH_CLOCK.fullmatch(text)) and (days := _named_days(clock[1], now.date(), ahead)):
            return datetime.combine(days[0], _time_of_day(int(clock[2]), int(clock[3] or 0), clock[4]), UTC)
        if _NUMBER.fullmatch(text):
            number = float(text)
            if 0 < number < _SECONDS_FROM and (ahead or 1900 < number < 2200):
                raise ValueError  # Far likelier a year, or days without their unit, than a moment in 1970.
            return datetime.fromtimestamp(number / 1000 if number >= _MILLISECONDS_FROM else number, UTC)
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"is not a time. Give {FORMS}") from None


def _named_days(text: str, today: date, ahead: bool) -> tuple[date, date] | None:
    """The first and last day of what the text names, if that is a day or a period of the calendar."""
    which, _, name = text.rpartition(" ")
    step, monday = _STEPS.get(which), today - today.weekday() * _DAY
    if step is not None and name == "week":
        first = monday + 7 * step * _DAY
        return first, first + 6 * _DAY
    if step is not None and (months := _MONTHS_IN.get(name)):
        first = today + relativedelta(day=1, months=step * months - (today.month - 1) % months)
        return first, first + relativedelta(months=months, days=-1)
    if _DATE.fullmatch(text):
        day = date.fromisoformat(text)
    elif text in _DAYS:
        day = today + _DAYS[text] * _DAY
    elif name in _WEEKDAYS and which == "this":
        day = monday + _WEEKDAYS[name] * _DAY
    elif name in _WEEKDAYS and (step or which in ("", "on")):
        # "Friday" may be today. "Last Friday" and "next Friday" never are.
        direction = step or (1 if ahead else -1)
        day = today + (step or 0) * _DAY
        day += direction * (direction * (_WEEKDAYS[name] - day.weekday()) % 7) * _DAY
    else:
        return None
    return day, day


def _time_of_day(hour: int, minute: int, half: str | None) -> time:
    if half and hour > 12:
        raise ValueError
    return time(hour % 12 + 12 * (half == "pm") if half else hour, minute)


def _moved(now: datetime, span: re.Match[str], ahead: bool) -> datetime:
    count = float(span["number"] or _COUNTS.get(span["count"], 1))
    is_forward = (ahead or span["forward"] or span["hence"]) and not (span["back"] or span["ago"])
    count *= 1 if is_forward else -1
    if span["unit"].startswith("mo"):
        return now + relativedelta(months=int(count)) + (count - int(count)) * 30 * _DAY
    return now + timedelta(seconds=count * _UNIT_SECONDS[span["unit"][0]])


def rfc3339(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def age_days(moment: datetime, now: datetime) -> int:
    return max(0, (now - moment).days)
