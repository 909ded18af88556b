import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.origin import Reply, redirect
from support.stored import everything_in
from warcsieve.archive import ArchiveWriter

GIF = Reply(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;", "image/gif")
FAST = ("-%c0", "-A0", "--disable-security-limits")


def links(*targets):
    anchors = "".join(f'<a href="{target}">link</a>\n' for target in targets)
    return f"<html><head><title>Page</title></head><body>{anchors}</body></html>"


@pytest.fixture
def other(serve):
    routes = {"/far.gif": GIF, "/paper.pdf": Reply("%PDF-1.4", "application/pdf"), "/": links()}
    return serve(routes, host="127.0.0.2")


@pytest.fixture
def origin(serve, other):
    targets = ["a.html", "sub/", "view.php?id=1", "about", "moved", "big.zip", "/outside.html"]
    targets += [other.url(), other.url("/paper.pdf"), "pic.cgi?read=20580"]
    embeds = f'<link rel="stylesheet" href="s.css"><img src="{other.url("/far.gif")}">'
    return serve(
        {
            "/site/": links(*targets).replace("<body>", f"<body>{embeds}"),
            "/site/a.html": links("deep.html"),
            "/site/deep.html": links("deeper.html"),
            "/site/deeper.html": links(),
            "/site/sub/": links("../a.html"),
            "/site/view.php": links("a.html", "about"),
            "/site/about": links("sub/"),
            "/site/moved": redirect("/site/a.html"),
            "/site/pic.cgi": GIF,
            "/site/s.css": Reply("body { background: url(back.gif) }", "text/css"),
            "/site/back.gif": GIF,
            "/site/big.zip": Reply(bytes(5000), "application/zip"),
            "/outside.html": links(),
        }
    )


def site_files(folder):
    found = (path for path in Path(folder).glob("127.*/**/*") if path.is_file())
    return sorted(str(path.relative_to(folder)) for path in found)


@pytest.mark.parametrize("options", [["-*.zip"], ["-r3"], ["-n"]], ids=" ".join)
def test_the_same_command_gives_the_same_files_as_httrack(origin, options):
    if not shutil.which("httrack"):
        pytest.skip("needs httrack on PATH")
    command = [origin.url("/site/"), "-q", *FAST, *options]
    subprocess.run(["httrack", *command, "-O", "theirs"], check=True, stdin=subprocess.DEVNULL)

    warcsieve("httrack", *command, "-O", "ours")

    assert site_files("ours") == site_files("theirs")
    assert len(site_files("ours")) >= 9


@pytest.mark.parametrize(("limit", "kept"), [("-m4999", False), ("-m5000", True)])
def test_the_file_size_limit_counts_bytes_and_spares_pages(serve, limit, kept):
    origin = serve(
        {"/": links("a.zip") + " " * 6000, "/a.zip": Reply(bytes(5000), "application/zip")}
    )

    warcsieve("httrack", origin.url(), "-O", "m", limit, *FAST)

    assert [Path(name).name for name in site_files("m")] == ["a.zip"] * kept + ["index.html"]


def test_update_and_continue_reuse_the_folders_command_and_its_login(origin):
    seed = origin.url("/site/").replace("://", "://ann:hunter2@")
    warcsieve("httrack", seed, "-O", "m", "-r2", "-*.zip", "-%M", "-F", "Me", *FAST)
    first = sorted(origin.targets)
    origin.routes["/site/a.html"] = "<p>changed"
    origin.requests.clear()

    warcsieve("httrack", "--continue", "-O", "m")
    assert origin.requests == []

    warcsieve("httrack", "--update", cwd="m")
    assert sorted(origin.targets) == first
    assert {seen.headers["User-Agent"] for seen in origin.requests} == {"Me"}
    assert "changed" in Path(f"m/127.0.0.1_{origin.port}/site/a.html").read_text()
    assert b"multipart/related" in Path("m/index.mht").read_bytes()
    assert all("Authorization" in seen.headers for seen in origin.requests)
    assert b"hunter2" not in everything_in("m")


def test_update_takes_only_what_shapes_a_crawl_from_the_file_of_format_1(origin):
    with ArchiveWriter.open("m/_archive", seeds=[origin.url("/site/")]):
        pass
    saved = {"rules": ["-*.zip"], "requisites": False, "delay": 0, "upstream_proxy": "127.0.0.1:1"}
    Path("m/_archive/httrack.yaml").write_text(json.dumps(saved))

    done = warcsieve("httrack", "--update", "-O", "m", "-*/about")

    assert "/site/a.html" in origin.targets
    assert not {"/site/big.zip", "/site/about"} & set(origin.targets)
    assert "also set upstream_proxy" in done.stderr


def test_continue_finishes_a_mirror_that_a_limit_stopped(origin):
    warcsieve("httrack", origin.url("/site/"), "-O", "m", "-c1", "-M100", *FAST)
    assert "/site/deeper.html" not in origin.targets

    warcsieve("httrack", "--continue", "-O", "m", "-M0")

    assert origin.targets.count("/site/") == origin.targets.count("/site/deeper.html") == 1


def test_the_printed_job_does_what_the_command_does(origin):
    command = [origin.url("/site/"), "-r2", "-n", "-*.zip", *FAST]
    Path("job.yaml").write_text(warcsieve("httrack", *command, "-O", "job", "--print-job").stdout)
    assert origin.requests == []

    warcsieve("mirror", "-c", "job.yaml")
    warcsieve("httrack", *command, "-O", "line")

    assert site_files("job") == site_files("line") != []


@pytest.mark.parametrize(
    ("url", "answer"),
    [
        ("a.com/a.gif", "accepted by rule #1 (+*.gif)"),
        ("a.com/a.zip", "rejected by rule #2 (-*.zip)"),
        ("a.com/", "no rule matches, so the scope decides"),
    ],
)
def test_why_prints_httracks_line(url, answer):
    assert warcsieve("httrack", "+*.gif", "-*.zip", "-%Y", url).stdout == f"{url}: {answer}\n"


@pytest.mark.parametrize("words", [["http://127.0.0.1:1/", "-N1"], ["--update"], ["-r2"]])
def test_a_command_that_cannot_run_writes_nothing(words):
    warcsieve("httrack", *words, "-O", "m", status=2)

    assert list(Path().iterdir()) == []
