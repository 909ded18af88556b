"""The signs by which a request would change something on a site. Most also occur in pages that
only talk of such things, so each needs some evidence beside it, and less if there is a login.
"""

import json
import re
import string
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from warcsieve import urls
from warcsieve.policy.regexes import Matcher, whole_matcher

type _Parameters = list[tuple[str, str]]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that act for any visitor.
_VERBS = _words(
    "delete del remove destroy erase purge rollback revert undelete trash untrash unwatch "
    "unsubscribe vote upvote downvote unvote unlike dislike unfollow unstar watch subscribe like "
    "follow loeschen supprimer eliminar borrar excluir elimina verwijderen"
)
# Words that act for a member.
_MEMBER_VERBS = _words(
    "restore undo approve unapprove reject decline accept ban unban unblock suspend enable disable "
    "activate deactivate unlock reopen publish unpublish unarchive reset clear flush wipe truncate "
    "cancel revoke toggle dismiss uninstall restart reboot shutdown resend regenerate rebuild "
    "reindex promote demote impersonate unpin unflag unhide mute unmute kick terminate enrol "
    "unenrol unenroll patrol"
)
# Words that just as often name a thing or a form.
_VAGUE_VERBS = _words(
    "block lock close hide pin star flag mark bookmark favorite favourite spam archive join leave "
    "drop empty kill stop start run execute send sync move duplicate clone install upgrade save "
    "set rate resolve assign confirm"
)
# `watch=` may name a video, `like=` a search, and `del-mar` a place.
_AMBIGUOUS_VERBS = _words("watch like follow del")
_ALL_VERBS = _VERBS | _MEMBER_VERBS | _VAGUE_VERBS
_OBJECTS = _words(
    "account address all attachment by cache cart comment cron data do down entry file folder "
    "forum from id ids image item items job member message my node now order page photo plugin "
    "post product record reply row selected session task thread to topic up user"
)
_PHRASE = re.compile(
    r"(?:add|move|remove)(?:item|product)?(?:to|2|from)(?:cart|basket|bag|wishlist|compare|fav\w*)"
    r"|(?:cart|basket|wishlist)(?:add|remove|clear|empty)|(?:add|empty|clear)(?:cart|basket)"
    r"|mark\w{0,14}?(?:read|seen|patrolled|spam|done|solved)|buynow|runcron|readall"
)
_CARTS = _words("cart basket bag wishlist compare")
_QUERYING_VERBS = _words("list get search query queries fetch load find filter browse results")
_READING_VERBS = _QUERYING_VERBS | _words(
    "view show read display preview print download history log logs count stats"
)
# By GET these lead to a form.
_WRITING_VERBS = _words("add create edit insert new submit update upload")
_FILE_WORDS = _words(
    "download downloads dl attachment attachments file files image images img thumb thumbnail "
    "avatar photo media video stream asset assets blob blobs pdf export feed rss captcha raw"
)

