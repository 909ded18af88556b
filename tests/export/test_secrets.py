import hashlib
from pathlib import Path

import pytest

from support.exporting import SITE, contents, export, file_behind, links_of, record
from support.origin import Reply
from warcsieve.archive import ArchiveWriter

HOME = Path("out/h.test/index.html")


def token(name):
    return hashlib.md5(name.encode()).hexdigest()


def visit(pages, **options):
    """One run: a home page, and the pages that it links to."""
    home = "".join(f'<a href="{target}">x</a>' for target in pages)
    verdicts = [(SITE + target, "accept", {"via": f"{SITE}/"}) for target in pages]
    record({"/": home} | pages, verdicts=verdicts, **options)


def linked():
    return [file_behind(HOME, link).read_text() for link in links_of(HOME)]


@pytest.mark.parametrize("query", ["token={}", "X-Amz-Signature={0}&X-Amz-Date={0}"])
@pytest.mark.parametrize("changes", [False, True])
def test_a_token_that_changes_with_each_visit_keeps_one_file(query, changes):
    names = None
    for run in "123":
        bodies = [f"<title>{name}</title>{run * changes}" for name in "ab"]
        visit({"/p?" + query.format(token(run + body)): body for body in bodies})
        export()
        names = names or sorted(contents())
        assert (linked(), sorted(contents()), len(names)) == (bodies, names, 3)
    assert not Path("out/_warcsieve/kept").exists()


def test_an_error_under_a_new_token_does_not_hide_the_good_copy():
    visit({f"/p?token={token('1')}": "good"})
    visit({f"/p?token={token('2')}": Reply("no", status=403)})
    export()
    assert linked() == ["good"]


@pytest.mark.parametrize("query", ["user=ann&pin=10{}", "token=" + token("x") + "{}"])
def test_another_page_behind_another_secret_is_no_renewal(query):
    for run in "12":
        visit({"/p?" + query.format(run): f"<title>{run}</title>"})
    export()
    assert len(contents()) == 3


def test_what_an_archive_holds_in_clear_stays_out_of_the_folder(monkeypatch):
    seed, refused = (f"{SITE}/{page}?access_token={token('x')}" for page in "ab")
    with monkeypatch.context() as patch:
        opened = ArchiveWriter.open
        patch.setattr(ArchiveWriter, "open", lambda *a, **k: opened(*a, **k, keep_secrets=True))
        page = "<script>fetch('/data')</script>"
        record({seed: page}, seeds=[seed], verdicts=[(refused, "refuse", {"reason": refused})])
    export()
    names = sorted(contents())
    assert not [path for path, body in contents("out").items() if token("x").encode() in body]
    assert export().written == 0
    record({seed: "updated"})
    export()
    assert contents() == {names[0]: b"updated"}
    assert not Path("out/_warcsieve/kept").exists()
