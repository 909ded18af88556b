import gzip
import os
import pty
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from support import foreign
from support.archives import snapshot, store, warc_paths
from support.commands import WARCSIEVE, json_lines, warcsieve
from support.histories import SITE, contents, files_holding, without_index, write_history
from support.origin import Reply, redirect
from support.proxy import start_proxy
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.labels import set_labels
from warcsieve.archive.learning import ShapeRecord, SqliteLessons, idle_parameters
from warcsieve.archive.removals import Removals
from warcsieve.archive.upkeep import cutting
from warcsieve.errors import ArchiveError, JobFailed, UsageError
from warcsieve.export import export_archive
from warcsieve.export.runtime.misses import Miss, Use, remember_misses
from warcsieve.jobs.removing import Extent, Takedown, apply_removal, plan_removal, undo_removals
from warcsieve.policy.job import Job
from warcsieve.policy.rules import parse_rules
from warcsieve.shapes import IdleParameter, IdleParameters, Values

ARCHIVE = Path("archive")
TEXT = "Jane Roe lives at twelve Quay Street behind the ropewalk, TAKEDOWNMARK."
MENU = "<div>The harbour society keeps these pages for all its many members and friends</div>"


def page(text):
    return f"<title>Harbour</title>{MENU}<p>{text}</p>"


def archived(pages, **options):
    with ArchiveWriter.open(ARCHIVE, **options) as writer:
        for url, body in pages.items():
            body, details = body if isinstance(body, tuple) else (body, {})
            store(writer, url if "://" in url else SITE + url, body, **details)


def planned(*paths, rules="", **details):
    urls = [SITE + path for path in paths]
    return plan_removal(ARCHIVE, Takedown(urls, parse_rules(rules, "--rules"), **details))


def held():
    return sorted({url.removeprefix(SITE) for url, _ in contents(ARCHIVE)})


def moved_to(location):
    return "", {"status": 301, "headers": {"Location": location}}


@pytest.mark.slow
def test_a_takedown_from_a_mirror_leaves_nothing_and_lasts(serve):
    links = ["/people/Jane_Roe", "/old", "/view?title=Jane+Roe", "/a", "/b"]
    packed = gzip.compress(page(f'{TEXT}<a href="/UNFOLLOWED.zip"></a><img src=/p.png>').encode())
    origin = serve(
        {
            "/": "".join(f'<a href="{link}">link</a>' for link in links)
            + "<script src=/s.js></script>",
            "/s.js": Reply("fetch('/people/' + location.hash)", "text/javascript"),
            "/people/Jane_Roe": Reply(packed, headers={"Content-Encoding": "gzip"}),
            "/view": Reply(f'{{"text": "{TEXT}"}}', "application/json"),
            "/old": redirect("/people/Jane_Roe"),
            "/p.png": Reply(b"\x89PNG", "image/png"),
            "*": lambda seen: page(seen.target),
        }
    )
    url, archive = origin.url("/people/Jane_Roe"), ["-a", "site/_archive"]
    mirror = ["mirror", origin.url(), "-o", "site", "--delay", 0, "--no-check", "--rules=-*.zip"]
    warcsieve(*mirror)
    warcsieve("search", "ropewalk", *archive)
    with Archive.open("site/_archive") as opened:
        export_archive(opened, Path("site/index.mht"), Job().changed(format="mhtml"))
        set_labels(opened, "url", url, {"note": "TAKEDOWNMARK"})
    for left in ("_archive/partial/1", "_warcsieve/check/findings.json"):
        Path("site", left).parent.mkdir(exist_ok=True)
        Path("site", left).write_text(TEXT)
    shutil.copy("site/_archive/index.sqlite", "site/_archive/index.sqlite.damaged")
    shutil.copy(next(Path("site/_archive/warcs").iterdir()), "earlier.warc.gz")
    (file,) = Path("site").glob("*/people/Jane_Roe.html")
    kept = Path("site/_warcsieve/kept/2020", file.relative_to("site"))
    kept.parent.mkdir(parents=True)
    shutil.copy(file, kept)
    file.write_text(f"{file.read_text()} and an editor's remark")
    assert any("_warcsieve/data" in name for name in files_holding("site", "TAKEDOWNMARK"))

    before = snapshot("site")
    asked = warcsieve("remove", url, *archive, status=2)
    assert "add --yes" in asked.stderr and url in asked.stdout and snapshot("site") == before
    (done,) = json_lines("remove", url, *archive, "--yes")
    assert done["urls"] == [url, origin.url("/view?title=Jane+Roe")]
    assert done["linking"] == [origin.url(), origin.url("/old")]
    assert done["embedded"] == [origin.url("/p.png")]
    assert files_holding("site", "TAKEDOWNMARK") == files_holding("site", "UNFOLLOWED") == []
    assert files_holding("site", f"Referer: {url}") == []
    assert Path("site/index.mht").exists()

    without_index("site/_archive")
    origin.requests.clear()
    warcsieve(*mirror)
    assert {"/", "/old"} <= {seen.target for seen in origin.requests}
    assert not [seen.target for seen in origin.requests if "Jane" in seen.target]
    warcsieve("import", "earlier.warc.gz", *archive)
    with start_proxy(archive="site/_archive", ca_dir="ca") as proxy:
        proxy.fetch(url)
        proxy.fetch(origin.url("/p.png"), headers={"Referer": url})
    warcsieve("export", "earlier.warc.gz", "-o", "site")
    assert files_holding("site", "TAKEDOWNMARK") == files_holding("site", f"Referer: {url}") == []
    assert not {"index.html", "_archive/removals.json"} & {*files_holding("site", "Jane")}
    assert "was removed from this archive" in warcsieve("why", url, *archive, status=None).stdout

    assert [each["urls"] for each in json_lines("remove", "--list", *archive)] == [2]
    warcsieve("remove", "--undo", url, *archive)
    removals = Removals.of(Path("site/_archive"))
    assert [bool(removals.covering(each)) for each in done["urls"]] == [False, True]


