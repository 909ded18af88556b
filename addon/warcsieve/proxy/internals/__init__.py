"""Every use of mitmproxy's private API. The rest of the addon uses public hooks and this package.

mitmproxy offers no way to stop a transfer and say why, to stream a made-up reply, to bound its
buffers, or to parse and connect as a crawl does. So `install` puts subclasses in place of its
connection handler and its HTTP layers.
"""

from warcsieve.errors import JobFailed

try:
    from warcsieve.proxy.internals.controls import Controls, controls_of
    from warcsieve.proxy.internals.installation import install
    from warcsieve.proxy.internals.servers import (
        cancel_pending_bind,
        drop_connections,
        listen,
        listening_at,
        stop_listening,
        unknown_options,
    )
    from warcsieve.proxy.internals.wires import describe, wire_of
except ImportError as error:
    raise JobFailed(
        f"this mitmproxy does not fit ({error}); upgrade warcsieve, or install an earlier mitmproxy"
    ) from None

__all__ = [
    "Controls",
    "cancel_pending_bind",
    "controls_of",
    "describe",
    "drop_connections",
    "install",
    "listen",
    "listening_at",
    "stop_listening",
    "unknown_options",
    "wire_of",
]
