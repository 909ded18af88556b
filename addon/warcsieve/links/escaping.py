"""Write text so that the syntax around it reads it back unchanged.

A context has one letter for each syntax that encloses a place, outermost first. A quoted CSS
`url()` in a `style` attribute is `QUOTED + CSS_STRING`.
"""

import re
from collections.abc import Callable

from warcsieve.patterns import lazy

QUOTED = "q"  # An attribute value in double quotes, or XML text.
APOSTROPHED = "a"  # An attribute value in single quotes.
UNQUOTED = "u"
LIST_ITEM = "l"  # One URL of a srcset or another list.
REFRESH = "r"
CSS_STRING = "c"
CSS_URL = "p"
JS_STRING = "j"
JSON_STRING = "n"
SCRIPT_URL = "s"  # The code of a `javascript:` URL.
SPECIFIER = "m"  # A module specifier, where a plain relative URL would be a package name.

_URL_LIKE = lazy(r"\.{0,2}/|[a-zA-Z][a-zA-Z0-9+.-]*+:")


def is_url_like(specifier: str) -> bool:
    """False for a bare specifier such as `react`, which only an import map can resolve."""
    return _URL_LIKE.match(specifier) is not None


def _replacing(pattern: str, form: str) -> Callable[[str], str]:
    special = re.compile(pattern)

    def spell(found: re.Match[str]) -> str:
        return "&amp;" if found[0] == "&" else form % ord(found[0])

    return lambda text: special.sub(spell, text)


def _as_specifier(text: str) -> str:
    return text if is_url_like(text) else f"./{text}"


# `<` is always escaped, so that no text can close the <style> or <script> that it is in.
_ESCAPES: dict[str, Callable[[str], str]] = {
    QUOTED: _replacing(r'[&"<]', "&#%d;"),
    APOSTROPHED: _replacing(r"[&'<]", "&#%d;"),
    UNQUOTED: _replacing(r"""[&"'<>`\t\n\f\r ]""", "&#%d;"),
    LIST_ITEM: _replacing(r"^,|,\Z", "%%%02X"),
    REFRESH: _replacing(r"""["']""", "%%%02X"),
    CSS_STRING: _replacing(r"""["'\\<\n]""", "\\%06x"),
    CSS_URL: _replacing(r"""["'\\<()\n ]""", "\\%06x"),
    JS_STRING: _replacing(r"""["'`\\<\n]|\$(?={)""", "\\u%04x"),
    JSON_STRING: _replacing(r'["\\<\n]', "\\u%04x"),
    SCRIPT_URL: _replacing("%", "%%%02X"),
    SPECIFIER: _as_specifier,
}


def escape(text: str, context: str) -> str:
    for syntax in reversed(context):
        text = _ESCAPES[syntax](text)
    return text
