"""The tools that find files by name and by content."""

import os
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field, NonNegativeInt

from packhost import PackhostError, page_size
from packhost.files import caseless, open_file, real_path, with_separator
from packhost.hints import READS, same_data_as
from packhost_filesystem import ripgrep
from packhost_filesystem.closed import MAX_COUNTED, ClosedFilter, shows_credential
from packhost_filesystem.deadline import Gathered
from packhost_filesystem.duplicates import describe_duplicates
from packhost_filesystem.globs import compile_glob, with_slashes
from packhost_filesystem.grep import Grep, GrepLine
from packhost_filesystem.scope import Scope
from packhost_filesystem.workspace import Workspace, page

MAX_PATHS = 200_000
MAX_LINES = 3000
IGNORED_HINT = "What .gitignore excludes is searched only with ignored=true."


def register(server: MCPServer, workspace: Workspace) -> None:
    @server.tool(annotations=READS)
    def find(
        pattern: str = "*",
        path: str | None = None,
        exclude: list[str] | None = None,
        ignored: bool = False,
        duplicates: bool = False,
        offset: NonNegativeInt = 0,
    ) -> str:
        """Find files by name or extension, with a glob: *.py at any depth, src/**/*.{js,ts}, or folders: test*/.

        ignored includes what .gitignore lists. duplicates shows identical files.
        """
        pattern = with_slashes(pattern or "*")
        if duplicates and pattern.endswith("/"):
            raise PackhostError("Only files are compared. To look in a folder, give it as path.")
        names, suffix = (_folder_names, "/") if pattern.endswith("/") else (ripgrep.file_names, "")

        def search(within: Workspace, place: Path) -> Gathered[str]:
            folder = within.folder(str(place))
            matches, prefix = _glob_in(folder, pattern.removesuffix("/")), with_separator(folder)
            arguments = ["--files", "--null", *ripgrep.selection(folder, exclude or (), ignored)]
            found = ripgrep.run(within, arguments, folder, lambda output: filter(matches, names(output)), MAX_PATHS)
            return Gathered([prefix + name.replace("/", os.sep) for name in sorted(found.items)], found.stopped)

        found, left_out = Scope.of(workspace, path).search(workspace, search)
        if duplicates:
            return describe_duplicates(workspace, found.items, offset) + found.note + left_out
        show, closed = workspace.roots.formatter(), ClosedFilter(workspace.roots)
        shown = page(found.items, offset, lambda file: None if closed.hides(file) else show(file) + suffix)
        hints = {IGNORED_HINT: not ignored, "To find folders, end the pattern with /.": not suffix}
        return (shown or _describe_nothing(found.stopped, hints)) + closed.note + found.note + left_out

    @server.tool(annotations=READS, meta=same_data_as("read"))
    def grep(
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        literal: bool = False,
        ignore_case: bool = False,
        context: Annotated[int, Field(ge=0, le=20)] = 0,
        ignored: bool = False,
        encoding: str | None = None,
        offset: NonNegativeInt = 0,
    ) -> str:
        """Search all the project's code, text files, PDFs and Office documents to find where a string or regular expression is used. glob and ignored work as in find."""  # noqa: E501
        query = Grep(pattern, literal, ignore_case, context, encoding, min(page_size(MAX_LINES), MAX_PATHS))

        closed = ClosedFilter(workspace.roots)

        def search(within: Workspace, place: Path) -> Gathered[GrepLine]:
            folder, target = _target(place)
            matches, prefix = _glob_in(folder, glob or "*"), with_separator(folder)
            selection = [*ripgrep.narrowing(glob or "*"), *ripgrep.selection(folder, (), ignored), "--", target]

            def wanted(name: str) -> bool:
                return matches(name) and not within.roots.is_closed(prefix + name)

            found, files = query.search(within, folder, selection, wanted, is_file=place != folder)
            if place == folder:
                _count_closed(files, prefix, matches, closed)
            return found

        found, left_out = Scope.of(workspace, path).search(workspace, search)
        show = workspace.roots.formatter()
        shown = _without_credentials(found.items, closed)
        lines = [f"{show(file)}{mark}{place or number}{mark}{text}" for file, number, mark, text, place in shown]
        hints = {
            IGNORED_HINT: not ignored,
            "A match cannot span lines.": "\n" in pattern or r"\n" in pattern,
        }
        notes = closed.note + found.note + query.notes(found.items, show) + left_out
        return (page(lines, offset) or _describe_nothing(found.stopped, hints)) + notes


def _without_credentials(lines: list[GrepLine], closed: ClosedFilter) -> list[GrepLine]:
    """Leave out the matches in each large file where they show a credential."""
    kept = []
    for path, group in groupby(lines, lambda line: line.path):
        own = list(group)
        if shows_credential(closed.roots, path, "\n".join(line.text for line in own)):
            closed.is_partial = True
        else:
            kept += own
    return kept


def _count_closed(files: list[str] | None, prefix: str, matches: Callable[[str], bool], closed: ClosedFilter) -> None:
    """Count the closed files that a grep covers. To count only those that match would tell what they hold."""
    names = list(islice(filter(matches, files or ()), MAX_COUNTED))
    closed.is_partial |= files is None or len(names) >= MAX_COUNTED
    for name in () if closed.is_partial else names:
        closed.hides(prefix + name, whole=True)


def _glob_in(folder: Path, pattern: str) -> Callable[[str], bool]:
    """Compile a glob for the files under a folder. It may start with that folder's path, in any spelling of it."""
    start = f"{folder.as_posix().rstrip('/')}/"
    *above, rest = with_slashes(pattern).split("/", start.count("/"))
    typed = "/".join([*above, ""])
    return compile_glob(f"./{rest}" if caseless(typed) == caseless(start) and real_path(typed) == folder else pattern)


def _describe_nothing(stopped: str | None, hints: dict[str, bool]) -> str:
    verdict = "Nothing has matched so far." if stopped else "Nothing matches."
    return " ".join([verdict, *(hint for hint, applies in hints.items() if applies)])


def _target(real: Path) -> tuple[Path, str]:
    """Return the folder to run ripgrep in, and the relative path to search."""
    if real.is_dir():
        return real, "./"
    open_file(real).close()  # For its refusals.
    return real.parent, f"./{real.name}"


def _folder_names(output: IO[bytes]) -> Iterator[str]:
    seen = {""}
    for name in ripgrep.file_names(output):
        while (name := name.rpartition("/")[0]) not in seen:
            seen.add(name)
            yield name
