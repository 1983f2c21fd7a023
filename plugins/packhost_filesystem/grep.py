"""Searches one folder or file by content, in its documents and in whatever encodings its files are."""

import base64
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from packhost.files import composed, spellings, with_separator
from packhost_filesystem import recoding, ripgrep
from packhost_filesystem.deadline import Gathered, gather
from packhost_filesystem.documents import is_document
from packhost_filesystem.documents.phrases import across_lines
from packhost_filesystem.recoding import Recoded
from packhost_filesystem.survey import Survey
from packhost_filesystem.workspace import Workspace

MAX_LINE_SHOWN = 300
MAX_RECORD_BYTES = 16 << 20
MAX_COMMAND_LENGTH = 24_000
"""Windows allows 32,767 characters."""

_UNREAD = re.compile("[\0\ufffd]|\x1b[$(]")
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\[\^|\\[wWSDpPxuU]")
# An escape, a class or a group's name, which must stay as they are; or else one character that is not ASCII.
_REGEX_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|\(\?P?<\w+>|([^\0-\x7f])", re.DOTALL)


class GrepLine(NamedTuple):
    path: str
    number: int
    mark: str
    """The separator, as in grep: `:` for a match and `-` for context."""
    text: str
    place: str = ""
    """In a document, the page, slide or row, which is shown in place of the number."""


@dataclass(frozen=True, slots=True)
class Grep:
    """One call's search. Paths in its results are absolute."""

    pattern: str
    literal: bool
    ignore_case: bool
    context: int
    encoding: str | None
    most: int
    remarks: list[Recoded] = field(default_factory=list)
    """The files met so far that could not be searched, or only in a guessed encoding."""

    def search(
        self,
        workspace: Workspace,
        folder: Path,
        selection: list[str],
        wanted: Callable[[str], bool],
        *,
        is_file: bool,
    ) -> tuple[Gathered[GrepLine], list[str] | None]:
        """Search the files that `selection` picks and `wanted` accepts. Also return all of the former, if known."""
        deadline = time.monotonic() + workspace.search_seconds

        def remaining() -> Workspace:
            # Some time is always left to show what has been found.
            least = min(workspace.search_seconds, 1)
            return replace(workspace, search_seconds=max(round(deadline - time.monotonic(), 1), least))

        decoding = ripgrep.decoding(self.encoding)
        survey = Survey.of(
            workspace,
            folder,
            [*decoding, *selection],
            self._query(),
            wanted,
            most=self.most,
            check_encodings=self._depends_on_encoding(),
        )
        unusual, matching = set(survey.unusual), set(survey.matching) - survey.unusual
        if is_file:  # Ripgrep does not give up on a file that is named, and the caller may mean a binary one.
            matching = {name for name in survey.matching if not is_document(name)}
            named = filter(wanted, survey.files or ())
            unusual.update(name for name in named if recoding.opens_with_nul(folder / name))
        found = self._lines_of(remaining(), folder, matching, [*self._query(), *decoding])
        lines, stopped = found.items, survey.stopped or found.stopped
        unusual.update(line.path for line in lines if _UNREAD.search(line.text))
        if unusual:
            again, files = self._search_copies(remaining, folder, unusual)
            copied = {file.name for file in files if file.copy}
            lines = [line for line in lines if line.path not in copied] + again.items
            stopped = stopped or again.stopped
            searched_as_is = matching - copied
            remarked = (file for file in files if (file.gap or file.remark) and file.name not in searched_as_is)
            self.remarks.extend(replace(file, name=str(folder / file.name)) for file in remarked)
        prefix = with_separator(folder)
        lines = [line._replace(path=prefix + line.path.replace("/", os.sep)) for line in sorted(lines)]
        return Gathered(lines, stopped), survey.files

    def notes(self, lines: list[GrepLine], show: Callable[[str], str]) -> str:
        """Return notes on the files where a match may have been missed, or may be shown wrongly."""
        matched = {line.path for line in lines}
        remarks = list(dict.fromkeys(self.remarks))
        # A project's images would otherwise be named in every reply.
        skipped = [file for file in remarks if file.gap or not file.copy]
        skipped = [file for file in skipped if file.remark != recoding.BINARY or not lines]
        guessed = [file for file in remarks if file.copy and file.remark]
        guessed = [file for file in guessed if file.name in matched or not self.pattern.isascii()]
        notes = {
            "\n[Not searched in full: {}.]": sorted(skipped, key=lambda file: file.remark == recoding.BINARY),
            "\n[The encoding is a guess in: {}. If it is wrong, give the right encoding.]": guessed,
        }
        return "".join(
            note.format(recoding.describe([replace(file, name=show(file.name)) for file in files]))
            for note, files in notes.items()
            if files
        )

    def _search_copies(
        self, remaining: Callable[[], Workspace], folder: Path, names: set[str]
    ) -> tuple[Gathered[GrepLine], list[Recoded]]:
        """Search UTF-8 copies of these files. Return the lines, and what became of each file."""
        # A copy that is late goes on being written for a moment, which Windows would not let be removed.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            slowest_last = sorted(names, key=lambda name: (is_document(name), name))
            recoded = recoding.recode(folder, slowest_last, Path(scratch), self.encoding)
            files = gather(recoded, remaining().search_seconds, len(names))
            copies = {file.copy: file for file in files.items if file.copy}
            wrapped = {copy for copy, file in copies.items() if file.is_wrapped}
            found = self._lines_of(remaining(), Path(scratch), copies.keys() - wrapped, self._query())
            phrases = self._lines_of(remaining(), Path(scratch), wrapped, self._query(is_wrapped=True))
        lines = [
            line._replace(path=copies[line.path].name, place=copies[line.path].place_of(line.number))
            for line in [*found.items, *phrases.items]
        ]
        late = files.stopped
        if late and any(map(is_document, names)):
            late += ", short of some documents (the same call gets further each time)"
        return Gathered(lines, late or found.stopped or phrases.stopped), files.items

    def _query(self, *, is_wrapped: bool = False) -> list[str]:
        """Return ripgrep's options for the pattern. In wrapped text, a phrase may run over the end of a line."""
        options = {
            "--fixed-strings": self.literal and not is_wrapped,
            "--ignore-case": self.ignore_case,
            "--multiline": is_wrapped,
        }
        patterns = [
            f"--regexp={across_lines(pattern, literal=self.literal) if is_wrapped else pattern}"
            for pattern in self._patterns()
        ]
        return ["--crlf", "--engine=auto", *patterns, *(option for option, is_set in options.items() if is_set)]

    def _lines_of(
        self, workspace: Workspace, folder: Path, names: Iterable[str], query: list[str]
    ) -> Gathered[GrepLine]:
        """Return the matching lines of these files, with their context."""
        # Ripgrep holds back a file's matches until it has them all, and a huge log can have millions.
        options = ["--json", "--line-buffered", "--text", f"--context={self.context}", f"--max-count={self.most + 1}"]
        deadline = time.monotonic() + workspace.search_seconds
        lines: list[GrepLine] = []
        for batch in _batches(f"./{name}" for name in sorted(names)):
            found = ripgrep.run(workspace, [*options, *query, "--", *batch], folder, _lines, self.most)
            lines += found.items
            if len(lines) > self.most:
                return Gathered(lines[: self.most], f"after {self.most:,} results")
            if found.stopped or time.monotonic() > deadline:
                return Gathered(lines, found.stopped or f"at the deadline of {workspace.search_seconds:g} s")
        return Gathered(lines, None)

    def _patterns(self) -> list[str]:
        """Return patterns that between them match both composed and decomposed text."""
        if self.literal:
            return spellings(self.pattern)

        def either(part: re.Match[str]) -> str:
            return f"(?:{'|'.join(forms)})" if part[1] and len(forms := spellings(part[1])) > 1 else part[0]

        return [_REGEX_PART.sub(either, composed(self.pattern))]

    def _depends_on_encoding(self) -> bool:
        """Whether the pattern can match a character that is not ASCII. Any other finds the same in legacy bytes."""
        return not self.pattern.isascii() or (not self.literal and bool(_ANY_CHARACTER.search(self.pattern)))


def _batches(arguments: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for argument in arguments:
        if batch and size + len(argument) > MAX_COMMAND_LENGTH:
            yield batch
            batch, size = [], 0
        batch.append(argument)
        size += len(argument) + 3
    if batch:
        yield batch


def _lines(output: IO[bytes]) -> Iterator[GrepLine]:
    name = None
    while record := output.readline(MAX_RECORD_BYTES):
        if not record.endswith(b"\n"):
            while (record := output.readline(MAX_RECORD_BYTES)) and not record.endswith(b"\n"):
                pass
            if name:
                yield GrepLine(name, 0, ":", "[a line too long to show]")
            continue
        event = json.loads(record)
        kind, data = event["type"], event["data"]
        if kind == "begin":
            # Ripgrep ignores --path-separator under --json.
            name = os.fsdecode(_bytes(data["path"])).replace(os.sep, "/").removeprefix("./")
        elif name and kind in ("match", "context"):
            yield from _lines_in(name, data, ":" if kind == "match" else "-")


def _lines_in(name: str, data: dict[str, Any], mark: str) -> Iterator[GrepLine]:
    """Yield the lines of one record, which holds several if a match runs over the end of one."""
    at = data["submatches"][0]["start"] if data["submatches"] else 0
    for number, line in enumerate(_bytes(data["lines"]).removesuffix(b"\n").split(b"\n"), data["line_number"]):
        yield GrepLine(name, number, mark, _around(line.rstrip(b"\r"), at))
        at = 0


def _around(line: bytes, offset: int) -> str:
    text = line.decode(errors="replace")
    if len(text) <= MAX_LINE_SHOWN:
        return text
    at = len(line[:offset].decode(errors="replace"))
    start = max(0, at - MAX_LINE_SHOWN // 3)
    return f"{'…' * (start > 0)}{text[start : start + MAX_LINE_SHOWN]}{'…' * (start + MAX_LINE_SHOWN < len(text))}"


def _bytes(value: dict[str, str]) -> bytes:
    return value["text"].encode() if "text" in value else base64.b64decode(value["bytes"])
