import pytest

from warcsieve.dates import parse_date, parse_duration


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024", "2024-01-01T00:00:00.000000Z", "2024-12-31T23:59:59.999999Z"),
        ("2024-02", "2024-02-01T00:00:00.000000Z", "2024-02-29T23:59:59.999999Z"),
        ("2024-12-31", "2024-12-31T00:00:00.000000Z", "2024-12-31T23:59:59.999999Z"),
        ("2024-03-01 12:30", "2024-03-01T12:30:00.000000Z", "2024-03-01T12:30:59.999999Z"),
        ("20240301123005", "2024-03-01T12:30:05.000000Z", "2024-03-01T12:30:05.999999Z"),
        ("2024-03-01T12:00:00+02:00", "2024-03-01T10:00:00.000000Z", "2024-03-01T10:00:00.000000Z"),
        ("2024-03-01T12:00:00.5Z", "2024-03-01T12:00:00.500000Z", "2024-03-01T12:00:00.500000Z"),
    ],
)
def test_a_date_names_a_period(text, first, last):
    assert (parse_date(text), parse_date(text, end=True)) == (first, last)


@pytest.mark.parametrize("text", ["", "yesterday", "01/02/2024", "2024-13", "2024-02-30", "24"])
def test_a_bad_date_shows_the_forms_that_work(text):
    with pytest.raises(ValueError, match="expected a date such as 2026-03-01"):
        parse_date(text)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30s", 30), ("1h", 3600), ("1h30m", 5400), ("7d", 604800), ("250ms", 0.25), (".5", 0.5)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "h", "-1", "1h30", "1,5", "nan", "1 year", True])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="expected a duration"):
        parse_duration(text)
