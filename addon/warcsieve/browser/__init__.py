"""Chromium behind the proxy: a window for a person, or headless tabs for a crawl."""