# Parameters that say what to do, that hold a route, and that hold what a reader asked about.
_COMMAND = re.compile(
    r"\w*(?:action|cmd|command)\d?|a|act|do|op|operation|task|mode|method|func|function|event|sa|fn"
    r"|operationname|methodname"
)
_ROUTE = _words("r q route path p url_route rest_route")
_SUBJECT = re.compile(
    r"[qskwtp]|id|v|.*(?:query|search|term|keyword|text|title|name|page|tag|topic|categor|filter"
    r"|type|sort|order|tab|view|section|word|label|status|state|highlight|icon|image|slug|from"
    r"|module|return|redirect|next|ref|source|utm|show|target|doc|article|lang|group|permission).*"
    r"|cat|to|key|entry"
)
_FORGERY_TOKEN = re.compile(
    r".*(?:csrf|xsrf|wpnonce|antiforgery).*|.+nonce|sesskey|sectok|formhash|formkey|mypostkey|pauth"
    r"|(?:authenticity|requestverification|security|form|xf|atl|link|edit|sec)token|authenticator"
)
# Laravel's name; MediaWiki's ending; a random name with a random value, as in forums.
_TOKEN_BY_SHAPE = re.compile(r"_token=.+|\w+=\w*\+\\|[a-f0-9]{7,12}=[a-f0-9]{32}")
# These also sign downloads, name commits and grant access.
_VAGUE_TOKENS = _words("token nonce")
_CHECKSUMS = _words("hash key auth tok sig")
_SIGNATURES = _words("expires expiry exp signature clientid")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PUNCTUATION = string.punctuation.replace("/", "").encode() + b" "
_NO_LETTERS = re.compile(r"[\W_]+")
_IDENTIFIER = re.compile(r"\d+|(?=.*\d)[0-9a-f-]{12,}", re.I)
_ID_NAME = re.compile(r"(?!v$|vid$|sid$|.*(?:cl|sess|session)id$).*id|item|post|user|file|pk")
_DATED = re.compile(r"/(?:19|20)\d\d/(?:\d\d?/){0,2}[^/]*[a-z][^/]*/?$", re.I)
_VERSION = re.compile(r"v?\d+\.[\dx.]+|latest|stable")
_LONGEST_NAME = 48
_NO = _words("0 false no off none")
SCRIPT_EXTENSION = r"\.(?:php\d?|as[hp]x?|jspa?|do|action|cgi|pl|cfm|sso)"
_SCRIPT = re.compile(rf"{SCRIPT_EXTENSION}$", re.I)
_EXTENSION = re.compile(r"\.[a-z]\w{0,5}$", re.I)
_FILE = re.compile(
    r"\.(?:avif|css|gif|ico|jpe?g|m?js|md|pdf|png|svg|txt|webp|woff2?|[ot]tf|mp[34]|webm|ogg|m3u8"
    r"|ts|zip|t?gz|bz2|xz|7z|exe|dmg|iso|epub|csv|(?:doc|xls|ppt)x?|od[tsp])$",
    re.I,
)
# Below a manual, a verb is a page's subject. Below a collection, only directly so.
_MANUALS = _words(
    "api apis doc docs documentation reference ref manual man guide guides help howto faq tutorial "
    "tutorials wiki library commands functions methods learn kb icons tree blob src dictionary"
)
_TAGS = _words("category categories tag tags tagged search word words define t w")
_COLLECTIONS = _TAGS | _words("article articles blog news post posts questions topic topics")
_CONTROLS = _words("admin administrator manage account settings cache my profile ajax actions")
_READING_METHODS = _words("GET HEAD OPTIONS")
_GRAPHQL_MUTATION = re.compile(r"(?:^|\})\s*+mutation\b", re.M)


class ActionSign(NamedTuple):
    """`word` is as the URL spells it."""

    word: str
    is_token: bool = False


def sign_in_url(
    url: str, *, has_login: bool, embedded: bool, trusted: int = 0
) -> ActionSign | None:
    """The first `trusted` segments of the path are known to be no action."""
    if "?" not in url and not _may_hold_verb(url[url.index("/", 8) :]):
        return None
    path, query = urls.path(url), urls.query(url) or ""
    is_file = _FILE.search(path) is not None
    if not query and is_file:
        return None
    parameters = _parameters(query)
    if is_file:  # A wiki's page about a file has the file's name.
        word = next(_commands(parameters, _VERBS | _MEMBER_VERBS), None)
        return ActionSign(word) if word else None
    names = {_squeezed(name): name for name, value in parameters if value}
    token = next((names[name] for name in names if _FORGERY_TOKEN.fullmatch(name)), None)
    pairs = (name for name, value in parameters if _TOKEN_BY_SHAPE.fullmatch(f"{name}={value}"))
    token = token or next(pairs, None)
    vague_token = next((names[name] for name in names if name in _VAGUE_TOKENS), None)
    is_signed = not embedded and bool(token or vague_token or _has_checksum(parameters))
    is_strict = has_login or is_signed
    if word := (
        _verb_in_parameters(parameters, is_strict, is_signed)
        or _Route(path, parameters, is_strict, embedded, urls.hostname(url)).verb(trusted)
    ):
        return ActionSign(word)
    if token and not _serves_content(path.rstrip("/").rpartition("/")[2], parameters):
        return ActionSign(token, is_token=True)
    may_be_forgery_token = has_login and not embedded and _SIGNATURES.isdisjoint(names)
    if vague_token and may_be_forgery_token and not _serves_content(path, parameters):
        return ActionSign(vague_token, is_token=True)
    return None


def request_acts(method: str, url: str, body: str, *, has_login: bool) -> bool:
    """Whether a script's request acts by its method and body. Many pages read by POST: without a
    login one passes unless it shows that it acts, and with a login only if it shows that it reads.
    """
    if method != "POST":
        return method not in _READING_METHODS
    fields = _fields(body)
    documents = [value for name, value in fields if name == "query" and "{" in value]
    if any(map(_GRAPHQL_MUTATION.search, documents)):
        return True
    if any(name == "_method" and value.upper() != "GET" for name, value in fields):
        return True
    if any(_commands(fields, _ALL_VERBS if has_login else _VERBS | _MEMBER_VERBS)):
        return True
    path, fields = urls.path(url), _parameters(urls.query(url) or "") + fields
    writes = _says(path.rstrip("/").rpartition("/")[2], fields, _ALL_VERBS | _WRITING_VERBS)
    if documents or (_says(path, fields, _QUERYING_VERBS) and not writes):
        return False
    return has_login or _verb_in_parameters(fields, False, False) is not None


