"""The API for pack authors. The modules `files`, `hints`, `embeddings` and `testing` are public too; no more is.

Every command imports this module first, so it must not import the SDK or pydantic.
"""

from packhost.calls import Call, Caller, Json, Proceed, Stage, current_caller, page_size
from packhost.errors import NotFound, PackhostError, did_you_mean
from packhost.hooks import Mount, hookimpl

__all__ = [
    "Call",
    "Caller",
    "Json",
    "Mount",
    "NotFound",
    "PackhostError",
    "Proceed",
    "Stage",
    "current_caller",
    "did_you_mean",
    "hookimpl",
    "page_size",
]
