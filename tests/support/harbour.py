"""An archive with a history, for the tests of the dashboard's views."""

import base64
import contextlib
import gzip
from urllib.parse import quote

from support.archives import store
from warcsieve.archive import ArchiveWriter

SITE = "https://harbour.test"
NARROW = {"viewport": {"width": 400, "height": 800}}
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
HOME = f"""<title>Harbour</title><link rel="stylesheet" href="{SITE}/look.css" integrity="sha256-x">
<h1>Welcome</h1><img src="https://cdn.test/logo.gif"><script type="module" src="/app.js"></script>
<a href="tides.html" target="_blank">Tides</a> <a href="https://cdn.test/about">About</a>
<a href="/missing">Missing</a> <a href="/charts.zip">Charts</a> <p id="wind"></p>"""
APP = f"""import {{ unit }} from "https://cdn.test/unit.js";
localStorage.setItem("seen", 1);
const {{ knots }} = await (await fetch("{SITE}/wind?_=" + Date.now())).json();
wind.textContent = knots + unit;
wind.append(Object.assign(new Image(), {{ src: "https://cdn" + ".test/logo.gif" }}));"""


def typed(kind, **more):
    return {"Content-Type": kind, **more}


def write_harbour(archive):
    """Three crawls, of which the last one fails at once."""
    for run, (water, colour) in enumerate([("noon", "red"), ("midnight", "blue")], 1):
        with ArchiveWriter.open(archive, "crawl", [f"{SITE}/"]) as writer:

            def put(url, body=b"", run=run, writer=writer, **details):
                url = url if "://" in url else SITE + url
                store(writer, url, body, at=f"202{run}-03-01T12:00", **details)
                writer.record_verdict(url, "accept", via=f"{SITE}/", status=details.get("status"))

            put("/", HOME)
            put("/look.css", f"h1 {{ color: {colour} }}", headers=typed("text/css"))
            put("/app.js", APP, headers=typed("text/javascript"))
            put("/wind?_=1700000000000", f'{{"knots": {run}}}', headers=typed("application/json"))
            put("/tides.html", f"<title>Tides</title>High water is at {water}.")
            put("/charts.zip", b"PK\3\4charts", headers=typed("application/zip"))
            put("/moved", status=302, headers={"Location": f"{SITE}/{['', 'tides.html'][run - 1]}"})
            zipped = gzip.compress(b"Packed anew.", mtime=run)
            put("/packed", zipped, headers=typed("text/html", **{"Content-Encoding": "gzip"}))
            put("/closed", "The old pier.", status=200 if run == 1 else 410)
            put("https://cdn.test/logo.gif", PIXEL, headers=typed("image/gif"))
            put(
                "https://cdn.test/unit.js",
                'export const unit = " kn"',
                headers=typed("text/javascript"),
            )
            put("https://cdn.test/about", "<h1>About us</h1>")
            if run == 1:
                put("/unlinked", "The ferry.")
                put("/image.html", "Pictures.")
            for number in range(60 * (run - 1)):
                put(f"/gallery/an-image-{number}", f"Boat {number}")
                refused = f"{SITE}/photo/{number}"
                writer.record_verdict(refused, "refuse", stage="mime", rule="-mime:image/*")
    with contextlib.suppress(OSError), ArchiveWriter.open(archive, "crawl", [f"{SITE}/"]):
        raise OSError


def address(view, url):
    return f"#{view}?url={quote(SITE + url)}"
