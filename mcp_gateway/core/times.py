"""Reading times as callers write them, and writing them as RFC 3339. A day is a day in UTC."""

import re
from datetime import UTC, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from mcp_gateway.core.days import named_days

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
_CLOCK = re.compile(
    r"(?:(?P<day>.+?) )??(?:at )?(?P<hour>\d\d?)(?=:| ?[ap]m)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?"
)
_EDGE = re.compile(r"(?:start|beginning|(?P<end>end)) of (?P<period>.+)")
_PREPOSITION = re.compile(r"^(?:since|until|as of|on) ")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SECONDS_FROM = 1e8
_MILLISECONDS_FROM = 1e11  # As seconds, this would be the year 5138.
_DAY = timedelta(days=1)


def parse_time(value: str | float, now: datetime, *, ahead: bool = False, day_end: bool = False) -> datetime:
    """An age, a weekday or an hour that names no direction counts back from now, or forward if `ahead`.

    A day, week or month stands for its first moment, or its last if `day_end`.
    """
    text = " ".join(word for word in str(value).lower().replace("_", " ").split() if word != "the")
    try:
        if moment := _from_words(_PREPOSITION.sub("", text), now, ahead, day_end):
            return moment
        if _NUMBER.fullmatch(text):
            number = float(text)
            if 0 < number < _SECONDS_FROM and (ahead or 1900 < number < 2200):
                raise ValueError  # Far likelier a year, or days without their unit, than a moment in 1970.
            return datetime.fromtimestamp(number / 1000 if number >= _MILLISECONDS_FROM else number, UTC)
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"is not a time. Give {FORMS}") from None


def _from_words(text: str, now: datetime, ahead: bool, day_end: bool) -> datetime | None:
    today = now.date()
    if text in ("now", "just now", "right now"):
        return now
    if edge := _EDGE.fullmatch(text):
        text, day_end = edge["period"], bool(edge["end"])
        text = f"this {text}" if text in ("day", "week", "month", "quarter", "year") else text
    if days := named_days(text, today, ahead):
        first, last = days
        return datetime.combine(last, time.max, UTC) if day_end else datetime.combine(first, time.min, UTC)
    if span := _SPAN.fullmatch(text):
        return None if edge else _moved(now, span, ahead)
    if edge or not (clock := _CLOCK.fullmatch(re.sub(r"\bnoon$", "12pm", text))):
        return None
    at = _time_of_day(int(clock["hour"]), int(clock["minute"] or 0), clock["half"])
    if not clock["day"]:  # The last time that the clock showed this, or the next.
        until_then = (datetime.combine(today, at, UTC) - now) % (_DAY if ahead else -_DAY)
        return now + until_then
    days = named_days(clock["day"], today, ahead)
    return datetime.combine(days[0], at, UTC) if days else None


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


def span_in_words(span: timedelta) -> str:
    """Such as "3 minutes", rounded down."""
    seconds = max(0, int(span.total_seconds()))
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("second", 1))
    return f"{seconds // size} {unit}{'s' * (seconds // size != 1)}"


def age_days(moment: datetime, now: datetime) -> int:
    return max(0, (now - moment).days)
