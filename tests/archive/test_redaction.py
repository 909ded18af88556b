import asyncio
import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.archives import exchange, snapshot, store
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.secrets.redaction import TAGGED, redact_request, redact_url, request_digest
from warcsieve.http.messages import Headers, Request

URL = "http://site.test/"
FORM = "application/x-www-form-urlencoded"


def post(body, kind):
    return Request("POST", URL, Headers.of([("Content-Type", kind)] if kind else []), body.encode())


def multipart(boundary, **fields):
    part = '--{}\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    body = "".join(part.format(boundary, *field) for field in fields.items())
    return post(f"{body}--{boundary}--\r\n", f"multipart/form-data; boundary={boundary}")


# In these tables § stands for the secret.
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Cookie", "a=§; b=§;§"),
        ("set-cookie", "id=§; Path=/; HttpOnly"),
        ("Set-Cookie", "a=§; Expires=Wed, 21 Oct 2026 07:28:00 GMT, b=§; Path=/,c=§"),
        ("X-Archive-Orig-Set-Cookie", "id=§; Path=/"),
        ("x-wabac-preset-cookie", "a=§;b=§"),
        ("Location", "https://ann:§@site.test:8443/a@b"),
        ("Location", "https://site.test:8443/a@b"),
        ("Authorization", "Basic §"),
        ("Authorization", "§"),
        ("Proxy-Authorization", "bearer §"),
        ("X-API-Key", "§"),
        ("Private-Token", "§"),
        ("X-CSRFToken", "§"),
        ("X-Goog-Api-Key", "§"),
        ("X-Amz-Meta-Author", "ann"),
        ("Sec-WebSocket-Key", "dGhlIHNhbXBsZQ=="),
        ("Link", '</a?page=2&access_token=§>; rel="next", </b?api_key=§>; rel=last'),
        ("Location", "/cb#access_token=§&state=x"),
        ("Referer", "http://site.test/in?user=ann&password=§#top"),
        ("Location", "/in?passwd=§"),
    ],
)
def test_headers(name, value):
    request = Request("GET", URL, Headers.of([(name, value.replace("§", "hunter2"))]))
    stored = redact_request(request).headers.get(name)
    assert TAGGED.sub("REDACTED", stored) == value.replace("§", "REDACTED")


@pytest.mark.parametrize(
    "query",
    [
        "?password=§",
        "?a=1&user%5BPassword%5D=§&b=2",
        "?%70assword=§",
        "?a=1;password=§",
        "?user=ann&pw=§",
        "?next=/in%3Fpassword%3D§",
        "?next=/in?password=§",
        "?access_token=§&apiKey=§&token=§&key=§",
        "?_wpnonce=§&csrfmiddlewaretoken=§&authenticity_token=§",
        "?X-Amz-Signature=§&X-Amz-Expires=60&sig=§",
        "?card%5Bnumber%5D=§&cvv=§&card=queen",
        "a;jsessionid=§?b=2",
        "?key=title&token=3&code=en-GB&sig=short&session=2024-spring&key=PROJ-1234",
        "?pageToken=CiAKGjBpNDd2Nmp2Zml2&keyword=hunter2secret1",
        "?pass=2",
        "?pwd=/docs",
        "?user=ann&passport=7&compass=north",
        "?page=password-reset&forgot_password=1",
    ],
)
def test_queries(query):
    one, other = (redact_url(URL + query.replace("§", f"hunter2secret{n}")) for n in (1, 2))
    assert TAGGED.sub("REDACTED", one) == URL + query.replace("§", "REDACTED")
    assert (one != other) == ("§" in query)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (FORM, "user=a+b%20c&password=§&next=%2F"),
        (FORM, "log=ann&pwd=§&newPass=§&pass2=§&bypass=yes"),
        (FORM, "data=%7B%22password%22%3A%22§%22%7D"),
        (FORM, '{"password": "§"}'),
        (None, "pass=§"),
        (FORM, "_token=§&cc-number=§&cvc=§&key=title&token=3"),
        ("application/json", '{"refresh_token": "§", "cardNumber": "§", "token": "ETH"}'),
        ("text/plain", "user=ann\r\npassword=§\r\n"),
        (
            "application/json",
            '{"a": [{"b": "\\"", "Password" :\n"§"}], "pass": 3, "c": "password"}',
        ),
        ("application/json", '{"passwords": ["§"], "showPassword": true}'),
        ("application/json", '{"query": "mutation { logIn(name: \\"ann\\", password: \\"§\\") }"}'),
        ("text/xml", "<log-in><user>ann</user><w:Password Type='t'>§</w:Password></log-in>"),
    ],
)
def test_bodies(kind, body):
    redacted = redact_request(post(body.replace("§", "hunter2"), kind))
    assert redacted.body.decode() == body.replace("§", "REDACTED")


