"""Scans of stored bodies, made once and shared by crawl, export and later updates."""

from warcsieve.scanning.scanner import Scanner, read_body

__all__ = ["Scanner", "read_body"]
