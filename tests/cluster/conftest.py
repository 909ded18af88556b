import pytest

from support.cluster_servers import S3, NotInstalled, Postgres


def _running(server):
    try:
        unstarted = server()
    except NotInstalled as missing:
        pytest.skip(f"the cluster's tests need real servers: {missing}")
    with unstarted as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")
    yield from _running(Postgres)


@pytest.fixture(scope="session")
def s3():
    yield from _running(S3)


@pytest.fixture
def cluster(postgres, tmp_path):
    """With a database and a folder store of its own, and no worker yet."""
    from support.cluster import Cluster

    with Cluster(postgres.new_database(), tmp_path / "store", tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def staffed(postgres, tmp_path_factory):
    """With two workers, whose short batches leave no room for what only memory holds."""
    from support.cluster import Cluster

    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(postgres.new_database(), folder / "store", folder) as made:
        made.workers = [made.worker("--batch-time", "0.1") for _ in range(2)]
        for worker in made.workers:
            worker.says("has joined")
        yield made
        for worker in made.workers:
            assert "handed back" not in worker.stop()
