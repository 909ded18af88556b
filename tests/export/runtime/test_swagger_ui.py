"""A real single-page application, which fetches its whole content at run time."""

import importlib.util
from pathlib import Path

from support.commands import warcsieve
from support.origin import folder
from support.script_pages import data, exported, html

START = """<div id=app></div><script src=/swagger-ui-bundle.js></script>
<script src=/swagger-ui-standalone-preset.js></script><script>
SwaggerUIBundle({url: location.origin + '/api/openapi.json', dom_id: '#app', deepLinking: true,
  presets: [SwaggerUIBundle.presets.apis, SwaggerUIStandalonePreset], layout: 'StandaloneLayout'});
</script>"""
OPERATION = {
    "summary": "List the shelves",
    "responses": {"200": {"description": "Every shelf in the library"}},
}
SPECIFICATION = {
    "openapi": "3.0.3",
    "info": {"title": "Lending library", "version": "1"},
    "paths": {"/shelves": {"get": OPERATION}},
}


def test_swagger_ui_works_from_disk(serve, page, tmp_path):
    package = Path(importlib.util.find_spec("flask_swagger_ui").origin).parent
    start = html(START, "<link rel=stylesheet href=/swagger-ui.css>")
    routes = {"/docs": start, "/api/openapi.json": data(SPECIFICATION)}
    origin = serve({**routes, "*": folder(package / "dist")})
    options = ("--browser", "--delay", 0, "--settle", 120, "--rules=-* +127.0.0.1*")
    warcsieve("mirror", origin.url("/docs"), "-o", "site", "--no-check", *options)
    origin.routes.clear()
    page.goto(exported(tmp_path / "site", origin, "docs.html"))
    page.get_by_text("Lending library").wait_for()
    page.get_by_text("List the shelves").click()
    page.get_by_text("Every shelf in the library").wait_for()
    assert (page.escapes, page.errors) == ([], [])
