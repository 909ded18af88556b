"""Text on its way into FTS5 and out of it. Pages and queries pass through the same door."""

import re
import unicodedata

MARK_START, MARK_END = "\x02", "\x03"
_JOINT = "\x1f"
# Scripts without spaces: each character becomes a word, so a query matches any run of them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]+"
)
# Ligatures, and the wide and narrow forms of letters.
_PRESENTATION_FORMS = re.compile(
    "[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+"
)
_INVISIBLE = re.compile("[\xad\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MARKS = re.compile(f"[{MARK_START}{MARK_END}]")
_WORDS_AT_MOST = 200


def indexable(text: str) -> str:
    text = " ".join(_CONTROL.sub(" ", _INVISIBLE.sub("", text)).split())
    if text.isascii():
        return text
    text = _PRESENTATION_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = unicodedata.normalize("NFC", text)
    return _UNSPACED.sub(lambda run: _JOINT + _JOINT.join(run[0]) + _JOINT, text)


def readable(indexed: str) -> str:
    return indexed.replace(_JOINT, "")


def match_expression(typed: str) -> str | None:
    """Asks for every word, each quoted, so that nothing typed is syntax. None if it has no word."""
    words = [word for word in indexable(typed).split(" ") if any(map(str.isalnum, word))]
    quoted = ('"' + word.replace('"', '""') + '"' for word in dict.fromkeys(words[:_WORDS_AT_MOST]))
    return " ".join(quoted) or None


def split_marks(snippet: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The plain text of a snippet, and the spans in it that matched."""
    text, spans = "", []
    for index, piece in enumerate(_MARKS.split(readable(snippet))):
        if index % 2:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    return text, tuple(spans)
