"""The replaying side of the proxy: answers from the archive."""

from collections.abc import Callable

from mitmproxy import http

from warcsieve.proxy.internals import controls_of
from warcsieve.proxy.translation import request_of, to_mitmproxy
from warcsieve.replay import Answer, Miss, Replayer

type AnswerObserver = Callable[[str, Answer], None]


class ReplayingSide:
    """With `answers_misses` off, what the archive lacks is left to the recording side."""

    def __init__(self, replayer: Replayer, observer: AnswerObserver, answers_misses: bool) -> None:
        self._replayer = replayer
        self._observer = observer
        self._answers_misses = answers_misses

    def request(self, flow: http.HTTPFlow, url: str) -> None:
        answer = self._replayer.answer(request_of(flow, url))
        if isinstance(answer, Miss) and not self._answers_misses:
            return
        self._observer(url, answer)
        flow.response = to_mitmproxy(answer.response)
        controls_of(flow).body = answer.chunks
