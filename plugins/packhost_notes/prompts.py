"""Prompts that bring the notes they need with them."""

import time
from datetime import date

from mcp.server.mcpserver import MCPServer
from mcp.types import EmbeddedResource, TextResourceContents

from packhost_notes.names import id_of
from packhost_notes.replies import page, portion
from packhost_notes.resources import MIME_TYPE, uri_of
from packhost_notes.vault import Vault

DAY = 86400


def add_prompts(server: MCPServer[None], vault: Vault) -> None:
    @server.prompt()
    def summarise(id: str) -> list[str | EmbeddedResource]:
        """Summarise a note."""
        path = vault.find(id)
        note = TextResourceContents(uri=uri_of(path), mime_type=MIME_TYPE, text=portion(vault.read(path).content))
        request = (
            f'Summarise the note "{id_of(path)}": its point in a sentence, then its key facts and decisions, then '
            "what is still open. Keep its [[links]], and add nothing that it does not say."
        )
        return [EmbeddedResource(resource=note), request]

    @server.prompt()
    def weekly_review() -> str:
        """Review the notes changed in the last seven days."""
        since = time.time() - 7 * DAY
        recent = [(stamp.modified, path) for path, stamp in vault.listing.now().notes.items() if stamp.modified > since]
        if not recent:
            return "None of my notes changed in the last seven days. Ask me about my week, and offer to write it up."
        lines = [
            f"{date.fromtimestamp(when):%a %Y-%m-%d}  {id_of(path)}" for when, path in sorted(recent, reverse=True)
        ]
        return (
            "Help me review my week. Read those of these notes that matter, then tell me what got done, what was "
            "decided, which tasks are still open (`- [ ]`) and what deserves attention next week. Cite notes as "
            f"[[id]]. Offer to add the review as a note, and change nothing unasked.\n\n{page(lines)}"
        )