def test_multipart():
    typed = multipart("abc", user="ann", password="hunter2\r\nmore")
    assert redact_request(typed) == multipart("abc", user="ann", password="REDACTED")
    assert request_digest(typed) == request_digest(multipart("xyz", user="ann", password="other"))
    assert request_digest(typed) != request_digest(multipart("abc", user="bob", password="hunter2"))


@pytest.mark.parametrize(
    "typed",
    [
        post("who=ann&k%5Bey%5D=hunter2", FORM),
        post('{"who": "ann", "k[ey]": "hunter2"}', "application/json"),
        multipart("abc", **{"who": "ann", "k[ey]": "hunter2"}),
    ],
)
def test_a_password_field_of_any_name_is_known_from_its_form(typed):
    form = (
        """<input name=who placeholder=password><INPUT title="a > b" name='k[ey]' type=Password>"""
    )
    asked = [*typed.headers, ("Referer", URL + "form")]
    with ArchiveWriter.open("archive") as writer:
        store(writer, URL + "form", form)
        login = exchange(writer, URL + "in", method="POST", sent=typed.body, asked=asked)
        stored = writer.request(asyncio.run(writer.store(login)))
    assert stored.body == typed.body.replace(b"hunter2", b"REDACTED")


PIECES = [
    "password",
    "pw",
    "token",
    "user",
    "%3F",
    "%3D",
    "%22",
    "%",
    "é",
    *'=&;?#"\\:{}[]<>/ x1',
    "\r\n",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([FORM, "text/plain", None]))
def test_a_stored_request_matches_the_live_one(text, kind):
    live = post(text, kind)
    assert request_digest(redact_request(live)) == request_digest(live)
    assert redact_url(redact_url(f"{URL}?{text}")) == redact_url(f"{URL}?{text}")


@pytest.mark.parametrize(
    "piece", ["a", "=", "&a", "?a", '"', '"\\', '{"a":', "<password ", "%3Fa="]
)
def test_large_odd_bodies_do_not_stall(piece):
    for start in ("password=x&", '{"password":', "<a>"):
        redact_request(post(start + piece * 100_000, None))


@pytest.mark.parametrize("keep_secrets", [False, True])
def test_no_secret_reaches_the_disk_unless_asked(keep_secrets):
    url = URL + "?password=hunter2"
    asked = {"Cookie": "s=hunter2", "Referer": url, "Content-Length": "16"}
    answer = {"Set-Cookie": "s=hunter2", "Location": url}
    with ArchiveWriter.open("archive", seeds=[url], keep_secrets=keep_secrets) as writer:
        details = {"status": 302, "headers": answer, "asked": asked}
        store(writer, url, method="POST", sent="password=hunter2", **details)
        writer.record_verdict(url, "fail", via=url, reason=f"no answer from {url}")
        writer.set_label("url", url, "kind", "login")
    for path, content in snapshot("archive").items():
        if path.parent != Path("archive/locks"):
            text = gzip.decompress(content) if path.suffix == ".gz" else content
            assert (b"hunter2" in text) == (keep_secrets and path.name != "SHA256SUMS"), path
    with Archive.open("archive") as archive:
        capture = archive.latest(url, "POST")
        request = archive.request(capture)
        assert capture.request_digest == request_digest(post("password=hunter2", FORM))
        assert request.headers.get("content-length") == str(len(request.body))
        assert list(archive.verdicts(url)) and archive.url_labels(url)
