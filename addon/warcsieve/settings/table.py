"""The one table of settings. Job keys, flags, help and the JSON Schema all come from it."""

from dataclasses import dataclass
from pathlib import Path

from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.settings import values
from warcsieve.settings.files import preset_path
from warcsieve.settings.values import (
    DURATION,
    FILE,
    FOLDER,
    PORT,
    SIZE,
    SWITCH,
    Kind,
    choice,
    integer,
)


@dataclass(frozen=True, slots=True)
class Setting:
    """`group` says which commands take the flag; a setting without one is a job key only."""

    key: str
    group: str | None
    kind: Kind
    help: str
    short: str | None = None
    many: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")


def _preset(value: object) -> Path:
    return preset_path(values.text("NAME").parse(value))


def _parsed_later(metavar: str, schema: dict[str, object]) -> Kind:
    """For values whose parser needs to know the file and line; see `source`."""
    return Kind(metavar, schema, lambda value: value)


_PRESET = Kind("NAME", {"type": "string"}, _preset)
_RULES = _parsed_later("RULES", {"type": "string"})
_ASSUME = _parsed_later("EXT=TYPE", {"type": ["object", "string"]})
_ENTRY = _parsed_later("", {"type": "object"})

# fmt: off
_TABLE = (
    Setting("archive", "archive", FOLDER, "The archive's folder.", "-a"),

    Setting("seeds", None, values.SEED, "Where a crawl starts.", many=True),
    Setting("preset", "rules", _PRESET, "A ready-made job file, such as no-video.", many=True),
    Setting("rules", "rules", _RULES,
            "Scan rules, such as '+*.gif -*.zip'. The last match wins.", many=True),
    Setting("rules_file", "rules", FILE, "A text file of scan rules.", many=True),
    Setting("assume", "rules", _ASSUME,
            "Force the type that files are parsed and named as: asp,cgi=text/html.", many=True),
    Setting("max_file_size", "rules", SIZE, "Refuse larger files, except HTML pages."),
    Setting("max_page_size", "rules", SIZE, "Refuse larger HTML pages."),
    Setting("filters", None, _ENTRY, "The filter chain.", many=True),
    Setting("labels", None, _ENTRY, "Labels to set on what is captured.", many=True),

    Setting("seeds_file", "scope", FILE,
            "A file of seeds, one to a line; - is standard input.", many=True),
    Setting("depth", "scope", integer(0), "Follow at most N links from a seed."),
    Setting("robots", "scope", SWITCH, "Obey robots.txt."),
    Setting("requisites", "scope", SWITCH, "Fetch what pages embed, on any host."),
    Setting("follow_logout", "scope", SWITCH, "Follow links that log out."),

    Setting("follow_actions", "scope", SWITCH, "Follow links that act: delete, vote, log out."),
    Setting("forget", "scope", SWITCH, "Start from the defaults, not from the remembered job."),
    Setting("accept_stand_ins", "crawl", SWITCH,
            "Let login, maintenance and other stand-in pages replace good copies."),
    Setting("concurrency", "crawl", integer(1, 1024), "Requests at a time, per host."),
    Setting("connections", "crawl", integer(1, 1024), "Requests at a time, over all hosts."),
    Setting("delay", "crawl", values.PAUSE, "The least time between requests to one host."),
    Setting("bandwidth", "crawl", SIZE, "The most bytes to download in a second."),
    Setting("max_time", "crawl", DURATION, "Stop after this long."),
    Setting("max_bytes", "crawl", SIZE, "Stop after downloading this much."),
    Setting("max_urls", "crawl", integer(1), "Stop after this many URLs."),
    Setting("timeout", "crawl", DURATION, "Give up on a server that is silent for this long."),
    Setting("retries", "crawl", integer(0, 100), "Further tries for a request that fails."),
    Setting("sitemaps", "crawl", SWITCH, "Also take URLs from the seeds' sitemaps."),
    Setting("sitemap", "crawl", values.URL, "A sitemap to take URLs from.", many=True),
    Setting("type_check", "types", integer(0, 2, "0|1|2"),
            "2: name files by the answer. 1: trust a known extension. 0: ask with HEAD first."),
    Setting("cached_type_check", "types", integer(0, 1, "0|1"),
            "1: an update keeps a URL's type and file name. 0: it takes them anew."),
    Setting("allow_private", "crawl", SWITCH, "Follow links into private and loopback addresses."),
    Setting("header", "crawl", values.HEADER, "A header for the seeds' hosts.", "-H", many=True),
    Setting("user_agent", "crawl", values.text("TEXT"), "The User-Agent header."),
    Setting("cookies", "crawl", FILE, "A cookies.txt file to start with."),
    Setting("cookie_jar", "crawl", SWITCH, "Send back the cookies that servers set."),
    Setting("auth", "crawl", values.LOGIN, "Basic authentication for the seeds' hosts."),
    Setting("profile", "crawl", SWITCH, "Reuse the cookies of an earlier browse."),
    Setting("browser", "crawl", SWITCH, "Load pages in headless Chromium."),
    Setting("tabs", "crawl", integer(1, 64), "Pages that --browser loads at a time."),
    Setting("settle", "crawl", DURATION, "The longest that --browser waits for a page to settle."),
    Setting("chromium", "chromium", values.text("PROGRAM"), "The browser, if it is not on PATH."),

    Setting("upstream_proxy", "network", values.PROXY, "Reach origins through this HTTP proxy."),
    Setting("insecure", "network", SWITCH, "Accept bad certificates from origins."),
    Setting("trust_ca", "network", FILE, "Also trust the certificates in this PEM file."),
    Setting("keep_secrets", "secrets", SWITCH, "Store cookies and passwords unredacted."),

    Setting("port", "proxy", PORT, "The proxy's port; 0 takes a free one.", "-p"),
    Setting("listen_host", "proxy", values.text("ADDRESS"),
            "The proxy's address. Any but loopback needs --proxy-auth or --open-proxy."),
    Setting("proxy_auth", "proxy", values.LOGIN, "Make the proxy's clients log in."),
    Setting("open_proxy", "proxy", SWITCH, "Let anyone who can reach the proxy use it."),
    Setting("ca_dir", "proxy", FOLDER, "Where the proxy's certificate authority lives."),
    Setting("refused", "proxy", choice("block", "pass"),
            "Block refused traffic, or pass it on unrecorded."),
    Setting("http2", "proxy", SWITCH, "Offer HTTP/2 to clients and origins."),

    Setting("at", "date", values.DATE, "Use the captures of this date, such as 2026-03-01."),
    Setting("record_missing", "replay", SWITCH, "Fetch and record what the archive lacks."),
    Setting("open", "open", SWITCH, "Open a browser that is set up for it."),

    Setting("output", "output", values.path("PATH"), "Where the export goes.", "-o"),
    Setting("runtime", "output", SWITCH, "Add the script that makes scripted pages work offline."),
    Setting("format", "export", choice(*EXPORT_FORMATS), "What to write."),
    Setting("url", "export", values.URL, "Export this one page, with what it embeds."),
    Setting("run", "export", integer(1), "Export what this run captured."),

    Setting("ui", "ui", SWITCH, "Serve the live dashboard."),
    Setting("ui_port", "ui", PORT, "The dashboard's port; 0 takes a free one."),

    Setting("json", "report", SWITCH, "Report in JSON."),
    Setting("quiet", "report", SWITCH, "Print only errors and what was asked for.", "-q"),
    Setting("verbose", "report", SWITCH, "Print every request and decision.", "-v"),
)
# fmt: on

SETTINGS = {setting.key: setting for setting in _TABLE}
