"""The host: packs, catalogue and pipeline tied together, behind every door."""

from packhost.host.host import Host
from packhost.host.jobs import Job
from packhost.host.lifetime import follow_saves, open_host
from packhost.host.recorder import record
from packhost.host.roster import start_all

__all__ = ["Host", "Job", "follow_saves", "open_host", "record", "start_all"]
