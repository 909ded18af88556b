"""WARC records and the files that hold them.

warcio builds each record and parses each header. Compression is ours, since warcio's is fixed at
the slowest level, and so is `salvage`, since warcio stops at the first fault.
"""
