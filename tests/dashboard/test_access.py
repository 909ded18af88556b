"""Only the dashboard's own page, with the token, can read or drive it."""

import json
import re
from pathlib import Path

import pytest

from support.commands import REPOSITORY
from support.dashboard import JOB
from warcsieve import limits
from warcsieve.dashboard.api import Api
from warcsieve.errors import JobFailed
from warcsieve.jobs.own_ports import is_dashboard_port, listen

MANUAL = (REPOSITORY / "docs" / "dashboard.md").read_text()
ROUTES = re.findall(r"^\| `(GET|POST) (\S+)`", MANUAL, re.M)


def test_the_manual_lists_every_route():
    routes = Api(None, None).routes()

    assert {(route.method, route.path) for route in routes} == {
        (method, f"/api/{name}") for method, name in ROUTES
    }


@pytest.mark.parametrize(("method", "name"), ROUTES)
def test_a_route_needs_the_token_in_its_header(shared, method, name):
    token = shared.token
    attempts = [{}, {"Cookie": f"token={token}"}]
    attempts += [{"Authorization": f"Bearer {wrong}"} for wrong in ("", token[:-1], "é", "None")]

    for headers in attempts:
        assert shared.request(method, f"/api/{name}?token={token}", headers).status == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test:{port}"},
        {"Host": "127.0.0.1.rebound.test:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_host_or_origin_is_refused_even_with_the_token(dashboard, job_file, headers):
    headers = {name: value.format(port=dashboard.port) for name, value in headers.items()}
    edit = json.dumps(dashboard.get("rules")["files"][0] | {"text": "rules: []"})
    requests = [("GET", "/", None), ("GET", "/api/status", None), ("POST", "/api/rules/save", edit)]

    for method, target, body in requests:
        assert dashboard.request(method, target, dashboard.login | headers, body).status == 403
    assert job_file.read_text() == JOB


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_its_own_page_is_answered_under_both_names(shared, name):
    host = f"{name}:{shared.port}"
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}

    assert shared.request("GET", "/api/status", shared.login | headers).status == 200


def test_a_link_may_lead_to_the_page_which_holds_no_secret(shared):
    visit = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}

    answer = shared.request("GET", "/", visit)

    assert answer.status == 200
    assert shared.token not in answer.text + str(answer.headers)
    assert shared.request("GET", "/", visit | {"Sec-Fetch-Dest": "iframe"}).status == 403


@pytest.mark.parametrize("target", ["/", "/main.js", "/api/status", "/nothing"])
def test_no_answer_may_be_framed_sniffed_or_shared(shared, target):
    headers = shared.request("GET", target).headers

    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "script-src 'self';" in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "error"),
    [
        ("GET", "/api/traffic?run=x", None, 400, "run: expected a whole number"),
        ("GET", f"/api/traffic?before={'9' * 30}", None, 400, "before: expected a whole number"),
        ("GET", "/api/traffic?outcome=x", None, 400, "expected one of kept, refused, errors"),
        ("GET", "/api/traffic?text=%00", None, 400, "text: expected text"),
        ("GET", "/api/url", None, 400, "'url' is required"),
        ("GET", "/api/url?url=ftp://h.test/", None, 400, "ftp://h.test/"),
        ("GET", "/api/capture", None, 400, "'id' is required"),
        ("GET", "/api/capture?id=999", None, 400, "there is no capture 999"),
        ("GET", "/api/changes?old=1&new=9", None, 400, "no run 9"),
        ("POST", "/api/rules/check", "[]", 400, "expected a JSON object"),
        ("POST", "/api/rules/check", "{", 400, "expected a JSON object"),
        ("POST", "/api/rules/check", r'{"path": "\ud800"}', 400, "path: expected text"),
        ("POST", "/api/export", '{"format": "zip"}', 400, "format: expected one of folder"),
        ("POST", "/api/export", '{"format": "wacz", "output": "a", "with_rules": 1}', 400, "true"),
        ("GET", "/api/rules/save", None, 405, "Method Not Allowed"),
        ("GET", "/api/nothing", None, 404, "Not Found"),
        ("GET", "/../server.py", None, 404, "Not Found"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(shared, method, target, body, status, error):
    answer = shared.request(method, target, shared.login, body)

    assert answer.status == status
    assert error in json.loads(answer.body)["error"]


def test_an_edit_that_is_too_large_to_load_again_is_not_saved(dashboard, job_file, monkeypatch):
    monkeypatch.setattr(limits, "JOB_FILE_BYTES", 1000)
    file = dashboard.get("rules")["files"][0]

    refusal = dashboard.post("rules/save", 400, **file | {"text": "#" + "é" * 500})

    assert "larger than the limit" in refusal["error"]
    assert job_file.read_text() == JOB


def test_only_the_files_of_the_job_can_be_written(dashboard):
    refusal = dashboard.post("rules/save", 400, path="other.yaml", text="rules: []")

    assert refusal == {"error": "other.yaml is not one of the job's files"}
    assert not Path("other.yaml").exists()


def test_a_port_is_on_loopback_and_known_to_proxies_while_it_is_open():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert is_dashboard_port(port)
        with pytest.raises(JobFailed, match=f"port {port}: it is in use"), listen(port):
            pass
        assert is_dashboard_port(port)
        held = listener.dup()  # So that no other dashboard can take the port meanwhile.

    with held:
        assert not is_dashboard_port(port)
