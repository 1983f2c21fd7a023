"""Tools that change what a note says."""

import datetime
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer

from packhost import PackhostError
from packhost.files import Edit, apply_edits, match_line_ends
from packhost.hints import ADDS, ALTERS, NonEmpty, same_data_as
from packhost_notes.names import id_of, is_base
from packhost_notes.replies import done, portion
from packhost_notes.syntax import editing, properties
from packhost_notes.templates import DailyNotes, NewNote, Templates
from packhost_notes.text import NoteText
from packhost_notes.vault import Vault


def add_tools(server: MCPServer[None], vault: Vault) -> None:
    @server.tool(annotations=ADDS)
    def add(id: str, content: str = "", template: NonEmpty[str] | None = None) -> str:
        """Write down an idea or fact in a new note, or make one from a template. Never overwrites."""
        with vault.history.change("add") as change:
            path, new = vault.vacant(id), NewNote(content, content.encode())
            is_shown = False
            if template:
                templates = Templates.of(vault)
                source = templates.find(vault, template)
                new = templates.fill(vault, source, path, datetime.datetime.now(), content)
                is_shown = templates.holds(source)  # Any note can be a template, and this tool is no way to read one.
            vault.create(change, path, new.data)
        reply = done(f'Added "{id_of(path)}".{new.remark}', change)
        return f"{reply}\n{portion(new.content)}" if is_shown else reply

    @server.tool(annotations=ALTERS, meta=same_data_as("read"))
    def edit(
        id: str,
        edits: NonEmpty[list[Edit]] | None = None,
        append: NonEmpty[str] | None = None,
        content: str | None = None,
        section: NonEmpty[str] | None = None,
        encoding: str | None = None,
    ) -> str:
        """Change a note or section, by edits, append or all new content."""
        if (edits or append) and not (content or "").strip():
            content = None
        _check_one_change(edits, append, content, section)
        return _revise(vault, id, "edit", lambda text: _edited(text, section, edits, append, content), encoding)

    @server.tool(annotations=ALTERS)
    def set_properties(id: str, values: dict[str, Any]) -> str:
        """Set front matter; null removes a property."""
        return _revise(vault, id, "set_properties", lambda text: text.encode(properties.update(text.content, values)))

    @server.tool(annotations=ADDS, meta=same_data_as("read"))
    def daily(append: str | None = None, date: datetime.date | None = None) -> str:
        """Show or append to today's journal or diary entry, making it if need be."""
        now, settings = datetime.datetime.now(), DailyNotes.of(vault)
        moment = datetime.datetime.combine(date or now, now.time())
        id = settings.id_for(moment)
        with vault.history.change("daily") as change:
            if path := vault.existing(id):
                text = vault.read_to_rewrite(change, path)
                if not append:
                    return f'[This is "{id_of(path)}".]\n{text.with_doubt(portion(text.content))}'
                vault.write(change, path, text.encode(editing.append(text.content, append)))
                return done(f'Appended to "{id_of(path)}".', change)
            path = vault.vacant(id)
            new = settings.start(vault, path, moment, append or "")
            vault.create(change, path, new.data)
        return done(f'Added "{id_of(path)}".{new.remark}', change) + f"\n{portion(new.content)}"


def _revise(
    vault: Vault, id: str, action: str, revise: Callable[[NoteText], bytes], encoding: str | None = None
) -> str:
    with vault.history.change(action) as change:
        path = vault.find_file(id)
        path = path if action == "edit" and is_base(path) else vault.find(id)
        text = vault.read_to_rewrite(change, path, encoding)
        if (data := revise(text)) == text.stored.data:
            return f'"{id_of(path)}" is like that already, so nothing was changed.'
        vault.write(change, path, data)
    return done(f'Changed "{id_of(path)}".', change)


def _check_one_change(edits: list[Edit] | None, append: str | None, content: str | None, section: str | None) -> None:
    if [edits, append, content].count(None) != 2:
        raise PackhostError("Give exactly one of edits, append and content. Nothing was changed.")
    if content is not None and not content.strip() and section is None:
        raise PackhostError("content is empty, which would wipe the note. To remove a note, delete it.")


def _edited(
    text: NoteText, name: str | None, edits: list[Edit] | None, append: str | None, content: str | None
) -> bytes:
    whole = text.content
    if edits and name is None:
        return text.edited(edits)
    section = editing.only_section(whole, name)
    part = whole[section.start : section.end]
    if edits:
        part = apply_edits(part, edits)
    elif name is not None and not section.heading:
        raise PackhostError("A block has to keep its id at its end, so change it with edits.")
    elif content is None:
        part = editing.append(part, append or "")
    else:
        part = editing.rewrite_section(part, content) if section.heading else match_line_ends(content, whole)
    return text.encode(whole[: section.start] + part + whole[section.end :])
