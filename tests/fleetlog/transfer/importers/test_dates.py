from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.transfer.importers.dates import Dates


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T09:00:00Z",
        "2026-03-14 09:00",
        "2026-03-14T10:00:00.000000000+01:00",
        "2026/3/14 9:00",
        "14/03/2026 09:00",
        "3/14/26 9:00 AM",
        "14.03.2026 09:00",
        "March 14, 2026 9:00",
        "14-Mar-2026 09:00 UTC",
        "Sat Mar 14 2026 10:00:00 GMT+0100 (Central European Time)",
        1773478800,
        "1773478800000",
        "46095,375",
    ],
)
def test_every_spelling_of_a_time_reads_the_same(spelling):
    assert Dates().read(spelling) == "2026-03-14T09:00:00Z"


@pytest.mark.parametrize("evidence", [[], ["2026-03-14"], ["14/03/2026", "03/14/2026"]])
@pytest.mark.parametrize("text", ["02/03/2026", "2.3.26", "Mon 02/03/2026", "09:00 02-03-2026"])
def test_a_date_that_could_be_two_days_is_refused_with_the_way_out(text, evidence):
    with pytest.raises(ValueError, match="--dates dmy"):
        Dates(evidence=evidence).read(text)


def test_the_option_or_another_date_in_the_file_settles_the_order():
    assert Dates("mdy").read("02/03/2026") == "2026-02-03T00:00:00Z"
    assert Dates(evidence=["14/03/2026"]).read("02/03/2026") == "2026-03-02T00:00:00Z"


@pytest.mark.parametrize(
    "text",
    ["soon", "March 2026", "09:00", "12", "2026-02-30", "2026-14-03", "03/14/2026", "2026-03-14 09:00 XYZ"],
)
def test_a_partial_or_impossible_date_is_refused(text):
    with pytest.raises(ValueError, match="cannot be read as a date"):
        Dates("dmy").read(text)


@settings(derandomize=True, deadline=None)
@given(st.dates(datetime(1971, 1, 1, tzinfo=UTC).date(), datetime(2099, 1, 1, tzinfo=UTC).date()))
def test_a_stated_order_reads_any_day_back(day):
    for order, pattern in {"dmy": "%d/%m/%Y", "mdy": "%m-%d-%Y"}.items():
        assert Dates(order).read(day.strftime(pattern)) == f"{day}T00:00:00Z"
