"""A job is data, and what is set up wrongly is named."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest

pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")

from support.cluster import Cluster, kept_in, links
from support.cluster_servers import PASSWORD, USER
from support.commands import wait_until, warcsieve
from support.origin import Reply, bound_to_new_port
from warcsieve.cluster.commissions import Commission
from warcsieve.cluster.faults import StoreDown
from warcsieve.cluster.store import Store
from warcsieve.cluster.terms import Machine, Terms
from warcsieve.errors import UsageError
from warcsieve.http.addresses import AddressRefused
from warcsieve.settings.memory import Value
from warcsieve.settings.seeds import Seed
from warcsieve.settings.table import SETTINGS

MACHINE = Machine(False, None, None, 1, 1, 30)


@pytest.fixture(scope="module")
def submitted(postgres, tmp_path_factory):
    """A cluster with no worker, and the terms of its one job."""
    folder = tmp_path_factory.mktemp("submitted")
    with Cluster(postgres.new_database(), folder / "store", folder) as cluster:
        (folder / "rules.txt").write_text("-*.zip")
        with bound_to_new_port() as nobody:
            seed = f"http://127.0.0.1:{nobody.getsockname()[1]}/"
            crawl = cluster.submit(seed, "--rules-file", "rules.txt").says("Waiting for a worker")
        crawl.kill()
        (folder / "rules.txt").unlink()
        yield cluster, Terms.unpack(cluster.rows("SELECT terms FROM jobs")[0][0])


def test_a_job_names_no_program_file_or_proxy_of_the_workers(submitted, tmp_path):
    own = tmp_path / "own"
    own.write_text("-*.secret")
    naming = [key for key, each in SETTINGS.items() if each.metavar in ("FILE", "DIR", "PATH")]
    planted = [Value(key, str(own), "job") for key in (*naming, "chromium") if key != "rules_file"]
    planted += [Value("upstream_proxy", "http://127.0.0.1:1", "job")]
    planted += [Value(key, True, "job") for key in ("keep_secrets", "profile")]
    _, terms = submitted

    job = msgspec.structs.replace(terms, settings=(*terms.settings, *planted)).job_on(
        MACHINE, tmp_path / "job"
    )

    assert {"cookies", "trust_ca", "seeds_file", "archive", "ca_dir"} <= set(naming)
    assert [rule.text for rule in job.rules] == ["-*.zip"]
    assert job == terms.job_on(MACHINE, tmp_path / "job")


@pytest.mark.parametrize("key", ["rules_file", "preset"])
def test_a_path_in_the_place_of_rules_is_not_read(submitted, tmp_path, key):
    (own := tmp_path / "own.yaml").write_text("-*.secret")
    terms = msgspec.structs.replace(submitted[1], settings=(Value(key, str(own), "job"),))
    with pytest.raises(UsageError) as refusal:
        terms.job_on(MACHINE, tmp_path / "job")
    assert ".secret" not in str(refusal.value)


def test_a_seed_cannot_be_a_local_file(submitted, tmp_path):
    seed = Seed((tmp_path / "own").as_uri(), None, False)
    with pytest.raises(UsageError, match="a seed of the job"):
        msgspec.structs.replace(submitted[1], seeds=(seed,)).job_on(MACHINE, tmp_path / "job")


def test_a_seed_that_moves_to_a_private_address_is_refused_in_a_later_batch(
    submitted, tmp_path, monkeypatch
):
    answers = iter(["93.184.216.34", "127.0.0.1"])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", [next(answers)])])
    terms = msgspec.structs.replace(submitted[1], seeds=(Seed("http://site.test/", None, False),))
    commission = Commission(terms, Machine(True, None, None, 1, 1, 30), tmp_path / "job")

    asyncio.run(commission.guard(pytest.fail).resolve("site.test"))

    with pytest.raises(AddressRefused, match="loopback"):
        asyncio.run(commission.guard(pytest.fail).resolve("site.test"))


def test_a_worker_touches_only_its_files_in_a_folder_that_was_made_for_a_job(tmp_path):
    (tmp_path / "1").mkdir()
    (file := tmp_path / f"batch-{'0' * 32}.warc.gz").write_text("own")
    made = Store.create(str(tmp_path))
    for attempt in (
        lambda: Store(str(tmp_path), "1").check(),
        lambda: Store(str(tmp_path), "1").put(file),
        lambda: Store(str(tmp_path / "1"), ".."),
        lambda: made.read(f"../{file.name}", 0, 3),
        lambda: made.read("warcsieve-job", 0, 1),
    ):
        with pytest.raises(StoreDown):
            attempt()
    assert not list((tmp_path / "1").iterdir())


def test_only_the_workers_own_flag_opens_private_addresses(cluster, serve):
    site = serve({"/": links("a"), "/a": "a"})
    cluster.worker(private=False)

    refused = cluster.run(site.url(), site.url("/a"), "--allow-private", status=1)

    assert "only if it was started with --allow-private" in refused.stderr
    assert f"{site.url('/a')}: 127.0.0.1 is a loopback address; a worker goes" in refused.stderr
    assert not site.connections


def test_a_private_host_is_left_to_the_workers_that_may_enter_it(cluster, serve):
    release = threading.Event()
    site = serve({"/": lambda _: release.wait() and links("a"), "/a": "a"})
    try:
        crawl = cluster.submit(site.url(), "--timeout", 300)
        assert "--allow-private" in crawl.says("Waiting for a worker").output
        allowing = cluster.worker()
        wait_until(lambda: site.seen("/"), "the first request")
        public = cluster.worker(private=False).says("Working on job")
        allowing.stop()
        crawl.says(f"{site.authority} leads to a private address, and waits")
        assert len(site.seen("/")) == 1
    finally:
        release.set()

    cluster.worker()

    crawl.ends()
    assert [url for url, *_ in kept_in("archive")] == [site.url(), site.url("/a")]
    assert "handed back" not in public.stop()


def test_libpqs_variables_work_and_the_password_is_written_nowhere(cluster, postgres, serve):
    site = serve({"/": Reply("home")})
    name = cluster.url.rpartition("/")[2]
    variables = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGDATABASE": name}
    cluster.environment |= variables | {"PGUSER": USER, "PGPASSWORD": PASSWORD}
    worker = cluster.start("worker", "--cluster", "postgresql://", "--allow-private", "-v")

    done = cluster.run(site.url(), "-o", "site", "--no-check", "-v", command="mirror")

    assert len(kept_in("site/_archive")) == 1
    assert PASSWORD not in done.stdout + done.stderr + worker.stop()
    homes = [os.environ[f"XDG_{kind}_HOME"] for kind in ("CONFIG", "DATA", "STATE")]
    files = [file for root in (".", *homes) for file in Path(root).rglob("*") if file.is_file()]
    assert not [file for file in files if PASSWORD.encode() in file.read_bytes()]


def error_of(*arguments, status, **options):
    said = warcsieve(*arguments, status=status, **options).stderr
    assert "hunter2" not in said and len(said.splitlines()) == 1, said
    assert not Path("archive").exists()
    return said


def test_a_wrong_address_is_named(postgres):
    with bound_to_new_port() as nobody:
        closed = f"postgresql://me:hunter2@127.0.0.1:{nobody.getsockname()[1]}/crawls"
        assert "refused" in error_of("worker", "--cluster", closed, status=1)
    for address, cause, status in [
        (postgres.url().replace(PASSWORD, "not-hunter2"), "password authentication failed", 1),
        (postgres.url("nowhere"), 'database "nowhere" does not exist', 1),
        ("mysql://me:hunter2@127.0.0.1/crawls", "expected a PostgreSQL address", 2),
        ("postgresql://127.0.0.1:hunter2/crawls", "expected a PostgreSQL address", 2),
        ("postgresql://me:a@hunter2@127.0.0.1/crawls", "%40", 2),
    ]:
        options = "--cluster", address, "--store", "store"
        assert cause in error_of("crawl", "http://127.0.0.1:1/", *options, status=status)


def test_a_database_with_no_connection_left_names_the_setting(cluster):
    cluster.rows(f"CREATE ROLE latecomer LOGIN CONNECTION LIMIT 0 PASSWORD '{PASSWORD}'")
    address = cluster.url.replace(USER, "latecomer")
    assert "raise max_connections" in error_of("worker", "--cluster", address, status=1)


def test_a_wrong_store_is_named(postgres, s3):
    crawl = "crawl", "http://127.0.0.1:1/", "--cluster", postgres.new_database()
    bucket = f"s3://{s3.new_bucket()}"
    for store, variables, cause in [
        (bucket, {"AWS_ACCESS_KEY_ID": ""}, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        (bucket, {"AWS_SECRET_ACCESS_KEY": "not-hunter2"}, "signature"),
        ("s3://absent/crawl", {}, "bucket does not exist"),
    ]:
        environment = os.environ | s3.environment | variables
        assert cause in error_of(*crawl, "--store", store, status=1, env=environment)
    assert "needs --store" in error_of(*crawl, status=2)
    assert "never reach" in error_of(*crawl, "--store", "store", "--keep-secrets", status=2)


def test_mixed_versions_and_a_newer_schema_are_refused(submitted):
    cluster, _ = submitted
    cluster.rows("UPDATE jobs SET version = '0.0.1'")
    said = error_of("worker", "--cluster", cluster.url, status=1)
    assert "runs warcsieve 0.0.1" in said
    assert "SELECT warcsieve.drop_job(1)" in said
    cluster.rows("""
        WITH new AS (INSERT INTO procrastinate_workers (last_heartbeat)
            VALUES (now() + interval '1 hour') RETURNING id)
        INSERT INTO workers SELECT id, '0.0.2', 'old', false, '{}' FROM new
    """)
    assert "worker old at" in error_of("worker", "--cluster", cluster.url, status=1)
    cluster.rows("UPDATE format SET number = number + 1")
    assert "a newer warcsieve" in error_of("worker", "--cluster", cluster.url, status=1)


@pytest.mark.parametrize("command", [["worker"], ["crawl", "http://127.0.0.1:1/", "--store", "s"]])
def test_a_missing_extra_is_named(command):
    without = "import sys; sys.modules['procrastinate'] = None; from warcsieve.cli.main import main"
    arguments = [sys.executable, "-c", f"{without}; main()", *command, "--cluster", "postgresql://"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, "pip install '.[cluster]'" in done.stderr) == (2, True)
