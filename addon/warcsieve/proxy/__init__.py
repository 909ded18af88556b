"""The mitmproxy addon, for recording and replay. The only importer of mitmproxy."""
