"""How a crawl talks to hosts: its requests, their politeness, robots.txt and the fetchers."""
