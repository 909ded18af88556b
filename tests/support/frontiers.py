"""What the crawler may count on, whichever frontier it has."""

from dataclasses import replace

import pytest

from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState


def queued(name, host="a.test", **facts):
    return FrontierEntry(f"http://{host}/{name}", host, state=UrlState.QUEUED, **facts)


def names(entries):
    return [entry.url.rpartition("/")[2] for entry in entries]


def nearer(entry, rival):
    is_nearer = rival.depth < entry.depth
    entry.depth = min(entry.depth, rival.depth)
    return is_nearer


class FrontierContract:
    """A subclass gives the fixture `frontier`."""

    def test_a_url_is_new_once_for_each_kind(self, frontier):
        assert names(frontier.offer([queued("x"), queued("y")], nearer)) == ["x", "y"]
        again = [queued("y"), queued("z"), queued("x", kind=UrlKind.GUESS)]
        assert frontier.offer(again, nearer) == again[1:]
        assert frontier.offer([], nearer) == []
        assert frontier.queue_lengths() == {"a.test": 4}

    def test_a_known_entry_keeps_what_its_renewal_changes(self, frontier):
        frontier.offer([queued("x", depth=3), queued("y", depth=3)], nearer)
        assert frontier.offer([queued("x", depth=1), queued("y", depth=5)], nearer) == []
        assert [entry.depth for entry in frontier.in_state(UrlState.QUEUED)] == [1, 3]

    def test_entries_are_taken_once_by_rank_depth_and_age(self, frontier):
        entries = [queued("stray", rank=9), queued("old", depth=2), queued("other", "b.test")]
        frontier.offer([*entries, queued("new", depth=2), queued("near", depth=1)], nearer)
        taken = frontier.take("a.test", 3)
        assert names(taken) == ["near", "old", "new"]
        assert {entry.state for entry in taken} == {UrlState.ACTIVE}
        assert names(frontier.take("a.test", 3)) == ["stray"]
        assert frontier.take("a.test", 3) == []
        assert frontier.queue_lengths() == {"b.test": 1}

    def test_an_entry_that_is_handed_back_keeps_its_turn(self, frontier):
        frontier.offer([queued("x"), queued("y"), queued("z")], nearer)
        x, y = frontier.take("a.test", 2)
        frontier.settle(
            [replace(y, state=UrlState.QUEUED), replace(x, state=UrlState.DONE)], nearer
        )
        assert names(frontier.take("a.test", 9)) == ["y", "z"]
        assert names(frontier.in_state(UrlState.DONE)) == ["x"]

    @pytest.mark.parametrize("name", ["plain", "x?password=hunter2"])
    def test_every_field_comes_back(self, frontier, name):
        url = f"http://a.test/{name}"
        entry = FrontierEntry(
            *(url, "a.test", UrlKind.FILE, 2, True, True, False, url, url, 3, 4),
            *(UrlState.FAILED, True, 5, True, 503, "busy", f'[["{url}", true]]', "a form", 7),
        )
        frontier.settle([entry], nearer)
        assert frontier.get(url) == entry
        assert list(frontier.seeds()) == [entry]
        assert frontier.get(url, UrlKind.GUESS) is None
        assert frontier.get("") is None
        assert frontier.offer([queued(name, depth=9)], nearer) == []