@pytest.mark.parametrize("seed", range(2))
def test_all_else_reads_as_before_also_from_the_files_alone(seed):
    write_history(ARCHIVE, random.Random(seed))
    gone = [f"{SITE}/0", f"{SITE}/3"]
    expected = {key: facts for key, facts in contents(ARCHIVE).items() if key[0] not in gone}
    apply_removal(planned("/0", "/3"))
    assert contents(ARCHIVE) == expected
    assert [files_holding(ARCHIVE, url) for url in gone] == [[], []]
    assert contents(without_index(ARCHIVE)) == expected


@pytest.mark.parametrize(
    ("extent", "taken"),
    [
        (Extent.EXACT, []),
        (Extent.VIEWS, ["/jane/print", "/jane?utm=1", "/w?title=jane&action=edit"]),
        (Extent.COPIES, ["/feed", "/jane/print", "/jane?utm=1", "/news", "/twin",
                         "/w?title=jane&action=edit"]),
    ],
)  # fmt: skip
def test_other_urls_with_the_text_go_or_are_named(extent, taken):
    long = f"{TEXT}</p><p>She has mended nets there for forty years, as her mother did before her."
    showing = {
        "/twin": page(long),
        "/jane?utm=1": page(long),
        "/jane/print": f"<p>{long}",
        "/w?title=jane&action=edit": page(f"<textarea>{long}</textarea>"),
        "/news": page("We hear that Jane Roe lives at twelve Quay Street behind the mill."),
        "/feed": (f"<item>&lt;p&gt;{TEXT}</item>", {"headers": {"Content-Type": "text/xml"}}),
    }
    others = {f"/{n}": page(f"Ship {n}") for n in range(9)} | {"/jane?page=2": page("More")}
    spellings = {"https://www.site.test/j%61ne": page("An older text")}
    archived({"/jane": page(long), **spellings, **showing, **others})
    plan = planned("/jane", extent=extent)
    assert {each.url.removeprefix(SITE) for each in plan.copies} == showing.keys() - taken
    apply_removal(plan)
    assert held() == sorted((showing | others).keys() - taken)
    later = ("/w?feed=atom&title=jane", "/w?title=john", "/other?title=jane", "/jane?page=3")
    kept_out = [path for path in later if Removals.of(ARCHIVE).covering(SITE + path)]
    assert kept_out == ([later[0]] if taken else [])


def test_a_redirect_is_followed_only_to_the_same_page():
    archived({"/a": moved_to("/a/"), "/a/": "A", "/b": moved_to("/"), "/": "Home"})
    plan = planned("/a", "/b")
    assert plan.redirect_targets == [f"{SITE}/"]
    apply_removal(plan)
    assert held() == ["/"]


