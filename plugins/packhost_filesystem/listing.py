"""The tools that describe folders and files."""

import os
import stat
from pathlib import Path
from typing import Literal

from mcp.server.mcpserver import MCPServer
from pydantic import NonNegativeInt, PositiveInt

from packhost import PackhostError
from packhost.files import local_time, missing, with_separator
from packhost.hints import READS
from packhost_filesystem.closed import ClosedFilter
from packhost_filesystem.deadline import gather
from packhost_filesystem.globs import compile_glob, with_slashes
from packhost_filesystem.walking import FolderItem, walk
from packhost_filesystem.workspace import Workspace, format_size, page

MAX_ENTRIES = 100_000


def register(server: MCPServer, workspace: Workspace) -> None:
    @server.tool(name="list", annotations=READS)
    def list_(
        path: str = ".",
        depth: PositiveInt = 1,
        exclude: list[str] | None = None,
        sort: Literal["name", "size", "newest"] = "name",
        offset: NonNegativeInt = 0,
    ) -> str:
        """List the files in a directory or folder, with sizes. sort=newest adds dates. A depth over 1 gives a tree."""
        folder = workspace.folder(path)
        listing = list_folder(workspace, folder, depth, exclude, sort, offset)
        # Not every client shows the instructions, which name the roots too.
        others = ", ".join(str(root) for root in workspace.roots.folders if root != folder) if path == "." else ""
        return f"{listing}\n[Other roots: {others}]" if others else listing

    @server.tool(annotations=READS)
    def info(path: str) -> str:
        """Show how big a file or folder is: its size, type, dates and permissions."""
        real = workspace.roots.resolve(path)
        if not real.exists():
            raise missing(real)
        status = real.stat()
        times = {"modified": status.st_mtime, "accessed": status.st_atime}
        times["created"] = getattr(status, "st_birthtime", status.st_ctime if os.name == "nt" else 0)
        facts = {
            "path": real,
            "type": "folder" if real.is_dir() else "file" if real.is_file() else "pipe, socket or device",
            "size": f"{status.st_size} bytes" if real.is_file() else None,
            **{name: local_time(time).isoformat(timespec="seconds") for name, time in times.items() if time},
            "mode": f"{stat.filemode(status.st_mode)} ({stat.S_IMODE(status.st_mode):04o})",
            "writable": _describe_writable(workspace, path),
        }
        return "\n".join(f"{name}: {value}" for name, value in facts.items() if value)


def list_folder(
    workspace: Workspace,
    folder: Path,
    depth: int = 1,
    exclude: list[str] | None = None,
    sort: str = "name",
    offset: int = 0,
) -> str:
    globs = [compile_glob(with_slashes(pattern).removesuffix("/")) for pattern in exclude or ()]
    source = walk(workspace.roots, folder, depth, lambda name: any(matches(name) for matches in globs))
    found = gather(source, workspace.search_seconds, MAX_ENTRIES)
    items = {entry.name: entry for entry in found.items}.values()
    entries = sorted((entry for entry in items if not entry.closed), key=lambda entry: entry.name.split("/"))
    if sort == "size":
        entries.sort(key=lambda entry: -entry.size if entry.is_file else 1)
    elif sort == "newest":
        entries.sort(key=lambda entry: -entry.modified)
    prefix = with_separator(folder)
    describe = _describe_with_date if sort == "newest" else _describe_entry
    closed = ClosedFilter(workspace.roots, count=len(items) - len(entries))
    shown = page(
        entries,
        offset,
        lambda entry: None if closed.hides(prefix + entry.name.replace("/", os.sep)) else describe(entry),
    )
    return (shown or "Nothing to list.") + closed.note + found.note


def _describe_with_date(entry: FolderItem) -> str:
    return f"{local_time(entry.modified):%Y-%m-%d %H:%M} {_describe_entry(entry)}"


def _describe_entry(entry: FolderItem) -> str:
    if stat.S_ISDIR(entry.mode):
        return f"{entry.name}/{' (cannot be read)' * entry.unreadable}"
    if entry.unreadable:
        return f"{entry.name} (cannot be read)"
    detail = format_size(entry.size) if entry.is_file else "symlink" if stat.S_ISLNK(entry.mode) else "special"
    return f"{entry.name} ({detail})"


def _describe_writable(workspace: Workspace, path: str) -> str:
    try:
        real = workspace.roots.resolve(path, write=True, ask=False)
    except PackhostError as refusal:
        return f"no. {refusal}"
    if not os.access(real, os.W_OK):
        return "no"
    return "once the user approves, as it runs by itself" if workspace.roots.is_auto_run(real) else "yes"
