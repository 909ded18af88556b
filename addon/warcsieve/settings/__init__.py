"""Reads job, rule and seed files and command-line values into one checked Job."""

from warcsieve.settings.files import read_text
from warcsieve.settings.source import JobSource, load_job

__all__ = ["JobSource", "load_job", "read_text"]
