"""What the proxy prints as it starts and as it ends."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING

from warcsieve.cli import output
from warcsieve.text import counted, human_size

if TYPE_CHECKING:
    from warcsieve.capture import Tally
    from warcsieve.jobs.replaying import ReplayTally
    from warcsieve.policy.job import Job
    from warcsieve.proxy.server import RunningProxy

_CAUSES_SHOWN = 10

_STEPS = """
To use it from a browser:
  1. Set the HTTP and HTTPS proxy to host {host}, port {port}.
     Firefox: Settings, Network Settings, Manual proxy configuration.
  2. For HTTPS, trust this certificate as an authority for websites:
       {certificate}
     Firefox: Settings, Privacy & Security, View Certificates, Authorities, Import.
  3. Use a profile of its own with an empty cache: cached pages never reach the proxy.
Chromium: chromium --user-data-dir="$(mktemp -d)" --proxy-server={url} \\
            --ignore-certificate-errors-spki-list={spki}
curl:     curl --proxy {url} --cacert {certificate} URL
Press Ctrl-C to stop.
"""


def announce(job: Job, doing: str, proxy: RunningProxy, steps: bool = True) -> None:
    if job.display.json:
        facts = {"host": proxy.host, "port": proxy.port, "spki": proxy.spki}
        output.emit_json({**facts, "ca_certificate": proxy.ca_certificate}, flush=True)
        return
    # With -p 0 the port is what was asked for, so --quiet does not hide it.
    line = f"Listening on {proxy.authority}, {doing} {job.archive}"
    (output.show if job.proxy.port == 0 else output.say)(line)
    if steps:
        text = _STEPS.format(
            host=proxy.reachable_host,
            port=proxy.port,
            url=proxy.url,
            spki=proxy.spki,
            certificate=shlex.quote(str(proxy.ca_certificate)),
        )
        for line in text.splitlines():
            output.say(line)
    sys.stdout.flush()


def report_recording(job: Job, tally: Tally) -> None:
    if job.display.json:
        output.emit_json(tally.as_json())
        return
    unchanged = f", {tally.unchanged:,} unchanged" if tally.unchanged else ""
    kept = f"{counted(tally.kept, 'capture')} ({human_size(tally.kept_bytes)}{unchanged})"
    output.say(f"Kept {kept} in {job.archive}; refused {tally.refused:,}, failed {tally.failed:,}")
    for cause, count in tally.refused_by.most_common(_CAUSES_SHOWN):
        output.say(f"  refused {count:>6,}  {cause}")
    for url, reason in tally.first_failures[:_CAUSES_SHOWN]:
        output.say(f"  failed  {url}: {reason}")


def report_replay(job: Job, tally: ReplayTally) -> None:
    if job.display.json:
        output.emit_json(tally.as_json())
    elif tally.recorded:
        output.say(f"Replayed {counted(tally.replayed, 'request')}")
        report_recording(job, tally.recorded)
    else:
        output.say(f"Replayed {counted(tally.replayed, 'request')}; {tally.missing:,} missing")
