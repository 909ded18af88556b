"""One crawl on many machines: PostgreSQL holds its state, and Procrastinate hands out the work."""

import importlib.util

from warcsieve.errors import UsageError

_LIBRARIES = ("procrastinate", "psycopg", "psycopg_pool", "obstore")


def require_extra() -> None:
    """Call it before importing any module of this part."""
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise UsageError(
            "--cluster needs more packages: in warcsieve's checkout, run pip install '.[cluster]'"
        )
