"""Text on its way into the index, and what was typed. Both are folded in the same way.

In folded text, a word is a run of ASCII letters and digits and of any other characters, as it is
for FTS5's `ascii` tokenizer. Folding works on each character alone, so a place in folded text can
be traced back.
"""

import re
import unicodedata
from urllib.parse import unquote

from warcsieve.archive.side_files.search_index import Phrase
from warcsieve.links.visible import collapsed

WORD_CHARACTER = "[a-z0-9\x80-\U0010ffff]"

# Scripts without spaces: each character becomes a word, so a query matches any run of them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]"
)
# Ligatures, and the wide and narrow forms of letters.
_PRESENTATION_FORMS = re.compile(
    "[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+"
)
# Accents, and the vowel marks of Hebrew and Arabic, which people leave out.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u0652]")
_LATIN_OR_GREEK = re.compile("[\xc0-\u03ff\u1e00-\u1fff]")
# Letters that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans("łøđðħ\u0131ŧŀё", "loddhitl\u0435") | str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ĳ": "ij"}
)
_INVISIBLE = re.compile("[\xad\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_CONTROLS_AS_SPACES = bytes.maketrans(bytes([*range(0x20), 0x7F]), b" " * 0x21)
_BEYOND_ASCII = re.compile("[^\x00-\x7f]+")
_WORD = re.compile(f"{WORD_CHARACTER}+")
_QUOTED_OR_BARE = re.compile(r'["“”„«»]([^"“”„«»]*)["“”«»]|([^\s"“”„«»]+)')
_ESCAPES = re.compile(r"(?:%(?!2[356F]|3[DF])[0-9A-F]{2})+", re.I)
_WORDS_AT_MOST = 200


def tidied(text: str) -> str:
    """One line, as it is stored and shown."""
    if text.isascii():
        return collapsed(text.encode().translate(_CONTROLS_AS_SPACES).decode())
    if not text.isprintable():
        text = _CONTROL.sub(" ", _INVISIBLE.sub("", text))
    text = " ".join(text.split())
    text = _PRESENTATION_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", text)


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LNM":
            folded = " "
        elif _UNSPACED.match(character):
            folded = f" {character} "
        else:
            folded = character.casefold().lower()
            if _LATIN_OR_GREEK.match(character):
                folded = unicodedata.normalize("NFD", folded)
            folded = _OPTIONAL_MARK.sub("", folded).translate(_PLAIN_LETTERS)
        self[code] = folded
        return folded


_FOLDS = _Folds()


def folded(text: str) -> str:
    """Without case and accents."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda run: run[0].translate(_FOLDS), text)
    return text.lower()


def phrases_of(typed: str) -> list[Phrase]:
    """What must all be found: each stretch in quotes, and each other word."""
    phrases, room = [], _WORDS_AT_MOST
    for quoted, bare in _QUOTED_OR_BARE.findall(tidied(typed)):
        text = quoted or bare
        is_address = "." in text or "/" in text
        if words := _WORD.findall(folded(tidied(readable_url(text))))[:room]:
            phrases.append(Phrase(tuple(words), may_name_host=is_address))
            room -= len(words)
    return list(dict.fromkeys(phrases))


def readable_url(url: str) -> str:
    """As a browser shows it. An escape stays if it is no UTF-8, or if decoding would mislead."""
    if "xn--" in url:
        url = re.sub(r"^\w+://[^/]*", lambda start: _readable_host(start[0]), url)
    return _ESCAPES.sub(_decoded, url) if "%" in url else url


def _readable_host(start: str) -> str:
    def decoded(label: re.Match[str]) -> str:
        try:
            text = label[1].encode().decode("punycode")
        except UnicodeError:
            return label[0]
        return text if text.isprintable() else label[0]

    return re.sub(r"(?<=[/.])xn--([a-z0-9-]+)", decoded, start)


def _decoded(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0])
    return text if text.isprintable() and "\ufffd" not in text else escapes[0]
