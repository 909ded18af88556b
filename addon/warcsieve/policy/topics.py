"""The settings, by topic. Job keys, flags, help and the JSON Schema all come from these models.

Durations are seconds, and sizes are bytes.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from warcsieve import dates, urls
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.policy.ignoring import css_selector, text_pattern
from warcsieve.values import Count, Duration, Model, Pause, Scalar, Size, as_typed, shown, written
from warcsieve.version import VERSION

USER_AGENT = f"warcsieve/{VERSION} (web archiver)"

_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:[ \t]*([^\r\n\0]*?)[ \t]*")


def _line(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Path):
        raise ValueError(f"expected text, not {shown(value)}")
    if not (text := str(value).strip()) or re.search("[\r\n\0]", text):
        raise ValueError(f"expected one line of text, not {value!r}")
    return text


def _secret_line(value: object) -> str:
    try:
        return _line(value)
    except ValueError:
        raise ValueError("expected one line of text") from None


def _path(value: object) -> Path:
    try:
        return Path(_line(value)).expanduser()
    except RuntimeError:  # A name such as `~backup`, which is nobody's home.
        return Path(_line(value))


def _date(value: object) -> str:
    dates.parse_date(_line(value))
    return _line(value)


def _header(value: object) -> tuple[str, str]:
    if isinstance(value, dict) and len(value) == 1:  # How YAML reads an unquoted `Name: value`.
        [(name, content)] = value.items()
        value = f"{name}: {'' if content is None else as_typed(content)}"
    if not isinstance(value, str) or not (found := _HEADER.fullmatch(value.strip())):
        raise ValueError("expected a header such as 'Accept-Language: de'")
    return found[1], found[2]


def _seed(value: object) -> tuple[str, tuple[str, str] | None]:
    """A URL may hold a space, but a second URL or column would silently become part of its path."""
    text = _line(value)
    if text == "-":
        raise ValueError("to read seeds from standard input, write --seeds-file -")
    if re.search(r"\t|\s(?:https?://|www\.)", text, re.I):
        raise ValueError("expected one URL and nothing after it; give each a line of its own")
    return urls.parse_seed(text)


def _login(value: object) -> str:
    if ":" not in (text := _line(value)):
        raise ValueError("expected USER:PASSWORD")
    return text


def _proxy(value: object) -> str:
    text = _line(value)
    address = text if "://" in text else f"http://{text}"
    try:
        if urls.path(urls.normalize(address)) == "/":
            return address.rstrip("/")
    except urls.BadUrl:
        pass
    raise ValueError("expected an HTTP proxy such as http://HOST:PORT")


Line = Annotated[str, written(_line, "TEXT")]
File = Annotated[Path, written(_path, "FILE", type="string")]
Url = Annotated[str, written(lambda value: _seed(value)[0], "URL")]
Login = Annotated[str, written(_login, "USER:PASSWORD")]
Port = Annotated[int, Meta(ge=0, le=65535, extra={"metavar": "PORT"})]
Width = Annotated[int, Meta(ge=1, le=1024)]
Positive = Annotated[int, Meta(ge=1)]
_Seed = Annotated[Any, written(_seed, "URL", type="string")]
_Header = Annotated[Any, written(_header, "'NAME: VALUE'", type=["string", "object"])]
_Date = Annotated[str, written(_date, "DATE", type=["integer", "string"])]
_Secret = Annotated[str, written(_secret_line, "TEXT")]
_Proxy = Annotated[str, written(_proxy, "URL")]
_Selector = Annotated[str, written(css_selector)]
_Regex = Annotated[str, written(text_pattern)]
# These are parsed where their file and line are known.
_Rules = Annotated[Any, Meta(extra_json_schema={"type": "string"})]
_Types = Annotated[Any, Meta(extra_json_schema={"type": ["object", "string"]})]
if TYPE_CHECKING:
    _Format = str
else:
    _Format = Literal[*EXPORT_FORMATS]


def flag(group: str | None, summary: str, metavar: str = "", short: str = "") -> Meta:
    """`group` says which commands take the flag; a setting without one is a job key only."""
    return Meta(description=summary, extra={"group": group, "metavar": metavar, "short": short})


# fmt: off
class Inputs(Model, frozen=True):
    """What a Job holds in its own fields, most of it merged and compiled."""

    archive: Annotated[File, flag(
        "archive", "The archive's folder.", "DIR", "-a")] = Path("archive")
    seeds: Annotated[tuple[_Seed, ...], flag(None, "Where a crawl starts.")] = ()
    preset: Annotated[tuple[Line, ...], flag(
        "rules", "A ready-made job file, such as no-video.", "NAME")] = ()
    rules: Annotated[tuple[_Rules, ...], flag(
        "rules", "Scan rules, such as '+*.gif -*.zip'. The last match wins.", "RULES")] = ()
    rules_file: Annotated[tuple[File, ...], flag("rules", "A text file of scan rules.")] = ()
    assume: Annotated[tuple[_Types, ...], flag(
        "rules", "Force the type that files are parsed and named as: asp,cgi=text/html.",
        "EXT=TYPE")] = ()
    filters: Annotated[tuple[Any, ...], flag(None, "The filter chain.")] = ()
    labels: Annotated[tuple[Any, ...], flag(None, "Labels to set on what is captured.")] = ()
    seeds_file: Annotated[tuple[File, ...], flag(
        "scope", "A file of seeds, one to a line; - is standard input.")] = ()
    forget: Annotated[bool, flag(
        "scope", "Start from the defaults, not from the remembered job.")] = False
    sitemap: Annotated[tuple[Url, ...], flag("crawl", "A sitemap to take URLs from.")] = ()
    allow_private: Annotated[bool, flag(
        "crawl", "Follow links into private and loopback addresses.")] = False
    auth: Annotated[Login | None, flag(
        "crawl", "Basic authentication for the seeds' hosts.")] = None
    at: Annotated[_Date | None, flag(
        "date", "Use the captures of this date, such as 2026-03-01.")] = None


class ScopeSettings(Model, frozen=True):
    """What is kept, besides what the rules say. A saved file changes these at once."""

    max_file_size: Annotated[Size | None, flag(
        "rules", "Refuse larger files, except HTML pages.")] = None
    max_page_size: Annotated[Size | None, flag("rules", "Refuse larger HTML pages.")] = None
    depth: Annotated[Count | None, flag("scope", "Follow at most N links from a seed.")] = None
    robots: Annotated[bool, flag("scope", "Obey robots.txt.")] = True
    requisites: Annotated[bool, flag("scope", "Fetch what pages embed, on any host.")] = True
    follow_logout: Annotated[bool, flag("scope", "Follow links that log out.")] = False
    follow_actions: Annotated[bool, flag(
        "scope", "Follow links that act: delete, vote, log out.")] = False
    exhaustive: Annotated[bool, flag(
        "scope", "Fetch every URL in scope, without learning what is a trap.")] = False


class CrawlSettings(Model, frozen=True):
    concurrency: Annotated[Width, flag("crawl", "Requests at a time, per host.")] = 4
    connections: Annotated[Width, flag("crawl", "Requests at a time, over all hosts.")] = 32
    delay: Annotated[Pause, flag("crawl", "The least time between requests to one host.")] = 0.1
    bandwidth: Annotated[Size | None, flag(
        "crawl", "The most bytes to download in a second.")] = None
    max_time: Annotated[Duration | None, flag("crawl", "Stop after this long.")] = None
    max_bytes: Annotated[Size | None, flag("crawl", "Stop after downloading this much.")] = None
    max_urls: Annotated[Positive | None, flag("crawl", "Stop after this many URLs.")] = None
    retries: Annotated[int, Meta(ge=0, le=100), flag(
        "crawl", "Further tries for a request that fails.")] = 2
    sitemaps: Annotated[bool, flag("crawl", "Also take URLs from the seeds' sitemaps.")] = False
    type_check: Annotated[int, Meta(ge=0, le=2), flag(
        "types", "2: name files by the answer. 1: trust a known extension. 0: ask with HEAD first.",
        "0|1|2")] = 2
    cached_type_check: Annotated[int, Meta(ge=0, le=1), flag(
        "types", "1: an update keeps a URL's type and file name. 0: it takes them anew.",
        "0|1")] = 1
    accept_stand_ins: Annotated[bool, flag(
        "crawl", "Let login, maintenance and other stand-in pages replace good copies.")] = False


class RequestSettings(Model, frozen=True):
    """What a crawl sends."""

    header: Annotated[tuple[_Header, ...], flag(
        "crawl", "A header for the seeds' hosts.", short="-H")] = ()
    user_agent: Annotated[Line, flag("crawl", "The User-Agent header.")] = USER_AGENT
    cookies: Annotated[File | None, flag("crawl", "A cookies.txt file to start with.")] = None
    cookie_jar: Annotated[bool, flag("crawl", "Send back the cookies that servers set.")] = True
    profile: Annotated[bool, flag("crawl", "Reuse the cookies of an earlier browse.")] = False
    keep_secrets: Annotated[bool, flag(
        "secrets", "Store cookies and passwords unredacted.")] = False


class NetworkSettings(Model, frozen=True):
    timeout: Annotated[Duration, flag(
        "crawl", "Give up on a server that is silent for this long.")] = 30
    upstream_proxy: Annotated[_Proxy | None, flag(
        "network", "Reach origins through this HTTP proxy.")] = None
    insecure: Annotated[bool, flag("network", "Accept bad certificates from origins.")] = False
    trust_ca: Annotated[File | None, flag(
        "network", "Also trust the certificates in this PEM file.")] = None
    cluster: Annotated[_Secret | None, flag(
        "crawl", "Let the workers of this PostgreSQL database do the crawl.", "URL")] = None
    store: Annotated[_Secret | None, flag(
        "crawl", "Where those workers put their files: a folder, or s3://BUCKET/PATH.",
        "PLACE")] = None


class BrowserSettings(Model, frozen=True):
    browser: Annotated[bool, flag("crawl", "Load pages in headless Chromium.")] = False
    tabs: Annotated[int, Meta(ge=1, le=64), flag(
        "crawl", "Pages that --browser loads at a time.")] = 2
    settle: Annotated[Duration, flag(
        "crawl", "The longest that --browser waits for a page to settle.")] = 10
    chromium: Annotated[Line | None, flag(
        "chromium", "The browser, if it is not on PATH.", "PROGRAM")] = None


class ProxySettings(Model, frozen=True):
    port: Annotated[Port, flag("proxy", "The proxy's port; 0 takes a free one.", short="-p")] = 8080
    listen_host: Annotated[Line, flag(
        "proxy", "The proxy's address. Any but loopback needs --proxy-auth or --open-proxy.",
        "ADDRESS")] = "127.0.0.1"
    proxy_auth: Annotated[Login | None, flag("proxy", "Make the proxy's clients log in.")] = None
    open_proxy: Annotated[bool, flag("proxy", "Let anyone who can reach the proxy use it.")] = False
    ca_dir: Annotated[File | None, flag(
        "proxy", "Where the proxy's certificate authority lives.", "DIR")] = None
    refused: Annotated[Literal["block", "pass"], flag(
        "proxy", "Block refused traffic, or pass it on unrecorded.")] = "block"
    http2: Annotated[bool, flag("proxy", "Offer HTTP/2 to clients and origins.")] = True
    record_missing: Annotated[bool, flag(
        "replay", "Fetch and record what the archive lacks.")] = False


class ExportSettings(Model, frozen=True):
    output: Annotated[File | None, flag("output", "Where the export goes.", "PATH", "-o")] = None
    runtime: Annotated[bool, flag(
        "output", "Add the script that makes scripted pages work offline.")] = True
    check: Annotated[bool, flag(
        "check", "Look at the copy in Chromium, and fetch what it lacks.")] = True
    format: Annotated[_Format, flag("export", "What to write.")] = "folder"
    url: Annotated[Url | None, flag("export", "Export this one page, with what it embeds.")] = None
    run: Annotated[Positive | None, flag("export", "Export what this run captured.")] = None


class CollectionSettings(Model, frozen=True):
    """How the archive is described, and what does not count as a change in it."""

    title: Annotated[Line | None, flag("about", "The collection's title.")] = None
    description: Annotated[Scalar | None, flag("about", "What the collection is.", "TEXT")] = None
    operator: Annotated[Line | None, flag("about", "Who captured it.")] = None
    rights: Annotated[Scalar | None, flag("about", "The terms of its use.", "TEXT")] = None
    ignore_selector: Annotated[tuple[_Selector, ...], flag(
        "compare", "A part of pages that is no change, as a CSS selector.", "SELECTOR")] = ()
    ignore_pattern: Annotated[tuple[_Regex, ...], flag(
        "compare", "Text or URLs in pages that are no change, as a regex.", "REGEX")] = ()


class DisplaySettings(Model, frozen=True):
    open: Annotated[bool, flag("open", "Open a browser that is set up for it.")] = False
    ui: Annotated[bool, flag("ui", "Serve the live dashboard.")] = False
    ui_port: Annotated[Port, flag("ui", "The dashboard's port; 0 takes a free one.")] = 0
    json: Annotated[bool, flag("report", "Report in JSON.")] = False
    quiet: Annotated[bool, flag(
        "report", "Print only errors and what was asked for.", short="-q")] = False
    verbose: Annotated[bool, flag(
        "report", "Print every request and decision.", short="-v")] = False
# fmt: on


# By their field in a Job.
TOPICS: dict[str, type[Model]] = {
    "scope": ScopeSettings,
    "crawl": CrawlSettings,
    "requests": RequestSettings,
    "network": NetworkSettings,
    "browsing": BrowserSettings,
    "proxy": ProxySettings,
    "export": ExportSettings,
    "collection": CollectionSettings,
    "display": DisplaySettings,
}
TOPIC_OF = {key: name for name, topic in TOPICS.items() for key in topic.__struct_fields__}
