"""The tools that change files, and those that take a change back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from packhost import PackhostError
from packhost.files import (
    Edit,
    EncodingInDoubt,
    Text,
    decode,
    detect_encoding,
    match_line_ends,
    open_file,
    read_text,
    release_lock,
)
from packhost.hints import ADDS, ALTERS, READS, NonEmpty, same_data_as
from packhost.paging import reply_size, take_lines
from packhost_filesystem.closed import shows_credential
from packhost_filesystem.diffs import unified_diff
from packhost_filesystem.moving import destination_of
from packhost_filesystem.workspace import MAX_REPLY, Workspace, format_size, receipt

SAMPLE_BYTES = 1 << 20
CHANGES_SHOWN = 50


def register(server: MCPServer, workspace: Workspace) -> None:
    _register_text_tools(server, workspace)
    _register_tree_tools(server, workspace)
    _register_history_tools(server, workspace)


def _register_text_tools(server: MCPServer, workspace: Workspace) -> None:
    roots, history = workspace.roots, workspace.history

    @server.tool(annotations=ALTERS)
    def write(
        path: str, content: str, append: bool = False, encoding: str | None = None, permanent: bool = False
    ) -> str:
        """Create, replace or append to a text file, making folders as needed. A file keeps its encoding."""
        if path.endswith(("/", os.sep)):
            raise PackhostError(f"{path} names a folder. Add the file's name, or use mkdir.")
        with _suggesting_encoding(), history.change("append" if append else "write", permanent=permanent) as change:
            change.take_turn(path)
            real = roots.resolve(path)
            existed = real.exists()
            data = _addition(real, content, encoding) if append and existed else _encoded(real, content, encoding)
            size = len(data) + (real.stat().st_size if append and existed else 0)
            (change.append if append else change.write)(path, data)
        verb = "Created" if not existed else "Appended to" if append else "Replaced"
        return f"{verb} {workspace.show(real)} ({format_size(size)}). {receipt(change)}"

    @server.tool(annotations=ALTERS, meta=same_data_as("read"))
    def edit(
        path: str, edits: Annotated[list[Edit], Field(min_length=1)], dry_run: bool = False, encoding: str | None = None
    ) -> str:
        """Replace exact text in a file. The edits apply in order, all or none. Returns a diff."""
        with _suggesting_encoding(), history.change("edit") as change:
            if dry_run:
                release_lock()
            else:
                change.take_turn(path)
            real = roots.resolve(path, write=dry_run)
            before = read_text(real, encoding)
            after = before.edited(edits)
            if after.data == before.data:
                raise PackhostError("These edits leave the file as it is: new is the same as old.")
            if not dry_run:
                change.write(path, after.data)
        shown = workspace.show(real)
        outcome = f"Dry run: {shown} is unchanged." if dry_run else f"Edited {shown}. {receipt(change)}"
        if shows_credential(roots, real, diff := _bounded_diff(before, after)):
            diff = "[The diff is not shown, as it may hold keys or credentials.]"
        return f"{outcome}\n{diff}"


def _register_tree_tools(server: MCPServer, workspace: Workspace) -> None:
    roots, history = workspace.roots, workspace.history

    def shown(path: str) -> str:
        return workspace.show(roots.locate(path))

    @server.tool(annotations=ADDS)
    def mkdir(path: str) -> str:
        """Make a folder and its parents."""
        with history.change("mkdir") as change:
            if roots.resolve(path).is_dir():
                return f"The folder {shown(path)} exists already."
            change.mkdir(path)
        return f"Made {shown(path)}. {receipt(change)}"

    @server.tool(annotations=ADDS)
    def copy(source: str, destination: str) -> str:
        """Copy a file or folder. Never overwrites."""
        with history.change("copy") as change:
            change.copy(source, destination := destination_of(source, destination))
        return f"Copied {shown(source)} to {shown(destination)}. {receipt(change)}"


def _register_history_tools(server: MCPServer, workspace: Workspace) -> None:
    @server.tool(annotations=ALTERS)
    def undo(id: NonEmpty[str] | None = None) -> str:
        """Undo a change, or restore (get back) a deleted file, by id or your last. Never overwrites a later change."""
        return workspace.history.undo(id)

    @server.tool(annotations=READS)
    def history() -> str:
        """List recent changes to files, with the ids that undo takes."""
        lines = [
            f"{record.id} {datetime.fromtimestamp(record.time):%Y-%m-%d %H:%M} {record.action} "
            f"{workspace.show(record.path)[-300:]}{' (yours)' * record.by_caller}{' (undone)' * record.undone}"
            for record in workspace.history.recent(CHANGES_SHOWN)
        ]
        return "\n".join(lines) or "No changes yet."


@contextmanager
def _suggesting_encoding() -> Iterator[None]:
    try:
        yield
    except EncodingInDoubt as doubt:
        raise PackhostError(f"{doubt} If you know the encoding, repeat the call with it as encoding.") from None


def _opening(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read(SAMPLE_BYTES)


def _encoded(path: Path, content: str, stated: str | None) -> bytes:
    encoding = detect_encoding(_opening(path) if path.exists() and not stated else b"", stated)
    return encoding.bom + encoding.encode(content.removeprefix("\ufeff") if encoding.bom else content)


def _addition(path: Path, content: str, stated: str | None) -> bytes:
    # Nothing after its first line can change how ASCII is added to a file, so a log of any size takes that at once.
    opening = _opening(path)
    is_told = content.isascii() and not stated and b"\n" in opening
    text = decode(opening, name=path) if is_told else read_text(path, stated)
    bom = b"" if path.stat().st_size else text.encoding.bom
    return bom + text.encoding.encode(match_line_ends(content, text.line_end or ""))


def _bounded_diff(before: Text, after: Text) -> str:
    lines, is_cut = take_lines(unified_diff(before.flat_pieces(), after.flat_pieces()), reply_size(MAX_REPLY))
    return "\n".join([*lines, "[The rest of the diff is left out.]"] if is_cut else lines)
