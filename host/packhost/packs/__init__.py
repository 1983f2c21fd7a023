"""Packs behind one interface: a `Source` opens a `Link`, and a `Pack` keeps that link and its cached listing."""

from packhost.packs.builtin import BuiltinSource
from packhost.packs.installed import InstalledSource
from packhost.packs.link import Listing, Source, list_all, modification_times
from packhost.packs.mounted import Audience, CommandSource, ScriptSource, UrlSource
from packhost.packs.pack import LIST_PATIENCE, Pack

__all__ = [
    "LIST_PATIENCE",
    "Audience",
    "BuiltinSource",
    "CommandSource",
    "InstalledSource",
    "Listing",
    "Pack",
    "ScriptSource",
    "Source",
    "UrlSource",
    "list_all",
    "modification_times",
]
