"""The fetcher that talks to origins itself and hands each exchange to the recorder."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from warcsieve.crawl.fetching.fetcher import Download, FetchResult
from warcsieve.http.client import Client
from warcsieve.http.dialer import Dialer, HttpProxy
from warcsieve.http.errors import FetchError
from warcsieve.http.tls import TlsPolicy
from warcsieve.limits import KIB
from warcsieve.policy import Verdict

if TYPE_CHECKING:
    from warcsieve.capture import Recorder, Recording
    from warcsieve.http.addresses import AddressGuard
    from warcsieve.http.messages import Reply, Request, Response
    from warcsieve.http.replies import OpenReply
    from warcsieve.policy.job import Job

_SMALL_BYTES = 64 * KIB


class DirectFetcher:
    def __init__(self, job: Job, recorder: Recorder, guard: AddressGuard) -> None:
        proxy = HttpProxy.parse(job.network.upstream_proxy) if job.network.upstream_proxy else None
        tls = TlsPolicy(job.network.insecure, job.network.trust_ca)
        self._client = Client(Dialer(guard, tls, job.network.timeout), proxy)
        self._recorder = recorder

    async def fetch(self, download: Download) -> FetchResult:
        request = download.part.asking_for_rest(download.request)
        recording = self._recorder.begin(
            download.candidate,
            download.request,
            admitted_by=download.admitted_by,
            held=download.held,
        )
        is_handed_over = False
        try:
            reply = await self._client.ask(request)
            try:
                response, ip = reply.response, reply.connection.ip
                if download.part.is_answered_in_part(response):
                    return await record_joined(download, recording, response, reply.body(), ip)
                if download.unwanted(response):
                    return FetchResult(response)
                if not (verdict := recording.headers(response, ip)).accepted:
                    return FetchResult(response, refusal=verdict)
                if refusal := await _read_body(download, recording, reply):
                    return FetchResult(response, refusal=refusal)
            finally:
                self._client.release(request, reply)
            is_routine = response.status in (200, 304) and recording.received <= _SMALL_BYTES
            if not (download.unhurried and is_routine):
                return await _stored(recording, response)
            is_handed_over = True
            return FetchResult(response, unstored=recording)
        finally:
            if not is_handed_over:
                recording.discard()

    async def look_up(self, request: Request, limit: int) -> Reply:
        return await self._client.read(request, limit)

    def close(self) -> None:
        self._client.close()


async def _read_body(download: Download, recording: Recording, reply: OpenReply) -> Verdict | None:
    """Gives the refusal that stopped it, if any."""
    if (body := reply.body_if_here()) is not None:
        download.part.discard()
        if refusal := recording.chunk(body):
            return refusal
        await download.meter.count(len(body))
        return None
    download.part.start(reply.response)
    async for piece in reply.body():
        if refusal := recording.chunk(piece):
            return refusal
        download.part.add(piece)
        await download.meter.count(len(piece))
    return None


async def record_joined(
    download: Download,
    recording: Recording,
    response: Response,
    rest: AsyncIterator[bytes],
    ip: str | None = None,
) -> FetchResult:
    """Adds the rest to a cut download, and stores both as the one 200 that was asked for."""
    part = download.part
    head = part.whole_head(response)
    total = head.content_length or 0
    if not (verdict := recording.headers(head, ip)).accepted:
        return FetchResult(head, refusal=verdict)
    async for piece in rest:
        part.add(piece)
        if not 0 < part.size <= total:
            part.discard()
            break
        await download.meter.count(len(piece))
    if part.size != total:
        raise FetchError("the rest of a cut download did not end where the file does")
    for piece in part.chunks():
        if refusal := recording.chunk(piece):
            return FetchResult(head, refusal=refusal)
        await asyncio.sleep(0)
    return await _stored(recording, head)


async def _stored(recording: Recording, response: Response) -> FetchResult:
    result = await recording.finish()
    if isinstance(result, Verdict):
        return FetchResult(response, refusal=result)
    return FetchResult(response, capture=result)
