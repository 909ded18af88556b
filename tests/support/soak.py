"""Kills real warcsieve processes at seeded moments, and checks what each leaves behind.

A round gives one job several kills, then lets it end. Where a kill lands depends on the machine,
so the checks hold for any moment. Run as a program, this is the long soak.
"""

import argparse
import contextlib
import http.client
import os
import random
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from support import foreign
from support.archives import snapshot, store
from support.commands import WARCSIEVE, wait_until, warcsieve
from support.histories import SITE, contents, files_holding, without_index, write_history
from support.origin import Origin, Reply, redirect
from support.proxy import start_proxy
from warcsieve.archive import Archive, ArchiveWriter, opening
from warcsieve.archive.locks import Lock
from warcsieve.archive.upkeep.verification import verify
from warcsieve.export import export_archive
from warcsieve.policy.job import Job

PAGES = 40
KILLS_PER_ROUND = 8


def site_files(rng):
    """A tree in which each file has one link to it, so that a lost link loses a file."""
    files = {}
    for number in range(PAGES):
        children = [child for child in (2 * number + 1, 2 * number + 2) if child < PAGES]
        links = "".join(f'<a href="/{child}.html">page</a>' for child in children)
        files[f"/{number}.html"] = f'<h1>{number}</h1>{links}<img src="/{number}.bin">'.encode()
        size = 1_500_000 if number % 13 == 5 else 2000
        files[f"/{number}.bin"] = rng.randbytes(size) if number % 3 else b"\0the same"
    return files


def media_type(target):
    return "text/html" if target.endswith(".html") else "application/octet-stream"


def kill_when(arguments, is_due, rng):
    """Says whether the kill came before the process ended by itself."""
    with tempfile.TemporaryFile() as log:
        command = [WARCSIEVE, *map(str, arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, start_new_session=True, **streams)
        try:
            while process.poll() is None and not is_due():
                time.sleep(0.002)
            time.sleep(rng.choice([0, 0.002, 0.02]) * rng.random())
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        assert process.returncode in (0, -signal.SIGKILL), log.read().decode()
    return process.returncode != 0


def early_or(is_due, rng):
    """One kill in four comes by the clock instead, often during start-up or recovery."""
    deadline = time.monotonic() + (rng.uniform(0.1, 0.6) if rng.random() < 0.25 else 1e9)
    return lambda: time.monotonic() > deadline or is_due()


def survivors(archive, rng):
    """The runs, and each capture with its body, after checking that the archive is sound.

    Half the time this looks at a copy, which leaves the recovery to the next writer.
    """
    if not opening.exists(archive):
        return [], {}
    with Lock(archive, "writer"):  # A child that was just being started can die a moment later.
        pass
    if rng.random() < 0.5:
        copy = archive.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        archive = shutil.copytree(archive, copy)
    with Archive.open(archive) as opened:
        assert verify(opened).problems == []
        assert not list(archive.glob("warcs/*.open"))
        assert all(run.state != "running" for run in opened.runs())
        return opened.runs(), {each: b"".join(opened.raw_body(each)) for each in opened.captures()}


def crawl_round(folder, rng, most_kills):
    files, archive = site_files(rng), folder / "archive"

    def answer(seen):
        time.sleep(0.02)  # So that commits fall between the kills.
        if seen.target == "/":
            return redirect("/0.html")
        return Reply(files[seen.target], media_type(seen.target)) if seen.target in files else None

    def check(attempt, before):
        runs, now = survivors(archive, rng)
        asked = [seen for seen in origin.requests if seen.headers["X-Attempt"] == str(attempt)]
        refetched = {origin.url(seen.target) for seen in asked} & {each.url for each in before}
        assert not refetched, f"fetched again: {refetched}"
        assert before.items() <= now.items() and len(runs) <= 1
        return now, bool(runs) and runs[0].state == "finished"

    with Origin({"*": answer}) as origin:
        crawl = ["crawl", origin.url(), "-a", archive, "--delay", 0, "--concurrency", 2]
        held, kills, finished = {}, 0, False
        while kills < most_kills and not finished:
            goal = len(origin.requests) + rng.randint(1, 30)
            is_due = early_or(lambda goal=goal: len(origin.requests) >= goal, rng)
            killed = kill_when([*crawl, "--header", f"X-Attempt: {kills}"], is_due, rng)
            held, finished = check(kills, held)
            kills += killed
        if not finished:
            warcsieve(*crawl, "--header", "X-Attempt: last")
            held, finished = check("last", held)
        expected = [(origin.url(target), body) for target, body in {**files, "/": b""}.items()]
    assert finished
    assert sorted((capture.url, body) for capture, body in held.items()) == sorted(expected)
    return kills


def proxy_round(folder, rng, most_kills):
    files, archive = site_files(rng), folder / "archive"

    def browse(proxy, urls):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for url in urls:
                proxy.fetch(url)

    routes = {target: Reply(body, media_type(target)) for target, body in files.items()}
    with Origin(routes) as origin:
        for attempt in range(most_kills):
            urls = [origin.url(f"{rng.choice(list(files))}?{attempt}-{n}") for n in range(3000)]
            with start_proxy(archive=archive, ca_dir=folder / "ca") as proxy:
                clients = [
                    threading.Thread(target=browse, args=(proxy, urls[n::3])) for n in (0, 1)
                ]
                for client in clients:
                    client.start()
                wait_until(lambda url=urls[0]: proxy.captures(url), "the first capture")
                listed = proxy.captures()
                time.sleep(rng.random() * 0.3)
                proxy.stop(-signal.SIGKILL, signal.SIGKILL)
            for client in clients:
                client.join()
            _, held = survivors(archive, rng)
            assert set(listed) <= held.keys()
            for capture, body in held.items():
                assert body == files[capture.url.removeprefix(origin.url("")).partition("?")[0]]
    return most_kills


def import_round(folder, rng, most_kills):
    archive, source = folder / "archive", folder / "source.warc"
    expected = {f"http://site.test/{n}": rng.randbytes(rng.randint(1, 9000)) for n in range(500)}
    records = [foreign.response(url, body) for url, body in expected.items()]
    for url, body in rng.sample(sorted(expected.items()), 100):
        records.append(foreign.revisit(f"{url}?again", Payload_Digest=foreign.sha1(body)))
        expected[f"{url}?again"] = body
    rng.shuffle(records)
    source.write_bytes(b"".join(records))

    def written():
        with contextlib.suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in archive.glob("warcs/*"))
        return 0

    command, held, kills = ["import", source, "-a", archive], {}, 0
    while kills < most_kills and len(held) < len(expected):
        goal = written() + rng.randint(1, 900_000)
        kills += kill_when(command, early_or(lambda goal=goal: written() >= goal, rng), rng)
        before, (_, held) = held, survivors(archive, rng)
        assert before.items() <= held.items()
    warcsieve(*command)
    _, held = survivors(archive, rng)
    assert sorted((capture.url, body) for capture, body in held.items()) == sorted(expected.items())
    return kills


