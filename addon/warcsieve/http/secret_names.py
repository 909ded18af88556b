"""Which fields and headers hold a secret, going by their names and the look of their values."""

import re
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import parse_qsl


class Secret(Enum):
    PASSWORD = auto()
    CARD = auto()
    TOKEN = auto()  # Also keys, signatures and session ids.
    ANTI_FORGERY = auto()


# What a query needs somewhere to be worth a closer look.
MAY_HOLD_SECRET = re.compile(
    rb"p(?:ass|w|sw|in|an|rivate)|secret|otp|senha|mdp|wo[ro]|contrase|%|token|key|sig|auth|s(?:ess|id)"
    rb"|srf|forgery|nonce|jwt|bearer|cred|code|ticket|hmac|saml|assertion|c(?:ard|c|v|sc)|iban|num|exp",
    re.I,
)
# Switches such as `forgot_password=1` hold no secret, and tell pages apart. Stars are from rules.
_SWITCHES = frozenset({b"", b"0", b"1", b"true", b"false", b"null", b"*", b"*[]", b"**[]"})
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_PASSWORD = re.compile(
    rb"pass[_-]?(?:word|wd|phrase|code|wort)|kennwort|contrase|mot_?de_?passe|wachtwoord"
    rb"|client[_-]?secret",
    re.I,
)
# In a query these may name content (`?pass=2`, `?pwd=/docs`), so there they need a user field.
_SHORT_NAMES = frozenset(b"pass pw pwd psw pswd passw secret pin otp senha mdp".split())
_USER_NAMES = frozenset(b"user username userid uname usr login log email account".split())

# The following match a name's words in lower case, joined by spaces.
_CARD = re.compile(
    rb"\b(?:(?:(?:credit|debit)? ?card|cc) ?(?:num(?:ber)?|no|nr|code|pin|exp\w*)|credit ?card$"
    rb"|cv[vcn]|csc|security ?code|iban|account ?number|exp(?:iry|iration)? ?(?:month|year))\b"
)
_MAY_BE_CARD = re.compile(rb"card|\b(?:cc|pan|num|number)\b")
_CARD_NUMBER = re.compile(rb"[2-6](?:[ +-]?\d){12,18}")
_ANTI_FORGERY = re.compile(
    rb"[cx]srf|forgery|authenticity ?token|verification ?token|nonce\b|\bsesskey\b|\bform ?token"
)
_TOKEN = re.compile(
    rb"(?:access|refresh|auth|\bid|api|bearer|session|security|private|login|reset|user) ?token$"
    rb"|(?:api|access|secret|private|auth|app|subscription|licen[sc]e|session) ?key(?: id)?$"
    rb"|(?:api|app|consumer|shared) ?secret$|\b(?:jwt|bearer|authorization|phpsessid|jsessionid)$"
    rb"|\b(?:amz|goog|oauth) (?:signature|credential)$|\bsaml ?response$|code verifier$"
)
# These also name content (`?token=3`, `?key=title`), so their value has to look the part.
_LIKELY_TOKEN = re.compile(rb"token$|\b(?:secret|signature|sig|hmac|auth|credentials?)$")
_POSSIBLE_TOKEN = re.compile(rb"key$|\b(?:code|ticket|sid|sess(?:ion)?(?: ?id)?|assertion)$")
_PLAIN_VALUE = re.compile(rb".{0,5}|\d{0,9}|[A-Z]?[a-z]{0,9}", re.S)
_RANDOM_RUN = re.compile(rb"[A-Za-z0-9]{12,}")
_RANDOM_MIX = re.compile(rb"\d[A-Za-z]|(?:[a-z][A-Z]{2}.*){2}|^[A-Z]+\d*$")
_UUID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_POSITION = re.compile(rb"page|paging|next|prev|continuation|cursor|sort|cache|idempotency|public")

_SECRET_HEADER = re.compile(
    rb"token|secret|passw|[cx]srf|credential|signature|api-?key|-key$"
    rb"|(?:^|-)(?:auth|authori[sz]ation|authentication|jwt|otp|nonce|session(?:-?id)?|sid)(?:-|$)"
)
_PUBLIC_HEADER = re.compile(rb"^(?:access-control-|sec-websocket-key|surrogate-key)")


def secret_in(name: bytes, value: bytes, short_names: bool = True) -> Secret | None:
    """`short_names` lets words such as `pin` and `pw` count as passwords."""
    if is_switch(value):
        return None
    words, named = _named(name)
    if named is Secret.PASSWORD or (short_names and not _SHORT_NAMES.isdisjoint(words.split())):
        return Secret.PASSWORD
    if named:
        return named
    if _CARD_NUMBER.fullmatch(value) and _MAY_BE_CARD.search(words):
        return Secret.CARD
    if _LIKELY_TOKEN.search(words):
        is_token = not _PLAIN_VALUE.fullmatch(value)
    else:
        is_token = bool(_POSSIBLE_TOKEN.search(words)) and _looks_random(value[:256])
    return Secret.TOKEN if is_token and not _POSITION.search(words) else None


def query_holds_secret(url: str) -> bool:
    fields = parse_qsl(url.partition("?")[2].encode(errors="replace"))
    is_login = any(names_a_user(name) for name, _ in fields)
    return any(secret_in(name, value, is_login) for name, value in fields)


def is_switch(value: bytes) -> bool:
    return value in _SWITCHES


def names_a_user(name: bytes) -> bool:
    return not _USER_NAMES.isdisjoint(_named(name)[0].split())


@lru_cache(1024)
def is_secret_header(lower_name: bytes) -> bool:
    if _PUBLIC_HEADER.search(lower_name) or _POSITION.search(lower_name):
        return False
    return bool(_SECRET_HEADER.search(lower_name))


@lru_cache(1024)
def _named(name: bytes) -> tuple[bytes, Secret | None]:
    """The name's words, and the secret that it holds whatever its value."""
    words = b" ".join(_WORD.findall(name[-200:])).lower()
    if _PASSWORD.search(name):
        return words, Secret.PASSWORD
    kinds = ((_CARD, Secret.CARD), (_ANTI_FORGERY, Secret.ANTI_FORGERY), (_TOKEN, Secret.TOKEN))
    return words, next((kind for pattern, kind in kinds if pattern.search(words)), None)


def _looks_random(value: bytes) -> bool:
    return bool(_UUID.search(value)) or any(map(_RANDOM_MIX.search, _RANDOM_RUN.findall(value)))
