"""Ranks tools for a query."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Mapping

from packhost.calls import Json
from packhost.search.words import terms


class ToolIndex:
    """An index of tools by published name. Building and searching block; threads may share one."""

    def __init__(self, tools: Mapping[str, Json], *, semantic: bool) -> None:
        self._counts = {name: Counter(terms(f"{name} {tool.get('description') or ''}")) for name, tool in tools.items()}
        self._holders = defaultdict(list)
        for name, counts in self._counts.items():
            for term in counts:
                self._holders[term].append(name)

    def search(self, query: str, limit: int, among: Container[str] | None = None) -> list[str]:
        """The names of the best tools, best first."""
        scores: dict[str, float] = defaultdict(float)
        for term in set(terms(query)):
            for name in (holders := self._holders.get(term, [])):
                count = self._counts[name][term]
                scores[name] += math.log(1 + len(self._counts) / len(holders)) * count / (count + 1.2)
        if query in self._counts:
            scores[query] = math.inf
        return sorted((name for name in scores if among is None or name in among), key=lambda n: -scores[n])[:limit]
