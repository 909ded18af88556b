"""The frontier's contract, in an archive's index. `tests/cluster` has it in PostgreSQL."""

import pytest

from support.frontiers import FrontierContract
from warcsieve.archive import ArchiveWriter
from warcsieve.archive.frontier import SqliteFrontier


class TestSqlite(FrontierContract):
    @pytest.fixture
    def frontier(self, tmp_path):
        with ArchiveWriter.open(tmp_path / "archive") as writer:
            yield SqliteFrontier(writer.db, writer.run_id)
