"""Reads job, rule and seed files and command-line values into one checked Job."""

from warcsieve.config.files import read_text
from warcsieve.config.source import JobSource, load_job

__all__ = ["JobSource", "load_job", "read_text"]
