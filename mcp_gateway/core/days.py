"""The days that words name: yesterday, friday, last month, March 2."""

import contextlib
import re
from datetime import UTC, date, datetime, timedelta

from dateutil.relativedelta import relativedelta

_DAYS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "earlier today": 0,
    "this day": 0,
    "tonight": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
_PARTS_OF_DAY = ("morning", "afternoon", "evening", "night")
_STEPS = {"last": -1, "previous": -1, "this": 0, "next": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_WEEKDAYS = {
    spelling: number
    for number, name in enumerate(
        ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
    )
    for spelling in (name, name[:3])
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|(19|20)\d{6}")
_DATE_PUNCTUATION = re.compile(r",|(?<=\d)(?:st|nd|rd|th)\b(?: of)?")
# None of these leaves in doubt which number is the month.
_DATE_FORMS = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%Y/%m/%d")
_MONTH_FORMS = ("%B %Y", "%b %Y", "%Y-%m")
_DAY = timedelta(days=1)


def named_days(text: str, today: date, ahead: bool) -> tuple[date, date] | None:
    """The first and last day of what a lower-case text names, if that is a day or a period of the calendar.

    A weekday, or a date without its year, is the latest such day, or the next if `ahead`.
    """
    which, _, name = text.rpartition(" ")
    step = _STEPS.get(which)
    if step is not None and name == "week":
        first = today + (7 * step - today.weekday()) * _DAY
        return first, first + 6 * _DAY
    if step is not None and (months := _MONTHS_IN.get(name)):
        first = today + relativedelta(day=1, months=step * months - (today.month - 1) % months)
        return first, first + relativedelta(months=months, days=-1)
    if month := _spelled(text, _MONTH_FORMS):
        return month, month + relativedelta(months=1, days=-1)
    if name in _PARTS_OF_DAY and text not in _DAYS:
        text = "today" if which == "this" else which
    day = _by_name(text, today, ahead) or _by_date(text, today, ahead)
    return (day, day) if day else None


def _by_name(text: str, today: date, ahead: bool) -> date | None:
    if text in _DAYS:
        return today + _DAYS[text] * _DAY
    which, _, name = text.rpartition(" ")
    step = _STEPS.get(which)
    if name in _WEEKDAYS and which == "this":
        return today + (_WEEKDAYS[name] - today.weekday()) * _DAY
    if name in _WEEKDAYS and (step or not which):
        # "Friday" may be today. "Last Friday" and "next Friday" never are.
        direction = step or (1 if ahead else -1)
        day = today + (step or 0) * _DAY
        return day + direction * (direction * (_WEEKDAYS[name] - day.weekday()) % 7) * _DAY
    return None


def _by_date(text: str, today: date, ahead: bool) -> date | None:
    if _ISO_DATE.fullmatch(text):
        return date.fromisoformat(text)
    text = _DATE_PUNCTUATION.sub("", text)
    if day := _spelled(text, _DATE_FORMS):
        return day
    for year in (today.year, today.year + (1 if ahead else -1)):
        if (day := _spelled(f"{text} {year}", _DATE_FORMS)) and (day >= today if ahead else day <= today):
            return day
    return None


def _spelled(text: str, forms: tuple[str, ...]) -> date | None:
    for form in forms:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC).date()
    return None
