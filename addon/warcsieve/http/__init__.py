"""HTTP for archiving: messages, the one parser, the one way to connect, and a client.

General clients refuse headers that browsers accept, take a reset for the end of a body, and wait
on a slow drip for ever. This one reads as a browser does, and says so when a body is not whole.
"""
