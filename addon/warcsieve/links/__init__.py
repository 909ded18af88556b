"""Finds the URLs in pages, style sheets and scripts, and rewrites them. No I/O."""

from warcsieve.links.documents import can_scan, has_links, scan
from warcsieve.links.import_map import ImportMap
from warcsieve.links.leads import Leads, actions_of
from warcsieve.links.markup.elements import parse_refresh
from warcsieve.links.model import Edit, Mark, MarkKind, Role, Scan, Target
from warcsieve.links.playlists import is_playlist, local_playlist
from warcsieve.links.resolver import Resolver
from warcsieve.links.rewriting import add_attributes, rewrite
from warcsieve.links.visible import visible_text

__all__ = [
    "Edit",
    "ImportMap",
    "Leads",
    "Mark",
    "MarkKind",
    "Resolver",
    "Role",
    "Scan",
    "Target",
    "actions_of",
    "add_attributes",
    "can_scan",
    "has_links",
    "is_playlist",
    "local_playlist",
    "parse_refresh",
    "rewrite",
    "scan",
    "visible_text",
]
