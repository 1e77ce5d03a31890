"""Dates as files spell them. One that could be two different days is refused, never guessed."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil import parser

from projections.languages import date_in_english

DateOrder = Literal["dmy", "mdy"]

YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?![\d:])")
NUMBER = re.compile(r"\d+([.,]\d+)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Each of these spans some 1970 to 2100, and none overlaps another.
SPREADSHEET_DAYS = (25_569, 73_051)
UNIX_UNITS_PER_SECOND = (1, 10**3, 10**6, 10**9)
UNIX_SECONDS = (10**8, 4_102_444_800)


class Dates:
    """Reads one file's dates. Whether day or month comes first is `order`, or what its dates prove."""

    def __init__(self, order: DateOrder | None = None, evidence: Iterable[object] = ()) -> None:
        proven = {_proven_order(value) for value in evidence} - {None}
        self.order = order or (proven.pop() if len(proven) == 1 else None)

    def read(self, value: object) -> str | None:
        """The time in RFC 3339, or None for a blank. No zone means UTC. Raises `ValueError`."""
        text = "" if value is None else str(value).strip()
        if not text:
            return None
        try:
            time = self._parse(text)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except _Ambiguous:
            raise ValueError(
                f"The date {text!r} could be day first or month first. Pass --dates dmy or --dates mdy."
            ) from None
        except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
            raise ValueError(
                f"{text[:60]!r} cannot be read as a date. Write it as 2026-03-02 or 2026-03-02T09:00+01:00."
            ) from None
        return time.isoformat().replace("+00:00", "Z")

    def _parse(self, text: str) -> datetime:
        if NUMBER.fullmatch(text) and (time := _from_number(float(text.replace(",", ".")))):
            return time
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        text, order = date_in_english(text), None
        if match := YEAR_LAST.search(text):
            order = self.order or _proven_order(text)
            if order is None and int(match[1]) != int(match[2]):
                raise _Ambiguous
            if _proven_order(text) not in (order, None):
                raise ValueError  # dateutil would swap the two without a word.
        return _parse_spelled(text, day_first=order == "dmy")


class _Ambiguous(Exception):
    pass


def _proven_order(value: object) -> DateOrder | None:
    if match := YEAR_LAST.search(str(value).strip()):
        first, second = int(match[1]), int(match[2])
        if second <= 12 < first <= 31:
            return "dmy"
        if first <= 12 < second <= 31:
            return "mdy"
    return None


def _from_number(number: float) -> datetime | None:
    if SPREADSHEET_DAYS[0] <= number <= SPREADSHEET_DAYS[1]:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for units in UNIX_UNITS_PER_SECOND:
        if UNIX_SECONDS[0] <= number / units <= UNIX_SECONDS[1]:
            return datetime.fromtimestamp(number / units, UTC)
    return None


def _parse_spelled(text: str, *, day_first: bool) -> datetime:
    # dateutil reads "GMT+1" as POSIX does, an hour behind; people and JavaScript mean an hour ahead.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", re.sub(r" \([A-Za-z ]+\)$", "", text))
    if (match := re.match(r"\d{4}[/.-](\d\d?)[/.-]", text)) and int(match[1]) > 12:
        raise ValueError
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        # What the text leaves out comes from the default, so two defaults agree only on a whole date.
        first, second = (
            parser.parse(text, default=default, dayfirst=day_first)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
    if first != second:
        raise ValueError
    return first
