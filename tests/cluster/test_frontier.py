"""The frontier's contract, and what two crawlers may do to one frontier."""

import contextlib
from dataclasses import replace

import pytest

from support.frontiers import FrontierContract, names, nearer, queued
from warcsieve.archive.frontier import UrlState

pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")

from warcsieve.cluster.database import Database, DatabaseAddress
from warcsieve.cluster.frontier import PostgresFrontier


@pytest.fixture(scope="module")
def database(postgres):
    with contextlib.closing(Database(DatabaseAddress(postgres.new_database()))) as opened:
        yield opened


@pytest.fixture
def db(database):
    database.rows("DELETE FROM urls")
    return database


class TestPostgres(FrontierContract):
    @pytest.fixture
    def frontier(self, db):
        return PostgresFrontier(db, 1)


class _HandedOn(PostgresFrontier):
    """As if another worker went on after each change."""

    def offer(self, entries, renew):
        new = super().offer(entries, renew)
        self.commit()
        return new

    def settle(self, entries, renew):
        super().settle(entries, renew)
        self.commit()


class TestPostgresAcrossCommits(FrontierContract):
    @pytest.fixture
    def frontier(self, db):
        return _HandedOn(db, 1)


def test_nothing_counts_before_its_commit_and_jobs_stay_apart(db):
    first = PostgresFrontier(db, 1)
    first.offer([queued("x")], nearer)
    assert PostgresFrontier(db, 1).queue_lengths() == {}
    first.commit()
    assert PostgresFrontier(db, 1).queue_lengths() == {"a.test": 1}
    assert PostgresFrontier(db, 2).queue_lengths() == {}


def test_two_crawlers_that_find_one_url_queue_it_once_with_the_better_claim(db):
    one, other = PostgresFrontier(db, 1), PostgresFrontier(db, 1)
    one.offer([queued("x", depth=5)], nearer)
    other.offer([queued("x", depth=2)], nearer)
    assert one.commit().waiting + other.commit().waiting == 1
    assert [entry.depth for entry in PostgresFrontier(db, 1).take("a.test", 9)] == [2]


def test_a_late_finder_does_not_undo_what_is_done(db):
    late, quick = PostgresFrontier(db, 1), PostgresFrontier(db, 1)
    late.offer([queued("x"), queued("y")], nearer)
    quick.offer([queued("x")], nearer)
    [taken] = quick.take("a.test", 1)
    quick.settle([replace(taken, state=UrlState.DONE, charged=True)], nearer)
    quick.commit()
    late.commit()
    assert names(PostgresFrontier(db, 1).take("a.test", 9)) == ["y"]
