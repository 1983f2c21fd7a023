"""JSON-RPC messages as bytes. The SDK's own stdio takes three thread hops a call, and has no size limit."""

from packhost.wire.codec import MAX_MESSAGE_BYTES, Malformed, decode, encode, mend_json, mend_unicode
from packhost.wire.lines import LineStream
from packhost.wire.streams import MessageStream

__all__ = [
    "MAX_MESSAGE_BYTES",
    "LineStream",
    "Malformed",
    "MessageStream",
    "decode",
    "encode",
    "mend_json",
    "mend_unicode",
]
