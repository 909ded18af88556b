"""What a crawl avoids by itself: URLs of endless sites, and links that log out or act."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from warcsieve import limits, urls
from warcsieve.policy.actions import SCRIPT_EXTENSION, ActionSign, sign_in_url
from warcsieve.policy.gates import Gates
from warcsieve.policy.job import Job
from warcsieve.policy.scope import directory_of
from warcsieve.policy.verdict import Candidate, Stage, Verdict

_LOGOUT = r"(?:log|sign)[-_+ ]?(?:out|off)"
_LOGOUT_WORD = re.compile(_LOGOUT, re.I)
# Some of these also mean "deregister", so they count only where there is a login to lose.
_LOGOUT_IN_OTHER_LANGUAGES = re.compile(
    r"abmelden|ausloggen|(?:se-?)?d(?:e|%c3%a9)conne(?:xion|cter)|cerrar[-_]?sesi(?:o|%c3%b3)n"
    r"|desconectar|salir|sair|terminar[-_]?sessao|esci|disconnetti|uitloggen|afmelden"
    r"|logg?a?[-_]?u[dt]|kirjaudu[-_]?ulos|wyloguj|odhlasit|kijelentkezes|cikis"
)
_LOGOUT_NAME = (
    rf"(?:special:)?(?:(?:do|user|account|member|customer|admin|sso|saml|cas|wp)[-_]?)?{_LOGOUT}"
    r"(?:[-_]?(?:user|all|action|servlet|handler))?"
)
_LOGOUT_SEGMENT = re.compile(rf"{_LOGOUT_NAME}(?:{SCRIPT_EXTENSION}|\.[sx]?html?)?(?:;.*)?")
_LOGOUT_PARAMETER = re.compile(
    rf"{_LOGOUT_NAME}(?:=(?!0$|false$|no$).*)?"
    r"|(?:a|act|action|c|cmd|command|controller|do|event|fuseaction|func|function|go|m|method"
    rf"|mod|mode|module|op|option|page|r|route|task|view|_action|_task)=(?:\w*[./])*{_LOGOUT_NAME}"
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
    Stage.TRAP,
    "URL too long",
    reason=f"it is over {limits.URL_LENGTH:,} characters long, as on an endless site",
)
_LOGS_OUT = Verdict(
    False,
    Stage.LOGOUT,
    reason="it looks like a logout link; --follow-logout or a + rule that names it allows it",
)
_IN_THE_URL = " in the URL"


class ActionGuard:
    """Keeps a crawl to reading. Only what the user gave lifts it, and nothing that is `foreign`."""

    def __init__(self, job: Job, gates: Gates) -> None:
        self._gates = gates
        self._has_login = job.has_login
        self._is_lifted = job.scope.follow_actions and "follow_actions" not in job.foreign
        self._follows_logout = job.scope.follow_logout and "follow_logout" not in job.foreign
        self._trusts_rules = "rules" not in job.foreign
        self._trusts_seeds = "seeds" not in job.foreign
        self._seeds = frozenset(job.seeds if self._trusts_seeds else ())
        self._folders = frozenset(map(directory_of, self._seeds))

    def judge(self, candidate: Candidate) -> Verdict | None:
        url = candidate.url
        is_typed = url in self._seeds or (
            self._trusts_seeds and candidate.seed and not candidate.via
        )
        if self._is_lifted or is_typed:
            return None
        if self._logs_out(url):
            is_named = any(_LOGOUT_WORD.search(self._read(rule)) for rule in self._rules(candidate))
            is_meant = candidate.seed and any(map(self._logs_out, self._seeds))
            return None if self._follows_logout or is_named or is_meant else _LOGS_OUT
        if sign := self._sign(candidate):
            what = "an anti-forgery token" if sign.is_token else "an action"
            rule = f"+{urls.authority(url)}/*{_literal(sign.word)}*"
            reason = f"{sign.word!r} looks like {what}"
            return self._refusal(candidate, sign.word + _IN_THE_URL, reason, sign.word, rule)
        if candidate.action:
            name = re.split("[=&]", urls.query(url) or "")[0]
            rule = f"+{urls.authority(url)}{_literal(urls.path(url))}"
            rule += f"?{_literal(name)}*" if "?" in url else ""
            name = name or urls.path(url).rstrip("/").rpartition("/")[2]
            reason = "asking for it could change something on the site"
            return self._refusal(candidate, candidate.action, reason, name, rule)
        return None

    def _refusal(
        self, candidate: Candidate, sign: str, reason: str, name: str, lifting_rule: str
    ) -> Verdict | None:
        for rule in self._rules(candidate):
            if "*" not in rule or _mentions(rule, name):
                return None
        ways = f"--follow-actions or the rule {lifting_rule}"
        if not self._trusts_rules:
            ways += ", given by you and not by an archive,"
        reason = f"{reason}, and a crawl only reads; {ways} allows it"
        return Verdict(False, Stage.ACTION, sign, reason=reason)

    def _rules(self, candidate: Candidate) -> Iterator[str]:
        """The + rules that match, each without its host, whose name says nothing of a link."""
        for rule in self._gates.rules_matching_url(candidate) if self._trusts_rules else ():
            if rule.accepts:
                host, slash, rest = rule.text[1:].split("://", 1)[-1].partition("/")
                is_host = host.strip("*").lower() in urls.authority(candidate.url)
                yield (slash + rest or "*") if is_host else rule.text

    def _sign(self, candidate: Candidate) -> ActionSign | None:
        """A seed `/vote/` vouches for that word in its folder, and where the seed redirects."""
        url = candidate.url
        has_login, embedded = self._has_login, candidate.embedded
        if not (sign := sign_in_url(url, has_login=has_login, embedded=embedded)):
            return None
        if candidate.seed and any(
            _mentions(seed.split("/", 3)[3], sign.word) for seed in self._seeds
        ):
            return None
        location = url.partition("://")[2]
        depths = [folder.count("/") - 1 for folder in self._folders if location.startswith(folder)]
        if not any(depths):
            return sign
        return sign_in_url(url, has_login=has_login, embedded=embedded, trusted=max(depths))

    def _read(self, text: str) -> str:
        return _in_english(text) if self._has_login else text.lower()

    def _logs_out(self, url: str) -> bool:
        return _logs_out(self._read(url))


def may_act(url: str) -> bool:
    """The strictest reading, for where robots.txt or a sitemap redirects."""
    return _logs_out(_in_english(url)) or bool(sign_in_url(url, has_login=True, embedded=True))


def recorded_action(stage: str | None, rule: str | None) -> str | None:
    """The `Candidate.action` that led to a recorded verdict."""
    return rule if stage == Stage.ACTION and rule and not rule.endswith(_IN_THE_URL) else None


def judge_trap(url: str) -> Verdict | None:
    """A refusal if the URL looks like one of an endless series."""
    if len(url) > limits.URL_LENGTH:
        return _TOO_LONG
    location, _, query = url.partition("?")
    if (segment := _repeated(location.split("/")[3:])) is not None:
        reason = f"the path repeats {segment + '/'!r}, as on an endless site"
        return Verdict(False, Stage.TRAP, "repeating path", reason=reason)
    if "&" not in query:
        return None
    # Lists such as `size[]=&size[]=` repeat by design.
    filled = [pair for pair in query.split("&") if not pair.endswith("=")]
    if (parameter := _repeated(filled)) is not None:
        reason = f"the query repeats {parameter!r}, as on an endless site"
        return Verdict(False, Stage.TRAP, "repeating query", reason=reason)
    return None


def _mentions(text: str, name: str) -> bool:
    """As a whole word: `/deleted-scenes/*` does not name `delete`."""
    pieces = re.findall(r"[^\W_]+", unquote(name))
    whole = r"(?<![^\W_])" + r"[\W_]*".join(pieces) + r"(?![^\W_])"
    return bool(pieces and re.search(whole, unquote(text), re.I))


def _literal(text: str) -> str:
    """For use in a rule, where a wildcard stands in for what would need escaping."""
    return re.sub(r"[^\w/.%~=-]+", "*", text, flags=re.A)


def _in_english(text: str) -> str:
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


def _logs_out(lowered: str) -> bool:
    if ("log" not in lowered and "sign" not in lowered) or not _LOGOUT_WORD.search(lowered):
        return False
    parameters = re.split("[&;]", unquote(urls.query(lowered) or ""))
    return _path_logs_out(urls.path(lowered)) or any(map(_LOGOUT_PARAMETER.fullmatch, parameters))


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
