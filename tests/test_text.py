import pytest

from warcsieve.text import human_size, parse_size, printable


def test_control_characters_are_shown_and_not_obeyed():
    assert printable("é\x1b[2J\r\n\x9b\u202e\udcff") == r"é\x1b[2J\r\n\x9b\u202e\udcff"


@pytest.mark.parametrize(
    ("text", "size"), [(4096, 4096), ("500K", 512000), ("1.5 MB", 1572864), ("2GiB", 2 << 30)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "-1", "1,000", "big", "5X"])
def test_bad_sizes(text):
    with pytest.raises(ValueError, match="expected a size"):
        parse_size(text)


def test_sizes_for_people():
    assert [human_size(size) for size in (0, 1023, 1536, 5 << 30)] == [
        "0 B",
        "1023 B",
        "1.5 KB",
        "5.0 GB",
    ]
