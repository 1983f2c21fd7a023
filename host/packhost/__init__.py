"""The API for pack authors. docs/reference/pack-api.md lists the other public modules.

Every command imports this module first, so it must not import the SDK, pydantic or asyncio.
"""

from packhost.calls import Answer, Call, Caller, Json, Proceed, Question, Stage, current_call, current_caller
from packhost.errors import NotFound, PackhostError, did_you_mean
from packhost.hooks import Folders, Mount, hookimpl
from packhost.labels import Flow, Labels, Sending
from packhost.paging import page_size
from packhost.session import Session

__all__ = [
    "Answer",
    "Call",
    "Caller",
    "Flow",
    "Folders",
    "Json",
    "Labels",
    "Mount",
    "NotFound",
    "PackhostError",
    "Proceed",
    "Question",
    "Sending",
    "Session",
    "Stage",
    "current_call",
    "current_caller",
    "did_you_mean",
    "hookimpl",
    "page_size",
]
