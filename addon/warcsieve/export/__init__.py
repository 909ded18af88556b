"""Exports of an archive: a folder, MHTML, WACZ or CDXJ. Nothing here touches the network."""
