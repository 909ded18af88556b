"""Reads the URLs, hosts and dates that are typed after the commands that read an archive."""

from warcsieve import dates, urls
from warcsieve.errors import UsageError


def text_argument(text: str) -> str:
    try:
        text.encode()
    except UnicodeError:
        raise UsageError(f"{text!r} is not valid UTF-8") from None
    return text


def url_argument(text: str) -> str:
    try:
        return urls.parse_seed(text_argument(text))[0]
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None


def url_guesses(text: str) -> list[str]:
    """What a URL may mean: one typed without a scheme stands for both."""
    url = url_argument(text)
    if "://" in text or url.startswith("https:"):
        return [url]
    return [url, url_argument("https://" + url.removeprefix("http://"))]


def host_argument(text: str) -> str:
    try:
        host = urls.authority(urls.parse_seed(text_argument(text))[0])
    except urls.BadUrl:
        host = ""
    if not host or "*" in host:
        raise UsageError(f"expected a host such as www.example.com, not {text!r}")
    return host


def moment_argument(flag: str, text: str | None, *, end: bool) -> str | None:
    try:
        return None if text is None else dates.parse_date(text, end=end)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None
