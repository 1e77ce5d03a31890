"""Dates as terms, so that "in May 2023", "le 8 mai 2023" or "last week" favours the records of that time."""

import re
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import islice

from projections.languages import date_in_english, in_any_language

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_NAMES.split(), 1) for end in (None, 3)} | {
    "sept": 9
}
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_SPELLED = re.compile(rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})[.,]? (?:{_DAY}, ?|{_DAY} )?(\d{{4}})\b")
_YEAR = re.compile(r"\d{4}")
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")

_RECENT = ("today", "yesterday", "this_week", "last_week", "this_month", "last_month")
_PHRASES_MAX = 8
_DAY_LONG = timedelta(days=1)


@lru_cache(maxsize=4096)
def day_terms(day: date) -> list[str]:
    return _terms(day.year, day.month, day.day)


def named_date_terms(query: str) -> list[str]:
    """The terms of the months and days that a query names."""
    terms: list[str] = []
    if not _YEAR.search(query):
        return terms
    for before, month, after_comma, after, year in _SPELLED.findall(date_in_english(query).lower()):
        terms += _terms(int(year), _MONTHS[month], int(before or after_comma or after or 0))
    for year, month, day in _ISO.findall(query):
        terms += _terms(int(year), int(month), int(day or 0))
    return terms


def recent_days(query: str, today: date) -> list[tuple[tuple[int, int], tuple[str, ...]]]:
    """The span of each phrase that counts back from today, with the terms of the time that it means."""
    found = islice(_recent_phrases().finditer(query), _PHRASES_MAX)
    return [(match.span(), _recent_terms(str(match.lastgroup), today)) for match in found]


@cache
def _recent_phrases() -> re.Pattern[str]:
    groups = (f"(?P<{meaning}>{in_any_language(f'dates.recent.{meaning}')})" for meaning in _RECENT)
    return re.compile(rf"\b(?=\w)(?:{'|'.join(groups)})", re.IGNORECASE)


def _recent_terms(meaning: str, today: date) -> tuple[str, ...]:
    if meaning.endswith("month"):
        day = today if meaning == "this_month" else today.replace(day=1) - _DAY_LONG
        return (day_terms(day)[0],)
    since_sunday = today.weekday() + 1
    # People say "last week" of the week before this one, and also of the last few days.
    spans = {
        "today": (0, 0),
        "yesterday": (1, 1),
        "this_week": (0, 6),
        "last_week": (min(3, since_sunday), since_sunday + 6),
    }
    nearest, farthest = spans[meaning]
    return tuple(day_terms(today - ago * _DAY_LONG)[1] for ago in range(nearest, farthest + 1))


def _terms(year: int, month: int, day: int) -> list[str]:
    return [f"@{year}-{month}", f"@{year}-{month}-{day}"] if day else [f"@{year}-{month}"]
