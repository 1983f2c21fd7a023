"""The tool that unpacks an archive. Each file is an ordinary write, so the guard and undo apply as to any other."""

import os
import stat
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from mcp.server.mcpserver import MCPServer

from packhost import PackhostError
from packhost.files import Change, Roots, composed, open_file, release_lock
from packhost.hints import ADDS, NonEmpty
from packhost.paging import plural
from packhost_filesystem.archives import Member, open_archive, stem
from packhost_filesystem.workspace import Workspace, page, receipt


def register(server: MCPServer, workspace: Workspace) -> None:
    roots = workspace.roots

    @server.tool(annotations=ADDS)
    def extract(path: str, destination: NonEmpty[str] | None = None, members: NonEmpty[list[str]] | None = None) -> str:
        """Unzip a zip or tar archive, by default into a new folder beside it. Never overwrites."""
        real = roots.resolve(path)
        with open_file(real) as file, open_archive(file) as every, workspace.history.change("extract") as change:
            release_lock()
            chosen = _choose(every, members) if members else every
            folder = roots.resolve(destination or _default_folder(real, every), write=True)
            targets = [(member, _target(roots, folder, member)) for member in chosen]
            outcomes = [(member, _unpack(roots, change, member, target)) for member, target in targets]
        files = sum(stat.S_ISREG(member.mode) and not reason for member, reason in outcomes)
        folders = [target if stat.S_ISDIR(member.mode) else target.parent for member, target in targets]
        shown = workspace.show(os.path.commonpath(folders or [folder]))
        outcome = f"Extracted {plural(files, 'file')} into {folder if shown == '.' else shown}."
        left = [f"Left out {member.name}: {reason}" for member, reason in outcomes if reason]
        lines = ["Nothing was extracted." if change.is_empty else f"{outcome} {receipt(change)}", *left]
        return page(lines, rest="They were left out too.")


def _default_folder(archive: Path, members: list[Member]) -> Path:
    """Return a folder with the archive's name, unless all that it holds already lies under that name."""
    name = stem(archive.name) or "archive"
    is_wrapped = all(member.name.partition("/")[0] == name for member in members)
    return archive.parent if is_wrapped else archive.parent / name


def _choose(members: list[Member], names: list[str]) -> list[Member]:
    """Return the members that have these names or lie in these folders."""
    paths = [f"{composed(member.name)}/" for member in members]
    wanted = {f"{composed(name).removeprefix('./').rstrip('/')}/": name for name in names}
    for start, name in wanted.items():
        if not any(path.startswith(start) for path in paths):
            raise PackhostError(f"The archive has no member {name}. Read it for a list.")
    starts = tuple(wanted)
    return [member for member, path in zip(members, paths, strict=True) if path.startswith(starts)]


def _target(roots: Roots, folder: Path, member: Member) -> Path:
    """Return where a member goes, which must be a free place inside the folder."""
    on_windows = PureWindowsPath(member.name)
    is_outside = on_windows.anchor or ".." in on_windows.parts or "\0" in member.name
    target = folder.joinpath(*PurePosixPath(member.name).parts)
    if not is_outside and os.name == "nt" and (":" in member.name or on_windows.is_reserved()):
        raise PackhostError(f"Nothing was extracted: Windows does not allow the name {member.name!r}.")
    if is_outside or not Path(os.path.realpath(roots.locate(target))).is_relative_to(folder):
        raise PackhostError(f"Nothing was extracted: the member {member.name!r} leads outside {folder}.")
    _check_free(target, member)
    return target


def _check_free(target: Path, member: Member) -> None:
    if os.path.lexists(target) and not (stat.S_ISDIR(member.mode) and target.is_dir()):
        raise PackhostError(f"Nothing was extracted: {member.name} would overwrite {target}. Give another destination.")


def _unpack(roots: Roots, change: Change, member: Member, target: Path) -> str | None:
    """Write one member, or return the reason why it is left out."""
    if not (stat.S_ISREG(member.mode) or stat.S_ISDIR(member.mode)):
        return "it is a link or a device."
    release_lock()  # Other changes can go ahead between two members.
    data = member.read() if stat.S_ISREG(member.mode) else None
    if roots.is_closed(target, data):
        return "it may hold keys or credentials."
    if roots.is_protected(target) and not roots.is_auto_run(target):
        return "it is protected, as it could run code."
    if data is None:
        change.mkdir(target)
        return None
    roots.resolve(target)  # From here on, the change notices a file that another program puts there.
    _check_free(target, member)  # An earlier member may have had the same name.
    change.write(target, data, is_copy=True)
    # Some filesystems keep no modes, and some archives hold impossible dates.
    with suppress(OSError, OverflowError, ValueError):
        if member.mode & stat.S_IXUSR:
            target.chmod(target.stat().st_mode | stat.S_IXUSR)
        if member.modified:
            os.utime(target, (member.modified, member.modified))
    return None
