"""One TLS policy: each origin here ends alike in a crawl and in the proxy, which a browser uses."""

import asyncio
import datetime
import ssl
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)

from support.crawling import crawl
from support.origin import Reply, redirect
from support.proxy import start_mitmdump, start_proxy
from warcsieve.http import addresses
from warcsieve.http.dialer import Dialer, HttpProxy, Route
from warcsieve.http.errors import FetchError
from warcsieve.http.tls import TlsPolicy, names_cover


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: object

    @property
    def der(self):
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM)

    def save(self, path, *chain):
        key = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        Path(path).write_bytes(b"".join([key, self.pem, *(each.pem for each in chain)]))
        return path


def named(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def issue(name, by=None, *, ca=True, host=None, issuer_at=None, key=None, issuer=None):
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    issuer_name = by.certificate.subject if by else named(issuer or name)
    builder = x509.CertificateBuilder(
        issuer_name,
        named(name),
        key.public_key(),
        x509.random_serial_number(),
        now - day,
        now + day,
    ).add_extension(x509.BasicConstraints(ca and not host, None), critical=True)
    if host:
        names = [x509.DNSName(host), x509.IPAddress(ip_address("127.0.0.1"))]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    if issuer_at:
        method = x509.AuthorityInformationAccessOID.CA_ISSUERS
        access = [x509.AccessDescription(method, x509.UniformResourceIdentifier(issuer_at))]
        builder = builder.add_extension(x509.AuthorityInformationAccess(access), critical=False)
    return Issued(builder.sign(by.key if by else key, hashes.SHA256()), key)


ROOT = issue("root")
TRUSTED_INTERMEDIATE = issue("trusted intermediate", issue("unknown root"))


@pytest.fixture(scope="module")
def trusted(tmp_path_factory):
    path = tmp_path_factory.mktemp("trust") / "ca.pem"
    path.write_bytes(ROOT.pem + TRUSTED_INTERMEDIATE.pem)
    return path


@pytest.fixture(scope="module")
def proxy(trusted):
    places = {"archive": trusted.parent / "archive", "ca_dir": trusted.parent / "ca"}
    with start_proxy("--trust-ca", trusted, **places) as running:
        yield running


@pytest.fixture(params=["crawl", "proxy"])
def problem_at(request, trusted):
    """Gives why a URL could not be had, or None."""
    if request.param == "crawl":
        return lambda url: crawl(url, trust_ca=trusted, robots=False, retries=0).problem
    proxy = request.getfixturevalue("proxy")
    return lambda url: None if proxy.fetch(url).status == 200 else proxy.judged(url, "fail").reason


@pytest.fixture
def serve_with(serve):
    def start(leaf, *chain):
        site = serve({"*": "hello"}, tls=True)
        site.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        site.tls.load_cert_chain(leaf.save("leaf.pem", *chain))
        return site

    return start


@pytest.mark.parametrize("cipher", ["ECDHE-RSA-AES128-SHA", "AES128-GCM-SHA256", "AES256-SHA"])
def test_the_ciphers_of_browsers(problem_at, serve_with, cipher):
    key = rsa.generate_private_key(65537, 2048)
    site = serve_with(issue("leaf", ROOT, host="localhost", key=key))
    site.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    site.tls.set_ciphers(cipher)
    assert problem_at(site.url()) is None


@pytest.mark.parametrize(
    ("name", "host", "fits"),
    [
        ("*.blog.localhost", "my_site.blog.localhost", True),
        ("xn--fa-hia.localhost", "xn--fa-hia.localhost", True),
        ("xn--bcher-kva.localhost", "xn--bcher-kva.localhost", True),
        ("*.blog.localhost", "a.b.blog.localhost", False),
    ],
)
def test_names(problem_at, serve_with, name, host, fits):
    site = serve_with(issue(host, ROOT, host=name))
    problem = problem_at(f"https://{host}:{site.port}/")
    assert problem is None if fits else "mismatch" in problem
    assert bool(site.requests) == fits


def test_a_host_with_a_sharp_s_over_plain_http(problem_at, serve):
    assert problem_at(f"http://xn--fa-hia.localhost:{serve({'*': 'hello'}).port}/") is None


@pytest.mark.parametrize(
    ("name", "host", "fits"),
    [
        (("DNS", "A.test"), "a.test.", True),
        (("DNS", "*.a.test"), "a.test", False),
        (("DNS", "*.test"), "a.test", False),
        (("DNS", "b*.a.test"), "bc.a.test", False),
        (("DNS", "a.test\0.b.test"), "a.test", False),
        (("DNS", "127.0.0.1"), "127.0.0.1", False),
        (("DNS", "*.0.0.1"), "127.0.0.1", False),
        (("email", "a.test"), "a.test", False),
        (("IP Address", "0:0:0:0:0:0:0:1"), "::1", True),
        (("IP Address", "<invalid>"), "::1", False),
    ],
)
def test_what_a_name_covers(name, host, fits):
    assert names_cover([name], host) == fits


def test_an_intermediate_can_be_trusted_by_itself(problem_at, serve_with):
    site = serve_with(issue("leaf", TRUSTED_INTERMEDIATE, host="localhost"))
    assert problem_at(site.url()) is None


def test_missing_intermediates_are_fetched_once(problem_at, serve, serve_with):
    shelf = serve({"/old": redirect("/lower")})
    upper = issue("upper", ROOT)
    lower = issue("lower", upper, issuer_at=shelf.url("/upper"))
    bundle = pkcs7.serialize_certificates([upper.certificate], Encoding.DER)
    shelf.routes |= {"/lower": Reply(lower.der), "/upper": Reply(bundle)}
    site = serve_with(issue("leaf", lower, host="localhost", issuer_at=shelf.url("/old")))
    site.routes["/"] = f"<img src=https://localhost:{site.port}/a.png>"
    assert problem_at(site.url()) is None
    assert shelf.targets == ["/old", "/lower", "/upper"]


@pytest.mark.parametrize(
    "forge",
    [
        lambda url: issue("own root"),
        lambda url: issue("own root", issuer="OWN ROOT"),
        lambda url: issue("a site", ROOT, ca=False),
        lambda url: issue("loop", issue("unknown"), issuer_at=url),
    ],
    ids=["a root", "a root in disguise", "no authority", "a loop"],
)
def test_what_is_fetched_earns_no_trust(problem_at, serve, serve_with, forge):
    shelf = serve({})
    issuer = forge(shelf.url())
    shelf.routes["/"] = Reply(issuer.der)
    site = serve_with(issue("leaf", issuer, host="localhost", issuer_at=shelf.url()))
    assert "bad certificate" in problem_at(site.url())
    assert (shelf.targets, site.requests) == (["/"], [])


def test_an_oversized_issuer_is_not_read(problem_at, serve, serve_with):
    issuer = issue("padded", ROOT)
    shelf = serve({"/": Reply(issuer.pem + b"\n" * 100_000)})
    site = serve_with(issue("leaf", issuer, host="localhost", issuer_at=shelf.url()))
    assert "bad certificate" in problem_at(site.url())


@pytest.mark.parametrize("guarded", [True, False], ids=["crawl", "browsing"])
def test_a_public_site_cannot_point_to_an_issuer_on_loopback(
    serve, serve_with, trusted, monkeypatch, guarded
):
    """127.0.0.1 plays the public address."""
    zone_of = addresses.zone_of
    monkeypatch.setattr(
        addresses, "zone_of", lambda a: "public" if a == "127.0.0.1" else zone_of(a)
    )
    issuer = issue("inside", ROOT)
    inner = serve({"/": Reply(issuer.der)}, host="127.0.0.2")
    site = serve_with(issue("leaf", issuer, host="localhost", issuer_at=inner.url()))
    guard = addresses.AddressGuard(None) if guarded else None
    dialer = Dialer(guard, TlsPolicy(extra_ca=trusted), 120)
    with pytest.raises(FetchError, match="bad certificate"):
        asyncio.run(dialer.dial(Route.to(site.url(), None)))
    assert inner.connections == 0


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1 is deprecated")
def test_old_versions_need_insecure(proxy, trusted, serve_with):
    site = serve_with(issue("leaf", ROOT, host="localhost"))
    site.tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    site.tls.minimum_version = site.tls.maximum_version = ssl.TLSVersion.TLSv1
    assert "TLS failed" in crawl(site.url(), trust_ca=trusted).problem
    assert "TLS failed" in proxy.fetch(site.url()).text
    assert crawl(site.url(), insecure=True).problem is None
    with start_proxy("--insecure") as lax:
        assert lax.fetch(site.url()).text == "hello"


def test_mitmdumps_own_options_reach_the_policy(serve_with, trusted):
    site = serve_with(issue("leaf", issue("stranger"), host="localhost"))
    site.tls.verify_mode = ssl.CERT_REQUIRED
    site.tls.load_verify_locations(trusted)
    own = issue("me", ROOT, ca=False).save("me.pem")
    with start_mitmdump("--ssl-insecure", client_certs=own) as lax:
        assert lax.fetch(site.url()).text == "hello"


def test_what_comes_before_the_handshake_never_passes_for_the_reply():
    async def forge(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\nHTTP/1.1 200 OK\r\n\r\nforged")
        writer.close()

    async def dial():
        async with await asyncio.start_server(forge, "127.0.0.1") as server:
            proxy = HttpProxy(*server.sockets[0].getsockname())
            await Dialer(None, TlsPolicy(), 30).dial(Route("site.test", 443, True, proxy))

    with pytest.raises(FetchError, match="unencrypted data came first"):
        asyncio.run(dial())
