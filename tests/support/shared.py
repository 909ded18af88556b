"""The public test data, which lives beside the checkout and may be absent."""

import json

import pytest

from support.commands import REPOSITORY

SHARED = REPOSITORY.parent / "shared"


def shared_path(name):
    """Call inside a test: it skips the test when the file is not there."""
    if not (path := SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}, which is not beside this checkout")
    return path


def shared_rows(name):
    return [json.loads(line) for line in shared_path(name).read_text().split("\n") if line]
