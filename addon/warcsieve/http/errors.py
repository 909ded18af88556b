"""Why an exchange came to nothing."""


class FetchError(Exception):
    """An attempt failed. `transient` says whether another one could go better."""

    def __init__(self, reason: str, *, transient: bool = True) -> None:
        super().__init__(reason)
        self.reason = reason
        self.transient = transient


class BadMessage(FetchError, ValueError):
    """Bytes that not even a browser would read as HTTP."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, transient=False)
