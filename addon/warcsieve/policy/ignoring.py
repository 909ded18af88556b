"""The job's ways to name what is no change: CSS selectors and patterns."""

from typing import Any


def css_selector(value: object) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        if isinstance(value, str) and value.isprintable():
            LexborHTMLParser("").css(value)
            return value
    except SelectolaxError:
        pass
    raise ValueError(f"expected a CSS selector such as '#footer' or 'div.ad', not {value!r}")


def text_pattern(value: object) -> str:
    if not (isinstance(value, str) and value and value.isprintable()):
        raise ValueError(f"expected a regular expression on one line, not {value!r}")
    compiled_pattern(value)
    return value


def compiled_pattern(expression: str) -> Any:
    """For UTF-8. `^`, `$` and `.` heed the ends of lines. Raises ValueError."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(expression, options)  # Alone, so that an error quotes only what was typed.
        return re2.compile(f"(?m){expression}".encode(), options)
    except re2.error as error:
        detail = error.args[0]
        cause = detail.decode(errors="replace") if isinstance(detail, bytes) else detail
        raise ValueError(f"{expression!r} is no regular expression: {cause}") from None
