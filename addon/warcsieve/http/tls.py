"""The one TLS policy toward origins: versions, ciphers, authorities and names, as in Chromium."""

from __future__ import annotations

import asyncio
import ssl
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, override

from warcsieve.errors import UsageError

# Python's own list lacks the CBC and plain RSA suites. It has DHE, which old servers prefer and
# then do with too short a key.
_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:RSA+AES:!AESCCM:!PSK:@SECLEVEL=2"
_NO_LOCAL_ISSUER = 20
_INTERMEDIATES_KEPT = 1024


class IncompleteChain(ssl.SSLCertVerificationError):
    """The issuer of the last certificate that the origin sent is unknown. `chain` is in DER."""

    chain: list[bytes]


class _Session(ssl.SSLObject):
    @override
    def do_handshake(self) -> None:
        """asyncio drops this object with a failed handshake, so the error takes the chain along."""
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            if error.verify_code != _NO_LOCAL_ISSUER:
                raise
            incomplete = IncompleteChain(*error.args)
            incomplete.verify_message = error.verify_message
            # Public only from Python 3.13 on.
            sent = self._sslobj.get_unverified_chain() or []  # type: ignore[attr-defined]
            incomplete.chain = [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in sent]
            raise incomplete from None


@dataclass(slots=True)
class TlsPolicy:
    """Trusts `extra_ca`, and the system's authorities or else those in `instead_of_system`."""

    insecure: bool = False
    extra_ca: Path | None = None
    instead_of_system: Path | None = None
    client_certificate: Path | None = None
    _intermediates: set[bytes] = field(default_factory=set, init=False)
    # Contexts, by whether they offer HTTP/2.
    _usual: dict[bool, Future[ssl.SSLContext]] = field(default_factory=dict, init=False)
    _completing: dict[bool, ssl.SSLContext] = field(default_factory=dict, init=False)

    def check_files(self) -> None:
        """Raises UsageError for a file that would fail at the first https URL."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for file, load, content in (
            (self.extra_ca, context.load_verify_locations, "certificates"),
            (self.instead_of_system, context.load_verify_locations, "certificates"),
            (self.client_certificate, context.load_cert_chain, "a key and a certificate"),
        ):
            try:
                if file:
                    load(file)
            except ssl.SSLError:
                raise UsageError(f"{file}: expected {content} in PEM form") from None
            except OSError as error:
                raise UsageError(f"cannot read {file}: {error.strerror}") from None

    def prepare(self, http2: bool) -> Future[ssl.SSLContext]:
        """Starts on the usual context in a thread, since loading the authorities takes a while."""
        if http2 not in self._usual:
            thread = ThreadPoolExecutor(1, "tls")
            self._usual[http2] = thread.submit(self._new_context, http2, completing=False)
            thread.shutdown(wait=False)
        return self._usual[http2]

    async def context(self, *, http2: bool = False, completing: bool = False) -> ssl.SSLContext:
        """It checks no name: call `covers`. With `completing` it knows fetched intermediates."""
        if not completing:
            return await asyncio.shield(asyncio.wrap_future(self.prepare(http2)))
        if http2 not in self._completing:
            self._completing[http2] = self._new_context(http2, completing=True)
        return self._completing[http2]

    def covers(self, session: ssl.SSLObject, host: str) -> bool:
        """OpenSSL's own check lets no wildcard stand for a label with an underscore."""
        if self.insecure:
            return True
        certificate: dict[str, Any] = session.getpeercert() or {}
        return names_cover(certificate.get("subjectAltName", ()), host)

    def complete(self, chain: Sequence[bytes], fetched: Sequence[bytes]) -> bool:
        """Whether `fetched` joins an origin's chain to a trusted root. If so, the links are kept.

        They came over plain HTTP, so none is kept on any other ground.
        """
        from OpenSSL import crypto

        store = crypto.X509Store()
        for file, folder in self._authorities():
            store.load_locations(file, folder)
        try:
            leaf, *others = (
                crypto.load_certificate(crypto.FILETYPE_ASN1, each) for each in (*chain, *fetched)
            )
            verified = crypto.X509StoreContext(store, leaf, others).get_verified_chain()
        except (crypto.Error, crypto.X509StoreContextError):
            return False
        links = {crypto.dump_certificate(crypto.FILETYPE_ASN1, each) for each in verified[1:-1]}
        if new := links - self._intermediates:
            if len(self._intermediates) >= _INTERMEDIATES_KEPT:
                return False
            self._intermediates |= new
            for context in self._completing.values():
                context.load_verify_locations(cadata=b"".join(new))
        return True

    def _new_context(self, http2: bool, completing: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.sslobject_class = _Session
        context.check_hostname = False
        context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
        context.options |= ssl.OP_LEGACY_SERVER_CONNECT
        if self.client_certificate:
            context.load_cert_chain(self.client_certificate)
            context.post_handshake_auth = not http2
        if self.insecure:  # The sites most worth saving are often those that nobody has updated.
            context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
            context.verify_mode = ssl.CERT_NONE
            return context
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(_CIPHERS)
        for file, folder in self._authorities():
            context.load_verify_locations(file, folder)
        if not completing:
            # A trusted intermediate may end a chain. A fetched one never may.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        elif self._intermediates:
            context.load_verify_locations(cadata=b"".join(self._intermediates))
        return context

    def _authorities(self) -> list[tuple[str, str | None]]:
        """Each is a file, and perhaps a folder."""
        extra = [(str(self.extra_ca), None)] if self.extra_ca else []
        if self.instead_of_system:
            return [(str(self.instead_of_system), None), *extra]
        system = ssl.get_default_verify_paths()
        if system.cafile and Path(system.cafile).stat().st_size:
            return [(system.cafile, system.capath), *extra]
        import certifi

        return [(certifi.where(), system.capath), *extra]


def names_cover(names: Iterable[tuple[str, str]], host: str) -> bool:
    """`names` are a certificate's alternative names. Its common name counts for nothing."""
    try:
        address = ip_address(host)
    except ValueError:
        host = host.lower().removesuffix(".")
        label, _, parent = host.partition(".")
        fitting = {host, f"*.{parent}"} if label and "." in parent else {host}
        return any(
            kind == "DNS" and name.lower().removesuffix(".") in fitting for kind, name in names
        )
    for kind, name in names:
        with suppress(ValueError):
            if kind == "IP Address" and ip_address(name.strip()) == address:
                return True
    return False


def issuer_urls(certificate: bytes) -> list[str]:
    """Where a certificate says that its issuer's can be had over plain HTTP."""
    from cryptography import x509

    try:
        extensions = x509.load_der_x509_certificate(certificate).extensions
        access = extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except Exception:  # cryptography's errors for a malformed certificate share no base.
        return []
    return [
        each.access_location.value
        for each in access
        if each.access_method == x509.oid.AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(each.access_location, x509.UniformResourceIdentifier)
        and each.access_location.value.lower().startswith("http://")
    ]


def certificates_in(body: bytes) -> list[bytes]:
    """Issuers publish DER, PEM or PKCS #7. Gives DER."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

    for load in (
        lambda data: [x509.load_der_x509_certificate(data)],
        x509.load_pem_x509_certificates,
        pkcs7.load_der_pkcs7_certificates,
    ):
        with suppress(Exception):  # As above.
            return [each.public_bytes(Encoding.DER) for each in load(body)]
    return []
