"""Rewrites links for a move, so that each means the file that it meant before, in the style that it had."""

import json
import re
from functools import partial
from itertools import chain, takewhile
from posixpath import basename, dirname
from urllib.parse import quote

from packhost import PackhostError
from packhost_notes.graph import Mention
from packhost_notes.names import id_of, is_base, is_canvas, is_note, key
from packhost_notes.resolver import Resolver, beside, is_relative
from packhost_notes.syntax import bases
from packhost_notes.syntax.markdown import NoteLink, parse

SETTINGS = [f".obsidian/{name}.json" for name in ("app", "bookmarks", "daily-notes", "templates", "zk-prefixer")]
"""Obsidian's settings that name a folder, a template or a bookmarked file."""

_UNSAFE_IN_URL = re.compile(r"""[\s%#?&:<>()\\|"'`$]""")
_JSON_STRING = r'(?P<name>[{,]\s*"(?P<kind>%s)"\s*:\s*)(?P<value>"(?:[^"\\]++|\\.)*+")'
_CARD = re.compile(_JSON_STRING % "file|text|background")
_SETTING = re.compile(_JSON_STRING % "folder|template|path|attachmentFolderPath|newFileFolderPath")


class Move:
    """The move of one file, or of a folder and all that it holds."""

    def __init__(self, resolver: Resolver, old: str, new: str) -> None:
        self._old, self._new = old, new
        self.is_folder = resolver.exactly(old) != old
        candidates = chain.from_iterable(resolver.by_name.values()) if self.is_folder else [old]
        self.files = {path for path in candidates if self.moved(path) != path}
        self._before, self._after = resolver, resolver.changed(self.files, map(self.moved, self.files))
        stale = id_of(old) if basename(old) == basename(new) else basename(id_of(old))
        self._stale_name = re.compile(rf"(?<!\w){re.escape(stale)}(?!\w)", re.IGNORECASE)
        self.doubtful: set[str] = set()
        """The files that `relink` left with the old name in a query, where it may or may not mean what is moved."""

    def moved(self, path: str) -> str:
        return self._new + path[len(self._old) :] if f"{path}/".startswith(f"{self._old}/") else path

    def relink(self, source: str, text: str) -> str:
        """Return the text of the note, base, canvas or settings now at `source`, updated for the move."""
        if is_note(source):
            return self._relink_markdown(source, text)
        if is_base(source):
            return bases.rewrite(text, partial(self._follow, source))
        return (_CARD if is_canvas(source) else _SETTING).sub(partial(self._relink_json, source), text)

    def _relink_markdown(self, source: str, text: str) -> str:
        note = parse(text)
        for language, start, end in reversed(note.queries):
            if language == "base":
                text = text[:start] + bases.rewrite(text[start:end], partial(self._follow, source)) + text[end:]
            elif self._stale_name.search(text, start, end):
                self.doubtful.add(source)
        note = parse(text) if note.queries else note
        targets = [self.retarget(link, source) for link in note.links]
        if targets == [link.target for link in note.links]:
            return text
        pieces, position = [], 0
        for link, target in zip(note.links, targets, strict=True):
            if target != link.target:
                pieces += [text[position : link.start], _write(target, link, text)]
                position = link.end
        relinked = "".join([*pieces, text[position:]])
        check = parse(relinked)
        if [link.target for link in check.links] != targets or bool(check.front.problem) > bool(note.front.problem):
            raise PackhostError(
                f'The links in "{id_of(source)}" could not be made to follow, so nothing was moved. '
                'Choose an id without # | [ ] ` $ or ".'
            )
        return relinked

    def _relink_json(self, source: str, member: re.Match[str]) -> str:
        """Update a string in JSON, which is a whole path or the Markdown of a canvas's card."""
        try:
            old = json.loads(member["value"]).encode().decode()  # A lone surrogate is no text to parse.
        except ValueError:
            return member[0]
        if member["kind"] == "text":
            new = self._relink_markdown(source, old)
        else:
            names_a_folder = "folder" in member["kind"].lower()
            new = old if names_a_folder and not self.is_folder else self._follow_path(old, member["kind"] == "template")
        return member[0] if new == old else member["name"] + json.dumps(new, ensure_ascii=False)

    def _follow(self, source: str, reference: bases.Reference) -> str:
        """Return what a string in a base has to become."""
        kind, text = reference
        if kind == "link":
            return self.retarget(Mention(source, 0, text, is_wikilink=True), source)
        if kind == "path":
            return self._follow_path(text)
        if kind == "name" and not self.is_folder and self._before.ending_in(text) == [self._old]:
            return basename(self._new if is_note(text) else id_of(self._new))
        if self._stale_name.search(text):
            self.doubtful.add(source)
        return text

    def _follow_path(self, text: str, may_be_id: bool = False) -> str:
        """Return a whole path as it is after the move, whatever its case and the slashes around it."""
        parts, depth = text.lstrip("/").split("/"), self._old.count("/") + 1
        start = key("/".join(parts[:depth]))
        if start == key(self._old) and (self.is_folder or self._before.exactly(text) == self._old):
            return "/" * text.startswith("/") + "/".join([self._new, *parts[depth:]])
        return id_of(self._new) if may_be_id and self._before.exactly(text) == self._old else text

    def retarget(self, link: NoteLink | Mention, source: str) -> str:
        meant = self._before.resolve(link.target, source, link.is_wikilink)
        home = self.moved(source)
        changes_folder = dirname(home) != dirname(source)
        nearby = beside(source, link.target)
        keeps_its_way = self.is_folder and self.moved(nearby) == beside(home, link.target)
        if meant is None:
            # It may lead to a folder, out of the vault, or to a file that is yet to come.
            if is_relative(link.target) and not keeps_its_way and (changes_folder or self.is_folder):
                return _relative(self.moved(nearby), home, dotted=True)
            from_top = "/" in link.target and (link.is_wikilink or not dirname(source))
            return self.moved(link.target) if self.is_folder and from_top else link.target

        def works(target: str) -> bool:
            return self._after.resolve(target, home, link.is_wikilink) == self.moved(meant)

        # Obsidian might find it anyway, but a link that starts at its own folder must go on working elsewhere too.
        from_folder = is_relative(link.target) or (not link.is_wikilink and self._before.exactly(nearby) == meant)
        is_displaced = from_folder and not keeps_its_way and (changes_folder or meant in self.files)
        if not link.target or (works(link.target) and not is_displaced):
            return link.target

        path = self.moved(meant)
        spelt = path if is_note(link.target) else id_of(path)
        if from_folder:
            spelt = _relative(spelt, home, dotted=link.is_wikilink or link.target.startswith("./"))
        elif link.target.startswith("/"):
            spelt = f"/{spelt}"
        elif "/" not in link.target and self._after.ending_in(basename(spelt)) == [path]:
            spelt = basename(spelt)
        return spelt if works(spelt) else f"/{path}"


def _relative(path: str, source: str, *, dotted: bool) -> str:
    parts, folders = path.split("/"), source.split("/")[:-1]
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(parts[:-1], folders, strict=False))))
    relative = "/".join([".."] * (len(folders) - shared) + parts[shared:])
    return f"./{relative}" if dotted and not is_relative(relative) else relative


def _write(target: str, link: NoteLink, text: str) -> str:
    if link.is_wikilink:
        return target.replace("'", "''") if link.in_single_quotes else target
    written = _UNSAFE_IN_URL.sub(lambda match: quote(match[0]), target)
    return written.replace("%20", " ") if text[link.start - 1] == "<" else written
