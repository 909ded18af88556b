"""What an archive is handed over as: a described WARC, WACZ or bag, as other tools read them."""

import gzip
import json
import shutil
import zipfile
from pathlib import Path

import bagit
import pytest
from warcio import ArchiveIterator

from support.archives import snapshot, store, warc_records
from support.commands import warcsieve
from support.peers import run_peer
from warcsieve.archive import Archive, ArchiveWriter, appender, labels
from warcsieve.errors import ArchiveError, UsageError
from warcsieve.export import export_archive
from warcsieve.export.single.cdxj import sort_key
from warcsieve.importing import import_files
from warcsieve.policy.job import Job

SITE = "http://a.test/"
FILES = {
    "gone": (404, "text/html", b"<p>shell"),
    "app": (200, "text/html", b"<p>shell"),
    "a.txt": (200, "text/plain", b"p{}"),
    "b.css": (200, "text/css", b"p{}"),
    "empty.css": (200, "text/css", b""),
    "as-posted": (200, "text/plain", b"ok"),
    "home": (200, "text/html", b"<title>Home</title><script>hidden</script><p>Welcome in"),
}
ABOUT = {
    "title": "Café <b>",
    "description": "Two\r\nlines\u2028Payload-Oxum: 1.1\x1b",
    "operator": "Ann",
    "rights": "CC BY\n\nsoftware: other",
}
ON_ONE_LINE = ABOUT | {
    "description": "Two lines Payload-Oxum: 1.1\\x1b",
    "rights": "CC BY software: other",
}


def two_runs(path):
    """The second gets a 304 for every file."""
    job = json.dumps({"settings": [{"key": k, "value": v, "source": ""} for k, v in ABOUT.items()]})
    with ArchiveWriter.open(path, seeds=[SITE], job=job) as writer:
        store(writer, SITE + "form", b"ok", method="POST", sent="a=1", at="2020")
        store(writer, SITE, status=301, headers={"Location": "/home"}, at="2020")
        for name, (status, kind, body) in FILES.items():
            headers = {"Content-Type": kind, "ETag": '"x"'}
            store(writer, SITE + name, body, status=status, headers=headers, at="2020")
        labels.set_labels(writer, "url", SITE, {"note": "for our eyes"})
    with ArchiveWriter.open(path, seeds=[SITE], job=job) as writer:
        for name in list(FILES)[1:]:
            store(writer, SITE + name, status=304, asked={"If-None-Match": '"x"'}, at="2021")
    return path


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return two_runs(tmp_path_factory.mktemp("handing-over") / "archive")


def export(archive, output, form, **settings):
    with Archive.open(archive) as opened:
        return export_archive(opened, Path(output), Job().changed(format=form, **settings))


def warcinfo_of(file):
    with open(file, "rb") as stream:
        lines = next(ArchiveIterator(stream)).raw_stream.read().decode().split("\r\n")
    return dict(line.split(": ", 1) for line in lines if line)


PYWB = """
import json, os, shutil, sys
from pywb.apps.frontendapp import FrontEndApp
from pywb.manager.manager import main
from pywb.utils.canonicalize import canonicalize
from werkzeug.test import Client

collections, paths, urls = json.loads(sys.argv[1])
for name, files in collections.items():
    main(["init", name])
    if files[0].endswith(".cdxj"):
        shutil.copy(files[0], f"collections/{name}/indexes")
        shutil.copytree(files[1], f"collections/{name}/archive", dirs_exist_ok=True)
    else:
        main(["add", "--unpack-wacz", name, *files])
client = Client(FrontEndApp(None, {"enable_memento": False}))
def replay(name, path):
    answer = client.get(f"/{name}/{path}")
    return answer.status_code, answer.headers.get("Content-Type"), answer.get_data(True)
replays = {name: [replay(name, path) for path in paths] for name in collections}
print(json.dumps([replays, [canonicalize(url) for url in urls]]))
"""
ID, LONG_ID = "abcdefghijklmnopqrstuvwx", "0" * 32
SESSIONS = [
    f"{SITE}(S({ID}))/p.aspx",
    f"{SITE}app/(A({ID})S({ID})F({ID}))/dir/P.ASPX/more/?b=1&a=2",
    f"{SITE}({ID})/p.aspx",
    f"{SITE}%28S%28{ID}%29%29/p.aspx",
    f"{SITE}(S({ID}))/(S({ID}))/({ID})/p.aspx",
    f"{SITE}(S({ID}))/style.css",
    f"{SITE}(S({ID}))/?page=p.aspx",
    f"{SITE}(S({ID}y))/p.aspx",
    f"{SITE}p.aspx/(S({ID}))/",
    f"{SITE}p.jsp;jsessionid={LONG_ID}?sid={LONG_ID}&a=1&sid={LONG_ID}",
    f"{SITE}?a=1&PHPSESSID={LONG_ID}&CFID=1&CFTOKEN=2&ASPSESSIONIDABCDEFGH={ID}",
]


