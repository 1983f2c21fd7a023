"""Chooses the source for a pack's table."""

from packhost.config.tables import PackKind, PackTable
from packhost.packs.installed.source import InstalledSource
from packhost.packs.interface import Source
from packhost.packs.mounted.sources import MOUNTED_SOURCES
from packhost.plugins import Plugins


def source_for(table: PackTable, plugins: Plugins) -> Source:
    source = InstalledSource if table.kind is PackKind.INSTALLED else MOUNTED_SOURCES[table.kind]
    return source(table, plugins)
