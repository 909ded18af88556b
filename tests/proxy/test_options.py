"""mitmdump's options, against the real ones of its addons."""

import asyncio

import pytest
from mitmproxy.options import Options
from mitmproxy.tools.dump import DumpMaster

from warcsieve.errors import UsageError
from warcsieve.policy.job import Job
from warcsieve.proxy.options import refuse_unfit_options


def refusal(settings, crawling=False, own_login=False):
    async def run():
        master = DumpMaster(Options(), with_termlog=False, with_dumper=False)
        master.addons.chain.clear()  # They have declared their options, and are not to act on them.
        master.options.update(**settings)
        try:
            refuse_unfit_options(Job(), crawling=crawling, own_login=own_login)
        except UsageError as error:
            return str(error)
        finally:
            await master.done()
        return None

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"allow_hosts": ["a"]}, "--allow-hosts"),
        ({"tcp_hosts": ["a"]}, "--tcp-hosts"),
        ({"udp_hosts": ["a"]}, "udp_hosts"),
        ({"client_replay": ["flows"]}, "--client-replay"),
        ({"rfile": "flows"}, "--rfile"),
        ({"ciphers_server": "ALL"}, "TLS policy"),
        ({"tls_version_server_min": "TLS1_3"}, "TLS policy"),
        ({"client_certs": "."}, "one file"),
        *(
            ({"mode": ["regular", mode]}, f"--mode {mode}")
            for mode in ("transparent", "local", "wireguard", "tun", "dns", "reverse:udp://a:1")
        ),
    ],
)
def test_what_cannot_work_is_refused(settings, words):
    assert words in refusal(settings)


@pytest.mark.parametrize(
    ("settings", "circumstance"),
    [
        ({"map_remote": ["|a|b"]}, "crawling"),
        ({"mode": ["reverse:https://a.test"]}, "crawling"),
        ({"mode": ["reverse:https://a.test"]}, "own_login"),
    ],
)
def test_some_are_refused_only_where_they_would_fail(settings, circumstance):
    assert refusal(settings) is None
    assert refusal(settings, **{circumstance: True})
