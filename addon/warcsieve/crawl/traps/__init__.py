"""Learns, while a crawl runs, which URLs only breed and which parameters change nothing."""
