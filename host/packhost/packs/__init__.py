"""Packs behind one interface: a `Source` opens a `Link`, and a `Pack` keeps that link and its cached listing."""

from packhost.packs.corrections import word_invalid
from packhost.packs.installed import InstalledSource
from packhost.packs.link import Announce, Link, Listing, Source, list_all, modification_times
from packhost.packs.mounted import Audience, CommandSource, ScriptSource, UrlSource
from packhost.packs.pack import LIST_PATIENCE, Pack
from packhost.packs.rounds import send_to_the_end
from packhost.packs.schemas import flatten, tool_for_handshake_era
from packhost.packs.workers import run_in_thread

__all__ = [
    "LIST_PATIENCE",
    "Announce",
    "Audience",
    "CommandSource",
    "InstalledSource",
    "Link",
    "Listing",
    "Pack",
    "ScriptSource",
    "Source",
    "UrlSource",
    "flatten",
    "list_all",
    "modification_times",
    "run_in_thread",
    "send_to_the_end",
    "tool_for_handshake_era",
    "word_invalid",
]
