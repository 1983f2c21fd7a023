"""The host: packs, catalogue and pipeline tied together, behind every door."""

from packhost.host.host import Host, open_host
from packhost.host.roster import start_all

__all__ = ["Host", "open_host", "start_all"]
