"""Tells Chromium's own requests from those of the pages that it shows.

The host cannot tell: accounts.google.com gets both the browser's look-up of signed-in accounts
and a person's login. What can is that a page's request always shows what caused it.
"""

import re

from warcsieve import urls
from warcsieve.browser.cache import RunCache
from warcsieve.http.messages import Request
from warcsieve.policy.actions import request_acts
from warcsieve.policy.job import Job

_VENDOR_HOST = re.compile(
    r"(?:.*\.)?(?:google|googleapis|gstatic|googleusercontent|gvt[0-9])\.com\.?"
)
_SIGNS_OF_A_PAGE = ("referer", "origin", "upgrade-insecure-requests", "accept-language")


def is_background(request: Request) -> bool:
    headers = request.headers
    if "prefetch" in (headers.get("sec-purpose") or "") and headers.get(
        "upgrade-insecure-requests"
    ):
        return True  # A guess at the next page, which no tab gets to see.
    if site := headers.get("sec-fetch-site"):
        # No page is behind it, and it is not an address that the person typed.
        return site == "none" and headers.get("sec-fetch-mode") != "navigate"
    # Over plain HTTP there are no Sec-Fetch headers.
    is_vendor = _VENDOR_HOST.fullmatch(urls.hostname(request.url)) is not None
    return is_vendor and not any(map(headers.get, _SIGNS_OF_A_PAGE))


def is_stray(request: Request, job: Job, cache: RunCache) -> bool:
    """In a crawl, also what may act and no tab has let through: a closing page's last request, or
    that of a frame from another site. Its body is not here yet, and so cannot speak for it.
    """
    if is_background(request):
        return True
    if job.scope.follow_actions or cache.is_coming(request.url):
        return False
    return request_acts(request.method, request.url, "", has_login=job.has_login)
