"""Marks where a page's words begin and end, so that a model can tell them from ours and from its user's."""

import re

TAG = "untrusted-page"


def fence(text: str) -> str:
    inert = re.sub(rf"<(?=[\s/]*+{TAG})", "[", text, flags=re.IGNORECASE)
    return f"<{TAG}>\n{inert}\n</{TAG}>"
