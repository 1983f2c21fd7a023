"""The tools that read files of every kind."""

import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, BinaryIO

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, ContentBlock, TextContent
from pydantic import Field, PositiveInt

from packhost import PackhostError, current_caller, page_size
from packhost.files import open_file
from packhost.hints import READS, NonEmpty, same_data_as
from packhost.paging import plural, size_of
from packhost_filesystem.archives import Member, find_member, in_memory, is_archive, open_archive
from packhost_filesystem.closed import ClosedFilter, check_excerpt
from packhost_filesystem.documents import Format, format_of, parsing
from packhost_filesystem.documents.reading import Reply, read_pdf, read_slides, word_text
from packhost_filesystem.excerpts import Span, read_lines
from packhost_filesystem.media import media_type, read_media
from packhost_filesystem.workspace import MAX_REPLY, Workspace, format_size

MAX_FILES = 50


@dataclass(frozen=True, slots=True)
class Request:
    """Which part of a file to read, and how."""

    room: int
    span: Span = Span()  # noqa: RUF009 (it is frozen)
    encoding: str | None = None
    sheet: str | None = None
    cells: str | None = None
    alone: bool = True
    """Whether the file has the reply to itself, which may then hold images or audio."""


def register(server: MCPServer, workspace: Workspace) -> None:
    @server.tool(annotations=READS)
    def read(
        path: str,
        head: PositiveInt | None = None,
        tail: PositiveInt | None = None,
        start: PositiveInt = 1,
        end: PositiveInt | None = None,
        column: PositiveInt = 1,
        encoding: str | None = None,
        sheet: NonEmpty[str] | None = None,
        cells: NonEmpty[str] | None = None,
        member: NonEmpty[str] | None = None,
    ) -> CallToolResult:
        """Open a file and read it: source code, text, an image, audio, a PDF, Word, Excel (cells: B2:D9), PowerPoint, or a zip or tar and its member. head, tail, start and end count lines, pages or rows."""  # noqa: E501
        if (head and end) or (tail and (head or end or start > 1 or column > 1)):
            raise PackhostError("Give tail alone, or start with either head or end.")
        if end and end < start:
            raise PackhostError(f"end ({end}) is before start ({start}).")
        span = Span(start, start + head - 1 if head else end, tail, column)
        request = Request(page_size(MAX_REPLY), span, encoding, sheet, cells)
        return CallToolResult(content=_read(workspace, path, request, member))

    @server.tool(annotations=READS, meta=same_data_as("read"))
    def read_many(paths: Annotated[list[str], Field(min_length=1, max_length=MAX_FILES)]) -> CallToolResult:
        """Read several text files or documents at once."""
        sections, room, failures = [], page_size(MAX_REPLY), 0
        for index, path in enumerate(paths):
            try:
                blocks = _read(workspace, path, Request(max(100, room // (len(paths) - index)), alone=False))
                body = "\n".join(block.text for block in blocks if isinstance(block, TextContent))
            except (PackhostError, OSError) as error:
                body, failures = f"[Failed: {error}]"[:500], failures + 1
            sections.append(TextContent(text=f"==> {path[:200]} <==\n{body}"))
            room -= size_of(sections[-1].text)
        return CallToolResult(content=[*sections], is_error=failures == len(paths))


def _read(workspace: Workspace, path: str, request: Request, member: str | None = None) -> list[ContentBlock]:
    real = workspace.roots.resolve(path)
    with open_file(real) as file:
        if not member:
            blocks = _read_file(workspace, file, request)
            check_excerpt(workspace.roots, real, "\n".join(b.text for b in blocks if isinstance(b, TextContent)))
            return blocks
        with open_archive(file) as members:
            data = (found := find_member(members, member)).read()
    if workspace.roots.is_closed(name := f"{real}/{found.name}", data):
        raise PackhostError(f"{member} is closed, as it may hold keys or credentials.")
    return _read_file(workspace, in_memory(name, data), request)


def _read_file(workspace: Workspace, file: BinaryIO, request: Request) -> list[ContentBlock]:
    format = None if request.encoding else format_of(file)
    if (request.sheet or request.cells) and format is not Format.EXCEL:
        raise PackhostError(f"{file.name} is not an Excel workbook, so leave out sheet and cells.")
    if format:
        with parsing(file, format):
            text, images, notes = _read_document(workspace, file, format, request)
    elif is_archive(file.name) and not request.encoding:
        with open_archive(file) as members:
            text, images, notes = _list_archive(workspace, file.name, members, request)
    elif not request.encoding and (kind := media_type(Path(file.name), file)):
        if not request.alone:
            raise PackhostError(f"{file.name} is {kind}. Use read for it.")
        return [read_media(file, kind)]
    else:
        text, images, notes = _read_text(file, request)
    return [*(TextContent(text=part) for part in (text, *(f"[{note}]" for note in notes)) if part), *images]


def _read_document(workspace: Workspace, file: BinaryIO, format: Format, request: Request) -> Reply:
    match format:
        case Format.PDF:
            return read_pdf(file, request.span, request.room, workspace.search_seconds, draw=request.alone)
        case Format.POWERPOINT:
            return read_slides(file, request.span, request.room)
        case Format.WORD:
            return _read_made(file.name, word_text(file), request)
        case Format.EXCEL:
            from packhost_filesystem.documents.sheets import read_sheets

            text, notes = read_sheets(file, request.sheet, request.cells, request.span, request.room)
            return text, [], notes


def _list_archive(workspace: Workspace, name: str, members: list[Member], request: Request) -> Reply:
    closed = ClosedFilter(workspace.roots)
    shown = [member for member in members if not closed.hides(f"{name}/{member.name}")]
    text, _, notes = _read_made(name, "".join(f"{_describe(member)}\n" for member in shown), request)
    total = f"{plural(len(shown), 'member')}, {format_size(sum(member.size for member in shown))} unpacked."
    return text + closed.note.lstrip(), [], [*notes, f"{total} Read one with member, or use extract."]


def _describe(member: Member) -> str:
    if stat.S_ISDIR(member.mode):
        return f"{member.name}/"
    return f"{member.name} ({format_size(member.size) if stat.S_ISREG(member.mode) else 'link or device'})"


def _read_made(name: str, text: str, request: Request) -> Reply:
    """Read by lines a text that was made from a file."""
    return _read_text(in_memory(name, text.encode(errors="replace")), replace(request, encoding="utf-8"))


def _read_text(file: BinaryIO, request: Request) -> Reply:
    bare = request.alone and not current_caller().bounded
    text, notes = read_lines(file, request.span, request.encoding, request.room, bare=bare)
    return text, [], notes
