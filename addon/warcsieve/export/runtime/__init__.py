"""Keeps script-driven pages working from file://. docs/browser.md says how, and how far."""

from warcsieve.export.runtime.hook import Runtime

__all__ = ["Runtime"]
