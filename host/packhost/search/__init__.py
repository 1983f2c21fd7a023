"""Finds the tools that suit a request."""

from packhost.search.index import LatestIndex, ToolIndex

__all__ = ["LatestIndex", "ToolIndex"]
