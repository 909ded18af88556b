import shlex
from pathlib import Path

import pytest

from warcsieve.errors import UsageError
from warcsieve.httrack.translation import translate


@pytest.mark.parametrize(
    ("short", "long", "settings"),
    [
        ("-r3", "--depth=3", {"depth": 2}),
        ("-r1", "--depth 1", {"depth": 0}),
        ("-c8", "--sockets=8", {"concurrency": 8, "connections": 8}),
        ("-A25000", "--max-rate=25000", {"bandwidth": 25000}),
        ("-A0", "--max-rate=0", {"bandwidth": None}),
        ("-m100", "--max-files=100", {"max_file_size": 100, "max_page_size": None}),
        ("-m,200", "--max-files=0,200", {"max_file_size": None, "max_page_size": 200}),
        ("-M5000", "--max-size=5000", {"max_bytes": 5000}),
        ("-E60", "--max-time=60", {"max_time": 60}),
        ("-T9", "--timeout=9", {"timeout": 9}),
        ("-R0", "--retries=0", {"retries": 0}),
        ("-s0", "--robots=0", {"robots": False}),
        ("-s2", "--robots", {"robots": True}),
        ("-F 'Me 1.0'", "--user-agent 'Me 1.0'", {"user_agent": "Me 1.0"}),
        ("-P gate:3128", "--proxy=gate:3128", {"upstream_proxy": "gate:3128"}),
        ("-b0", "--nocookies", {"cookie_jar": False}),
        ("-q", "--quiet", {"quiet": True}),
        ("-v", "--verbose", {"verbose": True}),
        ("-%v2", "--display", {"verbose": True}),
        ("-%c0.5", "--connection-per-second=0.5", {"delay": 2}),
        ("-%c0", "--connection-per-second=0", {"delay": 0}),
        ("-%L urls.txt", "--list urls.txt", {"seeds_file": ["urls.txt"]}),
        ("-%A asp=text/html", "--assume asp=text/html", {"assume": ["asp=text/html"]}),
        ("-%N0", "--delayed-type-check=0", {"type_check": 0}),
        ("-%D0", "--cached-delayed-type-check=off", {"cached_type_check": 0}),
        ("-%D1", "--cached-delayed-type-check", {"cached_type_check": 1}),
        ("-%X 'A: b'", "--headers 'A: b'", {"header": ["A: b"]}),
        ("-w%!", "--mirror --disable-security-limits", {}),
    ],
)
def test_short_and_long_forms_mean_the_same(short, long, settings):
    assert translate(shlex.split(short)).settings == settings
    assert translate(shlex.split(long)).settings == settings


def test_joined_options_rules_and_urls_are_told_apart():
    command = translate(shlex.split("a.com -qr2%MO out -*.zip -ads.com -mime:a/b '+*.gif -b/*'"))

    assert (command.folder, command.mime_html) == (Path("out"), True)
    assert command.settings == {
        "seeds": ["a.com"],
        "quiet": True,
        "depth": 1,
        "rules": ["-*.zip", "-ads.com", "-mime:a/b", "+*.gif", "-b/*"],
    }


def test_a_rules_file_is_inserted_where_its_option_stands():
    Path("rules.txt").write_bytes("-b.com/* c.com\r\n# -d.com/*\r\n".encode("utf-16"))

    settings = translate(["+a.com/*", "-%S", "rules.txt", "+e.com/*"]).settings

    assert settings == {"rules": ["+a.com/*", "-b.com/*", "+e.com/*"], "seeds": ["c.com"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-N1", "option -N1 is not supported"),
        ("-qK3", "option -K3 is not supported"),
        ("-%e1", "option -%e1 is not supported"),
        ("--spider", "option --spider is not supported"),
        ("--dept=2", "did you mean '--depth'"),
        ("-O", "-O needs a value"),
        ("-r", "-r needs a number"),
        ("-r0", "-r: expected a whole number of 1 or more"),
        ("-%N3", "-%N: expected a whole number from 0 to 2"),
        ("--sockets=many", "--sockets: expected a whole number"),
        ("+*[a-z", "+*[a-z"),
    ],
)
def test_what_cannot_be_done_is_named(words, message):
    with pytest.raises(UsageError) as raised:
        translate(words.split())

    assert message in str(raised.value)
