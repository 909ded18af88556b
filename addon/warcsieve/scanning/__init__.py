"""Scans of stored bodies, made once and shared by crawl, export and later updates."""

from warcsieve.scanning.scanner import Findings, Scanner, read_body

__all__ = ["Findings", "Scanner", "read_body"]