def test_rules_take_what_they_refuse_and_go_on_holding():
    image = "PNG", {"headers": {"Content-Type": "image/png"}}
    archived({"/p/1": "one", "/p/2": "two", "/p/about": "about", "/i": image, "/": "home"})
    apply_removal(planned(rules="-site.test/p/* +*/about"))
    apply_removal(planned(rules="-mime:image/*"))
    assert held() == ["/", "/p/about"]
    removals = Removals.of(ARCHIVE)
    assert [bool(removals.covering(SITE + p)) for p in ("/p/3", "/i", "/j")] == [True, True, False]
    with pytest.raises(ArchiveError, match="was removed"):
        archived({"/p/3": "three"})
    with pytest.raises(UsageError, match="--undo 1 lifts them all"):
        undo_removals(ARCHIVE, [], [f"{SITE}/p/1"])
    undo_removals(ARCHIVE, [1], [])
    archived({"/p/3": "three"})


@pytest.mark.parametrize(
    ("paths", "details", "kind", "message"),
    [
        (["/jan"], {}, JobFailed, "holds no capture of http://site.test/jan"),
        ([], {"rules": "-*/nobody/*"}, JobFailed, "holds nothing that"),
        ([], {"rules": "+*jane*"}, UsageError, r"did you mean '-\*jane\*'"),
        ([], {"rules": "-* +*jane*"}, UsageError, "every other site too"),
        ([], {"rules": "*jane*"}, UsageError, "bad rule"),
        (["/jane"], {"folders": [Path()]}, UsageError, "a folder that warcsieve exported"),
    ],
)
def test_a_slip_is_an_error(paths, details, kind, message):
    archived({"/jane": TEXT, "/": "Home"})
    with pytest.raises(kind, match=message):
        planned(*paths, **details)


def test_a_damaged_list_stops_a_writer_from_bringing_things_back():
    archived({"/jane": TEXT})
    apply_removal(planned("/jane"))
    (ARCHIVE / "removals.json").write_text("{")
    with pytest.raises(ArchiveError, match=r"removals\.json is damaged"):
        archived({"/jane": TEXT})


def exported(output, **settings):
    with Archive.open(ARCHIVE) as archive:
        export_archive(archive, Path(output), Job().changed(**settings))


def test_folders_elsewhere_are_cleaned_and_do_not_grow():
    sprite = f'<svg xmlns="http://www.w3.org/2000/svg"><text id="a">{TEXT}</text></svg>'
    home = '<svg><use href="/s.svg#a"/></svg><a href="/jane">J</a>'
    archived({"/": home, "/s.svg": (sprite, {"headers": {"Content-Type": "image/svg+xml"}})})
    archived({"/jane": page(TEXT), "/private": "PRIVATE"})
    for name in ("known", "moved", "unreachable"):
        exported(name, rules=tuple(parse_rules("-*/private", "--rules")))
    exported("one.wacz", format="wacz")
    assert "site.test/index.html" in files_holding("known", "TAKEDOWNMARK")
    os.rename("moved", "here")
    os.rename("unreachable", "away")
    plan = planned("/jane", "/s.svg", folders=[Path("here")])
    assert plan.other_files == [Path("one.wacz").resolve()]
    apply_removal(plan)
    for name in ("known", "here"):
        assert files_holding(name, "TAKEDOWNMARK") == []
        assert [path.name for path in Path(name, "site.test").iterdir()] == ["index.html"]
        assert f'href="{SITE}/jane"' in Path(name, "site.test/index.html").read_text()
    exported("away")
    assert files_holding("away", "TAKEDOWNMARK") == []


def test_the_runtimes_copies_go_and_other_only_copies_stay():
    data = f'["{TEXT}"]', {"headers": {"Content-Type": "application/json"}}
    archived({"/": "<script>fetch(location.hash)</script>", "/jane": page(TEXT), "/data": data})
    archived({"/lost": "The only copy"})
    remember_misses(ARCHIVE, [Miss(Use.DATA, f"{SITE}/data", f"{SITE}/")])
    exported("site")
    assert len(files_holding("site/_warcsieve", "TAKEDOWNMARK")) == 2
    warc_paths(ARCHIVE)[-1].unlink()
    without_index(ARCHIVE)
    assert apply_removal(planned("/jane", "/data")).untouched == [f"{SITE}/lost"]
    assert files_holding(".", "TAKEDOWNMARK") == files_holding(".", f"{SITE}/data") == []
    assert Path("site/site.test/lost.html").exists()


