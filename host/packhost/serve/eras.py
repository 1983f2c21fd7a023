"""Where what a client is sent depends on its protocol era."""

from mcp.types import SERVER_INFO_META_KEY
from mcp.types.methods import CACHEABLE_METHODS

from packhost.calls import Caller, Json

_MODERN_KEYS = ("resultType", "ttlMs", "cacheScope")


def result_for(caller: Caller, method: str, result: Json, stamp: Json) -> Json:
    """Add what 2026-07-28 requires of every result, or take it away for an earlier version. This alters `result`."""
    meta = result.get("_meta")
    if caller.is_modern:
        result["_meta"] = meta | stamp if isinstance(meta, dict) else stamp
        if result.setdefault("resultType", "complete") == "complete" and method in CACHEABLE_METHODS:
            result.setdefault("ttlMs", 0)
            result["cacheScope"] = "private"  # What a pack calls public may still be closed by this host's config.
        return result
    for key in _MODERN_KEYS:
        result.pop(key, None)
    if isinstance(meta, dict) and meta.pop(SERVER_INFO_META_KEY, None) and not meta:
        del result["_meta"]
    return result
