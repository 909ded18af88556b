"""What the proxy answers by itself. URLs, rules and reasons stay text in it."""

from html import escape

from mitmproxy import http

from warcsieve.policy import Verdict
from warcsieve.text import printable

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
body {{ max-width: 44rem; margin: 4rem auto; padding: 0 1rem }}
dt {{ opacity: .7 }}
dd {{ margin: 0 0 1rem; font-family: ui-monospace, monospace; overflow-wrap: anywhere }}
</style>
<h1>{title}</h1>
<dl>{facts}</dl>
</html>
"""


def refusal(request: http.Request, url: str, verdict: Verdict) -> http.Response:
    facts = {"URL": url, "Rule": verdict.rule, "From": verdict.source, "Reason": verdict.reason}
    return page(request, 403, "Refused by warcsieve", facts)


def problem(request: http.Request, status: int, reason: str) -> http.Response:
    return page(request, status, "Stopped by warcsieve", {"Reason": reason})


def page(
    request: http.Request, status: int, title: str, facts: dict[str, str | None]
) -> http.Response:
    """HTML for a browser's window, and plain text for everything else."""
    shown = {label: printable(fact) for label, fact in facts.items() if fact}
    if "text/html" in request.headers.get("accept", ""):
        rows = "".join(f"<dt>{label}<dd>{escape(fact)}" for label, fact in shown.items())
        kind, text = "text/html", _PAGE.format(title=title, facts=rows)
    else:
        lines = [title, *(f"{label}: {fact}" for label, fact in shown.items()), ""]
        kind, text = "text/plain", "\n".join(lines)
    headers = {
        "Content-Type": f"{kind}; charset=utf-8",
        "Cache-Control": "no-store",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
        "X-Content-Type-Options": "nosniff",
    }
    response = http.Response.make(status, text.encode(), headers)
    if request.method == "HEAD":
        response.raw_content = b""
    return response