def _may_hold_verb(path: str) -> bool:
    """One pass that spares most paths the reading of each segment. It errs only towards yes."""
    if "%" in path or not path.isascii():
        return True
    return bool(_verb_finder()(path.encode().translate(None, _PUNCTUATION).lower()))


@cache
def _verb_finder() -> Matcher:
    return whole_matcher([f".*(?:{'|'.join(sorted(_ALL_VERBS | _CARTS))}|{_PHRASE.pattern}).*"])


def _words_of(text: str) -> list[str]:
    """`deleteUser`, `delete_user` and `delete-user` all have the same two."""
    return [word.lower() for word in _WORD.findall(text)]


def _squeezed(text: str) -> str:
    return _NO_LETTERS.sub("", text).lower()


def _parameters(query: str) -> _Parameters:
    return parse_qsl(query.replace(";", "&"), keep_blank_values=True) if query else []


def _fields(body: str) -> _Parameters:
    """The top-level fields of a form or of JSON, which may be a batch of calls."""
    if body.startswith("--"):
        return re.findall(r'; name="([^"\r\n]{1,99})"\r\n\r\n([^\r]*+)', body)
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return _parameters(body)
    calls = parsed if isinstance(parsed, list) else [parsed]
    pairs = (pair for call in calls if isinstance(call, dict) for pair in call.items())
    return [(name, str(value)) for name, value in pairs if isinstance(value, str | int)]


def _verb_of(name: str, verbs: frozenset[str], any_object: bool = False) -> str | None:
    """The verb of `delete`, `deleteUser`, `post_delete` or `deletepost`, but of no sentence."""
    if len(name) > _LONGEST_NAME:
        return None
    if _PHRASE.fullmatch(squeezed := _squeezed(name)):
        return squeezed
    words = _words_of(name)
    if not 0 < len(words) <= 4 or not _READING_VERBS.isdisjoint(words):
        return None
    for verb, others in ((words[0], words[1:]), (words[-1], words[:-1])):
        if verb in verbs and (any_object or _OBJECTS.issuperset(others)):
            return verb
    cuts = (cut for cut in range(3, len(squeezed)) if squeezed[cut:] in _OBJECTS)
    return next((squeezed[:cut] for cut in cuts if squeezed[:cut] in verbs), None)


def _commands(parameters: _Parameters, verbs: frozenset[str]) -> Iterator[str]:
    for name, value in parameters:
        if _COMMAND.fullmatch(_squeezed(name)) and " " not in value:
            command = value.rpartition("/")[2]
            if _verb_of(command, verbs, any_object=True):
                yield command


def _verb_in_parameters(parameters: _Parameters, is_strict: bool, is_signed: bool) -> str | None:
    verbs = _VERBS | _MEMBER_VERBS if is_strict else _VERBS
    if command := next(_commands(parameters, _ALL_VERBS if is_strict else verbs), None):
        return command
    has_object = is_strict or _names_an_object(parameters)
    for name, value in parameters:
        key = name.lower()
        deletes_by_id = value.isdigit() and _words_of(name)[:1] == ["delete"]
        verb = _verb_of(name, _ALL_VERBS if is_signed else verbs, deletes_by_id)
        is_subject = verb in _AMBIGUOUS_VERBS and not (
            is_signed or value.isdigit() or value in ("", "true", "yes", "topic", "forum")
        )
        if verb and not is_subject and value.lower() not in _NO:
            return name
        if key == "mark" and is_strict and value in ("all", "read", "forums", "topics"):
            return name
        if key in _ROUTE and "/" in value and " " not in value:
            if word := _Route(f"/{value}", parameters, is_strict).verb():
                return word
        elif key == "sql_query" and not re.match(r"\s*(?:select|show|$)", value, re.I):
            return name
        elif value.lower() in _VERBS and not _SUBJECT.fullmatch(key) and has_object:
            return value
    return None


def _has_checksum(parameters: _Parameters) -> bool:
    return any(name.lower() in _CHECKSUMS and len(value) >= 8 for name, value in parameters)


def _names_an_object(parameters: _Parameters) -> bool:
    return any(value and _ID_NAME.fullmatch(name.lower()) for name, value in parameters)