def test_the_only_page_can_go():
    archived({"/jane": f"<title>{TEXT}</title>"}, seeds=[f"{SITE}/jane"])
    exported("site")
    apply_removal(planned("/jane"))
    assert files_holding(".", "jane") == [] and held() == []


def test_a_waiting_revisit_goes_too():
    records = [foreign.response(f"{SITE}/jane", b"x"), foreign.revisit(f"{SITE}/jane?2")]
    Path("other.warc").write_bytes(b"".join(records))
    warcsieve("import", "other.warc")
    assert "imports.sqlite" in files_holding(ARCHIVE, "test/jane?2")
    apply_removal(planned("/jane", "/jane?2"))
    assert files_holding(ARCHIVE, "jane") == []


def test_a_terminal_is_asked():
    archived({"/jane": TEXT, "/twin": TEXT, "/": "Home"})
    for answers, status, left in (("n\n\n", 1, ["/", "/jane", "/twin"]), ("y\nyes\n", 0, ["/"])):
        ours, theirs = pty.openpty()
        os.write(ours, answers.encode())
        command = [WARCSIEVE, "remove", "site.test/jane"]
        done = subprocess.run(command, stdin=theirs, capture_output=True, text=True)
        os.close(ours), os.close(theirs)
        assert "Also remove the 1 other URL" in done.stderr and "for good?" in done.stderr
        assert (done.returncode, held()) == (status, left)


def test_a_file_that_is_put_back_is_noticed_and_erased_again():
    archived({"/jane": TEXT})
    before = snapshot(ARCHIVE / "warcs")
    apply_removal(planned("/jane"))
    for path, content in before.items():
        path.write_bytes(content)
    assert "holds captures that were removed" in warcsieve("remove", "--finish").stderr
    assert files_holding(ARCHIVE, "TAKEDOWNMARK") == []


def test_a_seed_and_robots_txt_can_go_and_the_job_is_still_remembered(serve):
    origin = serve({"/robots.txt": Reply("# TAKEDOWNMARK", "text/plain"), "*": "A page"})
    seeds = origin.url("/jane"), origin.url("/other")
    warcsieve("crawl", *seeds, "--delay", 0, "--header", "X-Key: private")
    apply_removal(plan_removal(ARCHIVE, Takedown([seeds[0], origin.url("/robots.txt")])))
    origin.requests.clear()
    warcsieve("crawl")
    pages = [seen for seen in origin.requests if seen.target != "/robots.txt"]
    assert [(seen.target, seen.headers["X-Key"]) for seen in pages] == [("/other", "private")]
    assert files_holding(ARCHIVE, "/jane") == files_holding(ARCHIVE, "TAKEDOWNMARK") == []


@pytest.mark.parametrize("rules", ["", "-*/jane*"])
def test_no_lesson_about_traps_spells_what_was_removed(rules):
    archived({"/people/jane": page(TEXT), "/people/joe?sid=1": page("Joe")})
    host = SITE.partition("://")[2]
    staying = [host, f"{host}/people/*", f"{host}/people/joe?sid=*"]
    going = [f"{host}/people/jane{rest}" for rest in ("", "?print=*", "?*", "/*")]
    with cutting.alone_in(ARCHIVE) as db, db:
        lessons = SqliteLessons(db, 1)
        lessons.save(map(ShapeRecord, staying + going), [])
        rows = (IdleParameter(place, "sid", Values.ANY) for place in staying + going)
        lessons.save_idle_parameters(IdleParameters(rows))
    apply_removal(planned(rules=rules) if rules else planned("/people/jane"))
    assert not files_holding(ARCHIVE, "people/jane")
    with Archive.open(ARCHIVE) as archive:
        assert sorted(row.place for row in idle_parameters(archive.db).rows) == staying


def test_a_report_that_quotes_the_page_is_named():
    archived({"/jane": page("Jane")})
    archived({"/jane": page(TEXT)})
    warcsieve("changes", "-o", "report.html")
    assert "TAKEDOWNMARK" in Path("report.html").read_text()
    assert planned("/jane").other_files == [Path("report.html").resolve()]


def test_only_links_to_what_goes_now_are_listed():
    archived({"/a": "<a href=jane>a</a>", "/b": "<a href=joe>b</a>", "/jane": TEXT, "/joe": "Joe"})
    apply_removal(planned("/jane"))
    assert planned("/joe").linkage.linking == [f"{SITE}/b"]