def test_pywb_replays_an_update_from_all_that_we_write(archive, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr(appender, "lends_its_head", lambda held: True)
        as_released.setattr(appender, "may_refer_to", lambda original, url: True)
        old = two_runs(Path("old"))
    collections = {"own": sorted(map(str, (archive / "warcs").iterdir()))}
    for name, form, run in [
        ("all.wacz", "wacz", None),
        ("all.warc.gz", "warc", None),
        ("update.warc", "warc", 2),
        ("all.cdxj", "cdxj", None),
        ("update.cdxj", "cdxj", 2),
    ]:
        export(old, name, form, run=run)
        collections[name.replace(".", "-")] = [name, "old/warcs"] if form == "cdxj" else [name]
    export(old, "bag", "bagit")
    collections["bag"] = ["bag/data/index.cdxj", "bag/data/warcs"]
    paths = [f"20210101000000id_/{SITE}{name}" for name in list(FILES)[1:]]
    said = run_peer("python", "-c", PYWB, json.dumps([collections, paths, SESSIONS]))
    replays, keys = json.loads(said.splitlines()[-1])
    expected = [[status, kind, body.decode()] for status, kind, body in FILES.values()][1:]
    assert replays == dict.fromkeys(collections, expected)
    assert [sort_key(url) for url in SESSIONS] == keys


def test_only_a_304_that_needs_a_head_has_one(archive):
    blocks = {
        fields["WARC-Target-URI"].removeprefix(SITE): block
        for fields, block in warc_records(archive)
        if "not-modified" in fields.get("WARC-Profile", "")
    }
    assert [name for name, block in blocks.items() if block] == ["app", "b.css", "empty.css"]


def test_a_revisit_does_not_repeat_an_earlier_runs_secret():
    with ArchiveWriter.open("archive", keep_secrets=True) as writer:
        store(writer, SITE + "?access_token=SECRET-0123456789", "same")
    with ArchiveWriter.open("archive") as writer:
        store(writer, SITE + "other", "same")
    assert b"SECRET" not in gzip.decompress(max(Path("archive/warcs").iterdir()).read_bytes())


def test_the_remembered_description_reaches_warcinfo_and_the_single_warc(archive):
    warcsieve("export", "-a", archive, "-o", "One.WARC.gz", "--operator", "Bo")
    own, single = warcinfo_of(min((archive / "warcs").iterdir())), warcinfo_of("One.WARC.gz")
    assert own.items() >= ON_ONE_LINE.items()
    assert single.items() >= (ON_ONE_LINE | {"operator": "Bo", "isPartOf": "Café <b>"}).items()
    assert own["software"] == single["software"] != "other"


def test_a_wacz_has_the_description_a_main_page_seeds_and_text(archive):
    export(archive, "all.wacz", "wacz", **ABOUT)
    package = zipfile.ZipFile("all.wacz")
    manifest = json.loads(package.read("datapackage.json"))
    main_page = {"mainPageUrl": SITE + "home", "mainPageDate": "2021-01-01T00:00:00.000Z"}
    assert manifest.items() >= (ABOUT | main_page).items()
    _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    assert [(page["url"], page.get("seed"), page["text"]) for page in pages] == [
        (SITE + "home", True, "Welcome in"),
        (SITE + "app", None, "shell"),
    ]


@pytest.mark.parametrize("name", ["one.warc", "one.warc.gz"])
def test_a_single_warc_stands_alone_and_replaces_only_its_like(archive, name):
    export(archive, name, "warc")
    export(archive, name, "warc", run=2)
    assert Path(name).read_bytes().startswith(b"WARC/") == (name == "one.warc")
    report = import_files(Path("again"), [Path(name)])
    assert (report.added, report.waiting, report.damaged) == (len(FILES) - 1, 0, 0)
    shutil.copy(min((archive / "warcs").iterdir()), name)
    with pytest.raises(UsageError, match="is in the way"):
        export(archive, name, "warc")


def test_a_bag_validates_and_holds_only_captures(archive):
    export(archive, "bag", "bagit", run=1)
    export(archive, "bag", "bagit", **ABOUT)
    bag = bagit.Bag("bag")
    bag.validate()
    tags = ("Title", "External-Description", "Source-Organization", "Rights")
    assert [bag.info[tag] for tag in tags] == list(ON_ONE_LINE.values())
    assert sorted(Path(name).suffix for name in bag.payload_files()) == [".cdxj", ".gz", ".gz"]
    assert [path.name for path in Path().iterdir() if "bag" in path.name] == ["bag"]

    assert import_files(Path("again"), [Path("bag")]).damaged == 0
    with Archive.open(archive) as first, Archive.open("again") as again:
        facts = [
            [(run.seeds, run.started_at, run.finished_at, run.state) for run in each.runs()]
            + [capture[:9] for capture in each.captures()]
            for each in (first, again)
        ]
    assert facts[0] == facts[1]
    bag.validate()


def test_a_bag_is_replaced_whole_and_only_if_it_is_ours(archive):
    export(archive, "out/bag", "bagit")
    before = snapshot("out")
    shutil.copytree(archive, "damaged")
    warc = min(Path("damaged/warcs").iterdir())
    warc.write_bytes(warc.read_bytes()[:-30])
    with pytest.raises(ArchiveError):
        export("damaged", "out/bag", "bagit")
    assert snapshot("out") == before
    Path("out/bag/data/letter.txt").write_text("mine")
    for taken in ("out/bag", "out"):
        with pytest.raises(UsageError, match="holds other files"):
            export(archive, taken, "bagit")