class _Route:
    """A path, in which what a verb means depends on its neighbours."""

    def __init__(
        self,
        path: str,
        parameters: _Parameters,
        is_strict: bool,
        embedded: bool = False,
        host: str = "",
    ) -> None:
        self._segments = [each.partition(";")[0] for each in unquote(path).split("/") if each]
        self._parameters = parameters
        self._is_strict = is_strict
        self._is_dated = _DATED.search(path) is not None
        # What a script asks of `/api` is no manual.
        self._manuals = _MANUALS - {"api"} if embedded else _MANUALS
        self._is_manuals_host = host.partition(".")[0] in self._manuals

    def verb(self, trusted: int = 0) -> str | None:
        for index in range(trusted, len(self._segments)):
            name = _EXTENSION.sub("", self._segments[index])
            if self._acts(name, index):
                return name
            if name.lower() in _CARTS and (change := self._change_to_cart(index)):
                return change
        return None

    def _change_to_cart(self, index: int) -> str | None:
        in_query = (text for pair in self._parameters for text in pair)
        if not self._section_is_manual(index):
            for text in (*self._segments[index + 1 : index + 2], *in_query):
                if text.lower() in ("add", "change", "update"):
                    return text
        return None

    def _acts(self, name: str, index: int) -> bool:
        segment, after = self._segments[index], self._segments[index + 1 :]
        is_script = _SCRIPT.search(segment) is not None
        known = _verb_of(name, _ALL_VERBS, any_object=is_script)
        if not (verb := known or _verb_before_any_object(name)):
            return False
        before = [each.lower() for each in self._segments[:index]]
        parent = before[-1] if before else ""
        follows_id = bool(_IDENTIFIER.fullmatch(parent)) and not self._is_dated
        precedes_id = bool(after and _IDENTIFIER.fullmatch(after[0])) and parent not in _TAGS
        # `/watch/123` shows a video, and `/threads/123/watch` acts.
        has_object = (precedes_id or _names_an_object(self._parameters)) and verb != "watch"
        is_document = name != segment and not is_script and not segment.endswith(".json")
        in_manual = self._section_is_manual(index)
        is_control = not (_CONTROLS | _CARTS).isdisjoint(before)
        is_listed = parent in _TAGS or (parent in _COLLECTIONS and not after)
        is_wiki_title = parent == "index.php" and name.istitle()
        is_subject = is_document or in_manual or is_wiki_title or (is_listed and not is_control)
        # An article's address is often its number and its title.
        may_be_title = "-" in name and verb in _ALL_VERBS

        if len(after) > 1 and not precedes_id:
            return False
        if verb in _VAGUE_VERBS:
            is_meant = follows_id or (has_object and _has_checksum(self._parameters))
            return self._is_strict and is_meant and not (after or is_subject)
        if not known:
            is_title = may_be_title and not (self._is_strict and _COLLECTIONS.isdisjoint(before))
            return (has_object or follows_id) and not (is_subject or is_title)
        if self._is_strict:
            is_last = not after or verb in _VERBS
            stands_alone = is_last and verb != "watch" and not (is_subject or self._is_dated)
            return has_object or (follows_id and not is_document) or stands_alone
        if verb in _MEMBER_VERBS and not is_control:
            return False
        if has_object and not (in_manual and precedes_id):
            return True
        is_phrase = verb not in _ALL_VERBS
        return not is_subject and (is_control or is_phrase or (follows_id and not may_be_title))

    def _section_is_manual(self, index: int) -> bool:
        """The outermost section counts: `/docs/admin/purge` is read, `/admin/docs/purge` acts."""
        for segment in map(str.lower, self._segments[:index]):
            if segment in self._manuals or _VERSION.fullmatch(segment):
                return True
            if segment in _CONTROLS:
                return False
        return self._is_manuals_host


def _verb_before_any_object(name: str) -> str | None:
    words = _words_of(name[:_LONGEST_NAME])
    is_verb = len(words) == 2 and words[0] in _VERBS and words[0] not in _AMBIGUOUS_VERBS
    return words[0] if is_verb and words[1] not in _READING_VERBS else None


def _says(path: str, parameters: _Parameters, words: frozenset[str]) -> bool:
    commands = (value for name, value in parameters if _COMMAND.fullmatch(_squeezed(name)))
    return any(not words.isdisjoint(_words_of(text)) for text in (path, *commands))


def _serves_content(path: str, parameters: _Parameters) -> bool:
    """Whether a token rather grants access to a file or a view."""
    names = " ".join(name for name, _ in parameters)
    return (
        _says(path, parameters, _FILE_WORDS)
        or _says("", parameters, _READING_VERBS)
        or "download" in _words_of(names)
    )
