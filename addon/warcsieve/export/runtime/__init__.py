"""Keeps script-driven pages working from file://. docs/browser.md says how, and how far."""
