"""The event loop that captures run on."""

from collections.abc import Coroutine
from typing import Any


def run[T](work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    return uvloop.run(work)
