"""Scores tools by how near their meaning is to a query's."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence

from packhost import embeddings
from packhost.errors import PackhostError

_HEADING_WEIGHT = 1 / 3

logger = logging.getLogger(__name__)


class SemanticIndex:
    """The model is loaded by the first search that can use it."""

    def __init__(self, headings: Sequence[str], descriptions: Sequence[str]) -> None:
        self._headings = headings
        self._summaries = [f"{heading}: {text}" for heading, text in zip(headings, descriptions, strict=True)]
        self._lock = threading.Lock()
        self._vectors: embeddings.Vectors | None = None
        self._last_failure = ""

    def score(self, query: str) -> list[float] | None:
        """Each tool's cosine to the query; None if the model is missing or cannot read it."""
        if not embeddings.understands(query):
            return None
        try:
            with self._lock:
                if self._vectors is None:
                    self._vectors = self._embed_tools()
            return embeddings.likenesses(self._vectors, query)
        except PackhostError as error:
            if str(error) != self._last_failure:
                self._last_failure = str(error)
                logger.warning("Tools are ranked by their words alone. %s", error)
            return None

    def _embed_tools(self) -> embeddings.Vectors:
        vectors = _unit(embeddings.embed(self._summaries) + _HEADING_WEIGHT * embeddings.embed(self._headings))
        # Without what all the tools have in common, a vague description is no longer near to every query.
        return _unit(vectors - vectors.mean(axis=0))


def _unit(vectors: embeddings.Vectors) -> embeddings.Vectors:
    import numpy as np

    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-3)
    return vectors