def export_round(folder, rng, most_kills):
    archive, files = folder / "archive", site_files(rng)
    with ArchiveWriter.open(archive, seeds=["http://a.test/0.html"]) as writer:
        for host in "abcde":
            for target, body in files.items():
                headers = {"Content-Type": media_type(target)}
                store(writer, f"http://{host}.test{target}", body, headers=headers)

    def written():
        return sum(len(names) for _, _, names in os.walk(folder / "site"))

    def exported(name):
        warcsieve("export", "-a", archive, "-o", folder / name)
        found = {
            str(path.relative_to(folder / name)): body
            for path, body in snapshot(folder / name).items()
        }
        return {name: body for name, body in found.items() if not name.startswith("_warcsieve/")}

    expected, kills = exported("undisturbed"), 0
    while kills < most_kills:
        goal = written() + rng.randint(1, 100)
        is_due = early_or(lambda goal=goal: written() >= goal, rng)
        if not kill_when(["export", "-a", archive, "-o", folder / "site"], is_due, rng):
            break
        kills += 1
    assert exported("site") == expected
    assert len(survivors(archive, rng)[1]) == 5 * len(files)
    return kills


def cutting_round(folder, rng, most_kills, command, check_finished):
    """Each kill meets a fresh copy of one mirror, some way into the rewriting or after it."""
    site, start = folder / "site", folder / "start"
    archive, drafts = site / "_archive", site / "_archive/warcs/rewriting"
    write_history(archive, rng, runs=4, pages=12, size=8000)
    with Archive.open(archive) as opened:
        export_archive(opened, site, Job())
    shutil.copytree(site, start)
    command, old = [*command, "-a", archive], contents(archive)
    warcsieve(*command)
    new, kills = contents(archive), 0
    assert new != old
    check_finished(site)
    while kills < most_kills:
        shutil.rmtree(site)
        shutil.copytree(start, site)
        goal, first = rng.randint(0, 6), set(os.listdir(archive / "warcs"))

        def is_due(goal=goal, first=first):
            with contextlib.suppress(FileNotFoundError):
                return len(os.listdir(drafts)) >= goal
            return set(os.listdir(archive / "warcs")) != first

        kills += kill_when(command, early_or(is_due, rng), rng)
        with Lock(archive, "writer"):
            copy = shutil.copytree(archive, folder / "copy")
        assert contents(rng.choice([Path, without_index])(copy)) in (old, new)
        shutil.rmtree(copy)
        warcsieve(*command)
        assert contents(archive) == new
        check_finished(site)
    return kills


def remove_round(folder, rng, most_kills):
    def check(site):
        holding = files_holding(site, f"{SITE}/0")
        assert not holding, holding
        assert not (site / "site.test/0.html").exists()

    return cutting_round(folder, rng, most_kills, ["remove", f"{SITE}/0", "--yes"], check)


def prune_round(folder, rng, most_kills):
    def check(site):
        assert not (site / "_archive/warcs/rewriting").exists()

    return cutting_round(folder, rng, most_kills, ["prune", "--keep-runs", 1], check)


# Each job's round, and its share of the kills.
JOBS = {
    "crawl": (crawl_round, 9),
    "proxy": (proxy_round, 3),
    "import": (import_round, 4),
    "export": (export_round, 4),
    "remove": (remove_round, 1),
    "prune": (prune_round, 1),
}


def soak(job, kills, seed, folder):
    """A round that fails leaves its files in `folder`."""
    rng = random.Random(f"{job} {seed}")
    while kills > 0:
        place = Path(tempfile.mkdtemp(prefix=f"{job}-", dir=folder))
        kills -= JOBS[job][0](place, rng, min(kills, KILLS_PER_ROUND))
        shutil.rmtree(place)


def main():
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--job", choices=JOBS, help="give all the kills to one job")
    options = parser.parse_args()
    whole = sum(share for _, share in JOBS.values())
    shares = {job: -(-options.kills * share // whole) for job, (_, share) in JOBS.items()}
    folder = Path(tempfile.mkdtemp(prefix="warcsieve-soak-"))
    os.chdir(folder)
    print(f"seed {options.seed}, in {folder}", flush=True)
    for job, kills in ({options.job: options.kills} if options.job else shares).items():
        soak(job, kills, options.seed, folder)
        print(f"{job}: {kills} kills, nothing lost", flush=True)
    folder.rmdir()


if __name__ == "__main__":
    main()
