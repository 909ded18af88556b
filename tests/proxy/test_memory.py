"""A body of twice the memory bound, to a client that stalls: recorded, then replayed."""

import itertools
import os
import shutil

from support.commands import peak_memory
from support.http2 import Http2Client
from support.origin import Reply
from support.proxy import start_proxy
from warcsieve.limits import MIB

BLOCK, BLOCKS = os.urandom(MIB), 300


def download_after_a_stall(proxy, origin):
    response = proxy.open(origin.url("/big"))
    for _ in range(20):  # Time in which a proxy that buffers would read ahead.
        assert proxy.fetch(origin.url("/small")).text == "small"
    assert all(response.read(MIB) == BLOCK for _ in range(BLOCKS))


def test_a_huge_body_is_recorded_and_replayed_in_bounded_memory(serve, test_ca_file):
    headers = {"Content-Length": str(BLOCKS * MIB)}
    big = Reply(itertools.repeat(BLOCK, BLOCKS), "application/zip", headers=headers)
    origin = serve({"/big": big, "/small": "small"}, tls=True)
    with start_proxy("--trust-ca", test_ca_file) as proxy:
        download_after_a_stall(proxy, origin)
        assert proxy.captured(origin.url("/big")).size == BLOCKS * MIB
        assert peak_memory(proxy.pid) < 150 * MIB
    with start_proxy(command="replay") as replay:
        with Http2Client(replay, origin.port) as client:
            client.start("/big", stalled=True)
            download_after_a_stall(replay, origin)
            assert client.fetch("/small").body == b"small"
        assert peak_memory(replay.pid) < 150 * MIB
    shutil.rmtree(proxy.archive)
