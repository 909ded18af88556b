"""Finds Chromium, and says how to start it so that it talks only to the proxy."""

import os
import shutil
from importlib import resources

from warcsieve.errors import UsageError

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# These cut the browser's own traffic down. `background` recognises what is left.
QUIET_FLAGS = (
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-search-engine-choice-screen",
    "--disable-sync",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-pings",
)


def find_chromium(setting: str | None) -> str:
    if setting:
        if found := shutil.which(os.path.expanduser(setting)):
            return found
        raise UsageError(f"--chromium: {setting} is not a program that can be run")
    if found := next(filter(None, map(shutil.which, _PROGRAMS)), None):
        return found
    raise UsageError(
        "Chromium is not on PATH; install it (Debian: apt install chromium), "
        "or name it with --chromium PROGRAM"
    )


def can_sandbox() -> bool:
    """Chromium refuses to start as root unless its sandbox is off."""
    return os.geteuid() != 0


def proxy_flags(host: str, port: int, spki: str) -> list[str]:
    """`spki` names the proxy's CA. The trust lasts for this process, and no store is changed."""
    address = f"[{host}]" if ":" in host else host
    return [
        f"--proxy-server=http://{address}:{port}",
        "--proxy-bypass-list=<-loopback>",
        f"--ignore-certificate-errors-spki-list={spki}",
        # The ways around a proxy: QUIC, WebRTC, and looking names up ahead of time.
        "--disable-quic",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}",
        *QUIET_FLAGS,
    ]


def injected_script(package: str, name: str) -> str:
    """A script for every frame, with watching.js before it. The page sees neither's names."""
    shared = (resources.files("warcsieve.browser") / "watching.js").read_text()
    own = (resources.files(package) / name).read_text()
    return f'(() => {{\n"use strict";\n{shared}{own}}})();\n'
