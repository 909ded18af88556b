"""One small fingerprint of what a page shows a reader."""

import hashlib
import re
import zlib
from enum import Flag, auto
from itertools import islice
from typing import NamedTuple

from warcsieve.links.automata import automaton
from warcsieve.links.visible import collapsed, visible_text
from warcsieve.patterns import lazy

_SAMPLED_WORDS = 256
_NOTICE_WORDS = 300
_BARE_WORDS = 30

# Runs of printable ASCII that are more than a word. Some scripts put no spaces around them.
_ODD_TOKEN = lazy(r"(?<![!-~])[!-~]*?(?:[/=%\d]|\w[._]\w|[a-z][A-Z])[!-~]*+")
_FLEETING = lazy(r"[/=%]|\w\.\w|\d[:-]\d|\d{5}|^(?=.*\d)(?=.*[A-Za-z]).{6}")
_WORD = lazy(r"[\u2e80-\ud7ff]{1,2}|[^\W\u2e80-\ud7ff]+")
_PICTURE = lazy(rb"""<(?:img|i?frame|source)\b[^<>]{0,500}?\ssrc=["']?([^\s"'<>?#]*+)""")
_HEADING = lazy(rb"<h1\b(?:.{0,1000}?</h1)?", re.S)

_LOG_OUT = (
    "(?:log|sign)[-_ ]?(?:me )?(?:out|off)|abmelden|ausloggen|(?:se[- ])?d(?:e|é)conne(?:xion|cter)"
    "|cerrar[-_ ]?sesi(?:o|ó)n|uitloggen|logga?[-_ ]?ut|wyloguj(?: się)?|выйти|выход|ログアウト"
    "|退出登录|登出|로그아웃"
)
_LOG_IN = (
    "(?:log|sign)[-_ ]?(?:in|on)|anmelden|anmeldung|einloggen|connexion|se[- ]connecter|accedi"
    "|iniciar[-_ ]?sesi(?:o|ó)n|inloggen|logga?[-_ ]?inn?|zaloguj(?: się)?|войти|вход|ログイン|登录"
    "|登入|로그인"
)


def _controls(words: str) -> bytes:
    """A link, form or button whose address or whole label is one of these words."""
    address = rf"""\s(?:href|action)=["']?[^\s"'<>#]{{0,300}}?(?:{words})(?:\.\w+)?[/?&"'\s>]"""
    label = rf">\s*(?:{words})\s*(?:\([^<]{{0,80}})?</(?:a|button|span)"
    return rf"""{address}|{label}|value=["'](?:{words})["']""".encode()


_WAY_OUT = _controls(_LOG_OUT)
_WAY_IN = _controls(_LOG_IN)
_GREETING = lazy(r"(?<!not )(?:logged|signed) in as\b")
_LOGIN_HEADING = lazy(rf"\b(?:{_LOG_IN})\b")
_LOGIN_URL = lazy(
    rf"[/=:](?:(?:wp|user|account|member|service|sso)[-_]?)?(?:{_LOG_IN})(?:\.\w+)?/?(?:[?&;#]|$)"
    r"|/sessions?/new\b|[?&]samlrequest=|[?&]response_type=(?:code|id_token)"
)
_PASSWORD_FIELD = lazy(rb"""<input\b[^<>]{0,500}?\stype=["']?password""")

_NOTICE = lazy(
    r"(?:for|under|undergoing|scheduled|planned|performing(?: some)?) maintenance"
    r"|maintenance (?:mode|in progress)|(?:temporarily|service) (?:unavailable|offline|down)"
    r"|be (?:right back|back (?:soon|shortly))|error establishing a database connection"
    r"|wartungs(?:arbeiten|modus)|(?:en|de) maintenance|en mantenimiento|in manutenzione"
    r"|em manutenção|технические работы|メンテナンス中|维护中"
    r"|domain(?: name)?(?: \S+)? (?:is|may be|has) (?:for sale|parked|expired)|buy this domain"
    r"|parked (?:free|domain)|account has been suspended|domain steht zum verkauf"
    r"|checking (?:your browser|if the site connection)"
    r"|you(?: are|'re) (?:a human|human|not a robot)"
    r"|are you a (?:human|robot)|enable javascript and cookies|unusual traffic|too many requests"
)
_NOTICE_HEADING = lazy(
    r"(?:site )?maintenance|just a moment|one moment,? please|attention required.*|security check"
    r"|(?:site )?under construction|coming soon|welcome to nginx|apache2 .*default page.*"
)
# What a challenge or a parked domain is made of, where it shows a reader next to nothing.
_NOTICE_MARKUP = lazy(
    rb"_cf_chl_|awswafintegration|captcha-delivery|_incapsula_resource\?(?!swjiylwa)|px-captcha"
    rb"""|anubis_challenge|data-adblockkey|window\.park\b|parking-lander|["']/lander["']"""
    rb"""|id=["']?challenge"""
)
_LOADS_SCRIPT = lazy(rb"""<script\b[^<>]{0,500}?\s(?:src=|type=["']?module)""")
_MOUNT_POINT = lazy(
    rb"""<(?:app-root|[a-z]++\s[^<>]{0,200}?\bid=["']?_*(?:root|app|next|nuxt|svelte|main)\b)"""
    rb"[^<>]*+>\s*+(?:loading[^<]{0,9})?</"
)


