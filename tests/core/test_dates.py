from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legajo.core.dates import parse_end, parse_time
from legajo.errors import InvalidInput

SPELLINGS = (
    "2027-03-25|2027/3/25|20270325|25/03/2027|3/25/2027|25.3.27|25-Mar-27| 25 de MARZO del 2027 |"
    "jueves, 25 de marzo de 2027|March 25th, 2027|Thu, 25 Mar 2027 00:00:00 GMT|2027年3月25日"
)


@pytest.mark.parametrize("text", SPELLINGS.split("|"))
def test_a_day_however_it_is_spelled(text):
    assert parse_time(text) == datetime(2027, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2027-03-25 14:30", "2027-03-25T15:30:00+01:00", "25/3/2027 2:30 p. m.", "25 de marzo de 2027 a las 14:30"]
)
def test_a_time_is_given_in_utc(text):
    assert parse_time(text) == parse_end(text) == datetime(2027, 3, 25, 14, 30, tzinfo=UTC)


def test_day_or_month_first_is_never_guessed():
    with pytest.raises(InvalidInput, match="ambiguous"):
        parse_time("01/03/2027")
    assert parse_time("01/03/2027", day_first=True).date() == date(2027, 3, 1)
    assert parse_time("01/03/2027", day_first=False).date() == date(2027, 1, 3)
    assert parse_time("03/03/2027").date() == date(2027, 3, 3)


def test_only_a_whole_day_lasts_until_its_end():
    end = datetime(2027, 3, 25, 23, 59, 59, 999999, tzinfo=UTC)
    assert parse_end("2027-03-25") == parse_end(date(2027, 3, 25)) == end
    assert parse_end("20270325T1430") == datetime(2027, 3, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "mañana", "marzo de 2027", "2027-02-30", "31/31/2027", "0001-01-01", "9" * 5000])
def test_what_is_not_a_date_is_refused_briefly(text):
    with pytest.raises(InvalidInput, match="Write it as 2027-03-01") as raised:
        parse_time(text)
    assert len(str(raised.value)) < 200


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0139/-:. T+²", "12", "2027", "9999", "mar", "pm"]), max_size=12).map("".join))
def test_any_text_gives_a_time_or_a_clear_error(text):
    try:
        moment = parse_end(text)
    except InvalidInput:
        return
    assert moment.tzinfo is UTC
