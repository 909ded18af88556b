"""The replaying side of the proxy: answers from the archive."""

from collections.abc import Callable
from http import HTTPStatus

from mitmproxy import http

from warcsieve.proxy.internals import controls_of
from warcsieve.proxy.translation import request_of, response_from
from warcsieve.replay import Answer, Replayer, ReplayMiss

type AnswerObserver = Callable[[str, Answer], None]


class ReplayingSide:
    """With `answers_misses` off, what the archive lacks is left to the recording side."""

    def __init__(self, replayer: Replayer, observer: AnswerObserver, answers_misses: bool) -> None:
        self._replayer = replayer
        self._observer = observer
        self._answers_misses = answers_misses

    def request(self, flow: http.HTTPFlow, url: str) -> None:
        answer = self._replayer.answer(request_of(flow, url))
        if isinstance(answer, ReplayMiss) and not self._answers_misses:
            return
        self._observer(url, answer)
        response = flow.response = response_from(answer.response)
        response.http_version, response.raw_content = "HTTP/1.1", b""
        if not response.reason and response.status_code in HTTPStatus:
            response.reason = HTTPStatus(response.status_code).phrase
        controls_of(flow).body = answer.chunks