class Sign(Flag):
    """What a page says about itself."""

    SIGNED_IN = auto()  # It offers to log out.
    OFFERS_LOGIN = auto()
    PASSWORD_FIELD = auto()
    LOGIN_PAGE = auto()  # Logging in is what it is for.
    NOTICE = auto()  # It speaks of maintenance, a parked domain or a check for robots.
    SHELL = auto()  # Scripts will fill it.


class Fingerprint(NamedTuple):
    """The digests cover a page's title, text and the names of its pictures, ever more loosely."""

    exact: str
    steady: str  # without URLs, times and ids
    wording: str  # without any numbers either
    heading: str
    sample: frozenset[int]  # the lowest hashes of its steady words
    signs: Sign

    def share_of(self, other: "Fingerprint") -> float:
        """About how much of the other page's vocabulary this one has, from 0 to 1."""
        reach = max(self.sample) if len(self.sample) == _SAMPLED_WORDS else 1 << 32
        comparable = [word for word in other.sample if word <= reach]
        return len(self.sample.intersection(comparable)) / len(comparable) if comparable else 0


def fingerprint(body: bytes, charset: str | None) -> Fingerprint:
    title, text = visible_text(body, charset)
    markup = body.lower()
    first = _HEADING.search(markup)
    headline = visible_text(body[first.start() : first.end()], charset)[1] if first else ""
    pictures = (path.rpartition(b"/")[2].partition(b".")[0] for path in _PICTURE.findall(markup))
    exact = f"{title} {text} {b' '.join(pictures).decode('latin-1')}"
    # A text repeats its tokens, and most are plain words, so only the few others are searched.
    tokens = exact.split()
    distinct = set(tokens)
    plain = {token for token in distinct if token.isalpha() and token.islower()}
    steady = {token: _steady(token) for token in distinct - plain}
    wording = {token: _ODD_TOKEN.sub("", rest) for token, rest in steady.items()}
    words = set(_WORD.findall(" ".join([*plain, *steady.values()]).lower()))
    return Fingerprint(
        _digest(exact),
        _digest(" ".join(map(steady.get, tokens, tokens))),
        _digest(" ".join(map(wording.get, tokens, tokens))),
        _digest(_steady(f"{title} {headline}")),
        frozenset(sorted(set(map(zlib.crc32, map(str.encode, words))))[:_SAMPLED_WORDS]),
        _signs(markup, title.lower(), headline.lower(), text.lower()),
    )


def fingerprints(pages: list[tuple[bytes, str | None]]) -> list[Fingerprint]:
    """A worker's job."""
    return [fingerprint(body, charset) for body, charset in pages]


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_URL.search(url.lower().split("/", 2)[-1]))


def is_shell(markup: bytes, words: int) -> bool:
    """Whether scripts will fill a page that shows so many words. `markup` is in lower case."""
    if words > _BARE_WORDS or b"<script" not in markup:
        return False
    return bool((words <= 1 and _LOADS_SCRIPT.search(markup)) or _MOUNT_POINT.search(markup))


def _steady(text: str) -> str:
    return _ODD_TOKEN.sub(lambda token: "" if _FLEETING.search(token[0]) else token[0], text)


def _digest(text: str) -> str:
    return hashlib.blake2b(collapsed(text).encode(), digest_size=8).hexdigest()


def _signs(markup: bytes, title: str, headline: str, text: str) -> Sign:
    length = len(list(islice(_WORD.finditer(text, 0, 20 * _NOTICE_WORDS), _NOTICE_WORDS + 1)))
    is_bare = length <= _BARE_WORDS
    signs = Sign(0)
    if automaton(_WAY_OUT).search(markup) or (" in as" in text and _GREETING.search(text)):
        signs |= Sign.SIGNED_IN
    elif _PASSWORD_FIELD.search(markup):
        signs |= Sign.PASSWORD_FIELD | Sign.OFFERS_LOGIN
        if _LOGIN_HEADING.search(f"{title} {headline}") or (is_bare and not headline):
            signs |= Sign.LOGIN_PAGE
    elif automaton(_WAY_IN).search(markup):
        signs |= Sign.OFFERS_LOGIN
    if length <= _NOTICE_WORDS and (
        _NOTICE.search(f"{title} {text}")
        or any(_NOTICE_HEADING.fullmatch(line.strip(" .!…")) for line in (title, headline))
        or (is_bare and _NOTICE_MARKUP.search(markup))
    ):
        signs |= Sign.NOTICE
    elif is_shell(markup, length):
        signs |= Sign.SHELL
    return signs
