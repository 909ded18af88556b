"""The fetcher that talks to origins itself and hands each exchange to the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from warcsieve.crawl.fetching.fetcher import Download, FetchResult
from warcsieve.http.client import Client
from warcsieve.http.dialer import Dialer, HttpProxy
from warcsieve.http.tls import TlsPolicy
from warcsieve.policy import Verdict

if TYPE_CHECKING:
    from warcsieve.capture import Recorder
    from warcsieve.http.addresses import AddressGuard
    from warcsieve.http.messages import Reply, Request
    from warcsieve.policy.job import Job


class DirectFetcher:
    def __init__(self, job: Job, recorder: Recorder, guard: AddressGuard) -> None:
        proxy = HttpProxy.parse(job.network.upstream_proxy) if job.network.upstream_proxy else None
        tls = TlsPolicy(job.network.insecure, job.network.trust_ca)
        self._client = Client(Dialer(guard, tls, job.network.timeout), proxy)
        self._recorder = recorder

    async def fetch(self, download: Download) -> FetchResult:
        recording = self._recorder.begin(
            download.candidate, download.request, admitted_by=download.admitted_by
        )
        try:
            async with self._client.open(download.request) as reply:
                response = reply.response
                if download.unwanted(response):
                    return FetchResult(response)
                if not (verdict := recording.headers(response, reply.connection.ip)).accepted:
                    return FetchResult(response, refusal=verdict)
                async for piece in reply.body():
                    if refusal := recording.chunk(piece):
                        return FetchResult(response, refusal=refusal)
                    await download.meter.count(len(piece))
            result = await recording.finish()
        finally:
            recording.discard()
        if isinstance(result, Verdict):
            return FetchResult(response, refusal=result)
        return FetchResult(response, capture=result)

    async def look_up(self, request: Request, limit: int) -> Reply:
        return await self._client.read(request, limit)

    def close(self) -> None:
        self._client.close()
