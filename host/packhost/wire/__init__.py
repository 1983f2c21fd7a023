"""JSON-RPC messages as bytes. The SDK's own stdio takes three thread hops a call, and has no size limit."""

from packhost.wire.codec import MAX_MESSAGE_BYTES, Malformed, decode, encode, mend_unicode
from packhost.wire.lines import LineStream

__all__ = ["MAX_MESSAGE_BYTES", "LineStream", "Malformed", "decode", "encode", "mend_unicode"]
