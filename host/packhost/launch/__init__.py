"""Gives the answers of an earlier run while the SDK, which takes most of a second, is still being imported.

Nothing here may import the SDK, pydantic or asyncio.
"""

from packhost.launch.recording import Recording, digest, file_version
from packhost.launch.replay import Opening, Replay

__all__ = ["Opening", "Recording", "Replay", "digest", "file_version"]
