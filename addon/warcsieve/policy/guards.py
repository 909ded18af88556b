"""What a crawl avoids by itself: URLs of endless sites, and links that end a login."""

import re
from collections import Counter
from urllib.parse import unquote

from warcsieve import limits, urls
from warcsieve.policy.verdict import Verdict

_LOGOUT = r"(?:log|sign)[-_+ ]?(?:out|off)"
_LOGOUT_WORD = re.compile(_LOGOUT, re.I)
# Some of these also mean "deregister", so they count only where there is a login to lose.
_LOGOUT_IN_OTHER_LANGUAGES = re.compile(
    r"abmelden|ausloggen|(?:se-?)?d(?:e|%c3%a9)conne(?:xion|cter)|cerrar[-_]?sesi(?:o|%c3%b3)n"
    r"|desconectar|salir|sair|terminar[-_]?sessao|esci|disconnetti|uitloggen|afmelden"
    r"|logg?a?[-_]?u[dt]|kirjaudu[-_]?ulos|wyloguj|odhlasit|kijelentkezes|cikis"
)
_ACTION = (
    rf"(?:special:)?(?:(?:do|user|account|member|customer|admin|sso|saml|cas|wp)[-_]?)?{_LOGOUT}"
    r"(?:[-_]?(?:user|all|action|servlet|handler))?"
)
_SCRIPT_EXTENSION = r"\.(?:php\d?|as[hp]x?|jspa?|do|action|cgi|pl|cfm|sso|[sx]?html?)"
_LOGOUT_SEGMENT = re.compile(rf"{_ACTION}(?:{_SCRIPT_EXTENSION})?(?:;.*)?")
_LOGOUT_PARAMETER = re.compile(
    rf"{_ACTION}(?:=(?!0$|false$|no$).*)?"
    r"|(?:a|act|action|c|cmd|command|controller|do|event|fuseaction|func|function|go|m|method"
    rf"|mod|mode|module|op|option|page|r|route|task|view|_action|_task)=(?:\w*[./])*{_ACTION}"
    r"|(?:q|title)=(?:user/logout|special:userlogout)"
)
# Below one of these, `logout` is the subject of a page and not an action.
_READING_SECTION = re.compile(
    r"articles?|blog|categor(?:y|ies)|docs?|documentation|faq|guides?|help|howto|icons?|manual"
    r"|posts?|questions|reference|tags?|tagged|topics?|tutorials?|wiki"
)
_STATIC_FILE = re.compile(r"\.(?:avif|css|gif|ico|jpe?g|m?js|md|pdf|png|svg|txt|webp|woff2?)$")

_TOO_LONG = Verdict(
    False,
    "trap",
    "URL too long",
    reason=f"it is over {limits.URL_LENGTH:,} characters long, as on an endless site",
)
_LOGS_OUT = Verdict(
    False,
    "logout",
    reason="it looks like a logout link; --follow-logout or a + rule that names it allows it",
)


def judge_trap(url: str) -> Verdict | None:
    """A refusal if the URL looks like one of an endless series."""
    if len(url) > limits.URL_LENGTH:
        return _TOO_LONG
    location, _, query = url.partition("?")
    if (segment := _repeated(location.split("/")[3:])) is not None:
        reason = f"the path repeats {segment + '/'!r}, as on an endless site"
        return Verdict(False, "trap", "repeating path", reason=reason)
    # Lists such as `size[]=&size[]=` repeat by design.
    filled = [pair for pair in query.split("&") if not pair.endswith("=")] if "&" in query else []
    if (parameter := _repeated(filled)) is not None:
        reason = f"the query repeats {parameter!r}, as on an endless site"
        return Verdict(False, "trap", "repeating query", reason=reason)
    return None


def judge_logout(url: str, admitting_rule: str | None) -> Verdict | None:
    """A refusal if the URL looks like a logout link that the admitting rule does not name."""
    lowered = url.lower()
    if "log" not in lowered and "sign" not in lowered:
        return None
    if not _LOGOUT_WORD.search(lowered) or _LOGOUT_WORD.search(admitting_rule or ""):
        return None
    parameters = re.split("[&;]", unquote(urls.query(lowered) or ""))
    if _path_logs_out(urls.path(lowered)) or any(map(_LOGOUT_PARAMETER.fullmatch, parameters)):
        return _LOGS_OUT
    return None


def in_english(text: str) -> str:
    """A URL or rule with `logout` for each such word of another language."""
    return _LOGOUT_IN_OTHER_LANGUAGES.sub("logout", text.lower())


def _repeated(pieces: list[str]) -> str | None:
    if len(pieces) - len(set(pieces)) < limits.REPEATED_SEGMENTS:
        return None
    for piece, count in Counter(pieces).items():
        # Map tiles and hashed folders repeat small numbers honestly.
        if count > limits.REPEATED_SEGMENTS * (2 if piece.isdigit() else 1):
            return piece
    return None


def _path_logs_out(path: str) -> bool:
    if _STATIC_FILE.search(path):
        return False
    reading = False
    for segment in unquote(path).split("/"):
        if _LOGOUT_SEGMENT.fullmatch(segment):
            is_script = "." in segment and "htm" not in segment
            return not reading or is_script or segment.startswith("special:")
        reading = reading or bool(_READING_SECTION.fullmatch(segment))
    return False
