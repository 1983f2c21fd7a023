"""The API for pack authors. docs/reference/pack-api.md lists the other public modules.

Every command imports this module first, and the fast launch needs none of it, so each name is loaded when it is used.
"""

from typing import TYPE_CHECKING

from packhost.lazy import lazy_names

if TYPE_CHECKING:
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

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        calls=["Answer", "Call", "Caller", "Json", "Proceed", "Question", "Stage", "current_call", "current_caller"],
        errors=["NotFound", "PackhostError", "did_you_mean"],
        hooks=["Folders", "Mount", "hookimpl"],
        labels=["Flow", "Labels", "Sending"],
        paging=["page_size"],
        session=["Session"],
    )
