"""Finds the tools that suit a request."""

from packhost.search.index import ToolIndex

__all__ = ["ToolIndex"]
