"""The mitmproxy options that a job calls for."""

from pathlib import Path

from warcsieve.policy.job import Job
from warcsieve.proxy.certificates import trusted_certificates


def required_options() -> dict[str, object]:
    return {
        # An origin must not be contacted before its URL is judged.
        "connection_strategy": "lazy",
        # A tunnel that carries something other than HTTP would pass unjudged.
        "rawtcp": False,
        # WebSockets are relayed as bytes.
        "websocket": False,
    }


def origin_options(job: Job, scratch: Path) -> dict[str, object]:
    """`scratch` is a folder that lasts as long as the proxy."""
    options: dict[str, object] = {"http2": job.http2, "ssl_insecure": job.insecure}
    if trusted := trusted_certificates(job.trust_ca):
        bundle = scratch / "trusted.pem"
        bundle.write_bytes(trusted)
        options["ssl_verify_upstream_trusted_ca"] = str(bundle)
    return options
