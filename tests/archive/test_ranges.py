import pytest

from support.archives import store
from warcsieve.archive import ArchiveWriter

URL = "http://site.test/film"
FILM = b"0123456789"


def part(writer, first, last, total=10, etag="1", body=None):
    headers = {"Content-Range": f"bytes {first}-{last}/{total}", "ETag": etag}
    return store(writer, URL, body or FILM[first : last + 1], status=206, headers=headers)


@pytest.mark.parametrize(
    ("parts", "missing"),
    [
        ([(0, 9)], []),
        ([(6, 9), (0, 3), (2, 7), (3, 4)], []),
        ([(2, 3), (6, 7)], [(0, 1), (4, 5), (8, 9)]),
        ([(0, 4, 10, "old"), (5, 9)], [(0, 4)]),
        ([(0, 4, 11), (5, 9)], [(0, 4)]),
        ([(0, 9, "*")], [(10, None)]),
        ([(0, 9, 10, "1", b"012")], [(3, 9)]),
    ],
)
def test_parts_of_one_version_are_joined(parts, missing):
    with ArchiveWriter.open("archive") as writer:
        whole = writer.whole([part(writer, *details) for details in parts][-1])
        assert whole.missing == missing
        for start in range(11 if whole.complete else 0):
            assert b"".join(whole.chunks(start)) == FILM[start:]


def test_a_whole_copy_completes_a_later_part():
    with ArchiveWriter.open("archive") as writer:
        store(writer, URL, FILM, headers={"ETag": "1"})
        assert b"".join(writer.whole(part(writer, 4, 5)).chunks()) == FILM
