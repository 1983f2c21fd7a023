"""Packs behind one interface: a `Source` opens a `Link`, and a `Pack` keeps that link and its cached listing."""

from packhost.packs.installed import InstalledSource
from packhost.packs.link import Listing, Nobody, list_all
from packhost.packs.pack import Pack

__all__ = ["InstalledSource", "Listing", "Nobody", "Pack", "list_all"]
