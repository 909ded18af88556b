import errno
import fcntl

import pytest

from warcsieve import locking
from warcsieve.archive.locks import Lock


def test_a_folder_is_locked_until_closed_and_gains_no_file(tmp_path):
    with locking.opened(tmp_path) as second:
        with locking.opened(tmp_path) as first:
            assert locking.lock(first)
            assert not locking.lock(second, patience=0.01)
            assert not locking.lock_if_supported(second)
        assert locking.lock(second)
    assert not list(tmp_path.iterdir())


def test_a_file_system_without_locks_stops_only_those_who_need_one(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with locking.opened(tmp_path) as folder:
        assert locking.lock_if_supported(folder)
    with pytest.raises(OSError, match="No locks"):
        Lock(tmp_path, "writer").acquire()


def test_an_archive_cannot_point_its_lock_at_another_place(tmp_path):
    (tmp_path / "locks").mkdir()
    (tmp_path / "locks/writer").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OSError, match="symbolic link"):
        Lock(tmp_path, "writer").acquire()
    assert not (tmp_path / "elsewhere").exists()
