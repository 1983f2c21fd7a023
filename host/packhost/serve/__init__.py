"""The host as an MCP server."""

from packhost.serve.server import HostServer
from packhost.serve.stdio import serve_stdio

__all__ = ["HostServer", "serve_stdio"]
