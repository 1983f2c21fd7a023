"""The folders that a pack may touch. Paths are compared in their real form: links resolved, names as on disk."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from packhost.calls import call_in_context
from packhost.errors import PackhostError
from packhost.files.autorun import CONFIG_FOLDERS, is_model_weights
from packhost.files.closed import ClosedFiles
from packhost.files.confirmation import Alteration, confirm, confirm_unknown, content_at
from packhost.files.guard import PROTECTED, Guard, Protector, refuse_protected
from packhost.files.lock import current_lock
from packhost.files.names import fold
from packhost.files.project import current_project, path_formatter
from packhost.files.reads import note_read
from packhost.files.spelling import as_on_disk
from packhost.files.tree_checks import TreeChecks
from packhost.files.trees import check_depth, is_link_at
from packhost.files.windows_names import check_names
from packhost.hooks import Mount
from packhost.realpath import real_path, stored_spelling, without_device_prefix

MAX_PATH_LENGTH = 4096
# The surrogates left out stand for the bytes of a name that is not UTF-8.
_IMPOSSIBLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")

Rewrite = Callable[[bytes], bytes]
"""Makes a file's new bytes from its old ones."""


class Roots:
    """The folders that one pack may touch: those that are configured or, with none, the project.

    With `read_downloads`, what any pack downloads may be read as well. Without `follow_project`, relative paths always
    start at the first root.
    """

    def __init__(
        self,
        mount: Mount,
        configured: Sequence[Path],
        read_only: Sequence[Path] = (),
        open_files: Sequence[str] = (),
        *,
        read_downloads: bool = False,
        follow_project: bool = True,
    ) -> None:
        self._mount, self._read_downloads, self._follow_project = mount, read_downloads, follow_project
        self.session = mount.session
        implied = [] if configured or read_only or not mount.session.project else [mount.session.project]
        self.folders = list(dict.fromkeys(map(real_path, [*configured, *read_only, *implied])))
        """Real paths, the read-only ones included."""
        self.read_only = list(map(real_path, read_only))
        self._known = frozenset(map(str, self.folders))
        self._guard = Guard(mount, self.folders)
        self._closed_files = ClosedFiles(mount, self.folders, open_files)
        self._trees = TreeChecks(self._guard, self._closed_files, self._closed)

    @property
    def project(self) -> Path | None:
        """The real path of the calling client's project, if that lies in the roots."""
        project = current_project(self.session) if self._follow_project else None
        return project if project and self.contains(project) else None

    @property
    def start(self) -> Path:
        """The folder where the calling client's relative paths start: its project, or else the first root."""
        if not self.folders:
            raise PackhostError(self._no_root())
        return self.project or self.folders[0]

    def show(self, real: str | Path) -> str:
        """Return the form of a real path for a reply that says where a file went. Every pack takes it back."""
        if not self.project and current_project(self.session):
            return Path(real).as_posix()  # The user would look for a relative path in their project.
        return self.formatter()(real)

    def formatter(self) -> Callable[[str | Path], str]:
        """Return a function that gives real paths the shortest form that every pack takes back, for one call's use."""
        others = [pack.roots for pack in self._mount.shared_folders().values()]
        return path_formatter(self.folders if self._follow_project else (), current_project(self.session), others)

    def is_shared(self, real: Path) -> bool:
        """Whether another pack takes paths in any part of this folder, or would look for its names in the project."""
        packs, project = self._mount.shared_folders(), current_project(self.session) or real
        roots = (root for name, pack in packs.items() if name != self._mount.namespace for root in pack.roots)
        return any(real.is_relative_to(r) or r.is_relative_to(real) or project.is_relative_to(r) for r in roots)

    def problems(self) -> list[str]:
        """Return the reasons why these roots cannot be used, for `packhost_check`."""
        if not self.folders:
            return [self._no_root()]
        return [
            f"The root {folder} is not a folder. Create it, or correct "
            f"{self._where_to_set('read_only_roots' if folder in self.read_only else 'roots')}."
            for folder in self.folders
            if not folder.is_dir()
        ]

    def resolve(
        self, path: str | Path, *, write: bool = False, follow: bool = True, ask: bool = True, exact: bool = False
    ) -> Path:
        """Check a path and return its real form, which need not exist. A relative path starts at `start`.

        Refuses what is outside or closed and, with `write`, what is read-only or protected. Without `follow`, a path
        that ends in a symlink means the link itself. With `write`, an auto-run file needs the user's approval, which
        is asked for here unless `ask` is off or a change is open, whose steps ask with a diff. Unless `exact` is
        on, a name that does not exist stands for its composed or decomposed spelling if that does. With `exact` and
        without `follow`, the last name also keeps the case that it was given in.
        """
        forms = self._forms(path, write=write, follow=follow, exact=exact)
        real = forms[0]
        if write:
            self._check_guard(forms, path, ask=ask and not current_lock.get())
        elif (call := call_in_context.get(None)) and self._is_download(real):
            call.flow.note_untrusted(f"the download {real.name}")
        note_read(real)
        return real

    def locate(self, path: str | Path) -> Path:
        """Return a caller's path as an absolute one, to print. It is not checked, and links are not followed."""
        return Path(os.path.normpath(self._absolute(path)))

    def check_new_folders(self, folders: Sequence[Path]) -> None:
        """Refuse to make these real paths, each inside the one before. Only the first has to be looked up on disk."""
        self.resolve(folders[0], write=True)
        protector = self._guard.protector(folders[-1])
        for folder in folders[1:]:
            self._check_access([folder], folder, write=True)
            refuse_protected(protector.of(folder), folder)

    def check_transfer(self, source: Path, destination: Path, *, moving: bool) -> None:
        """Refuse, or ask about, moving or copying a tree as all that it holds requires. Both paths are real."""
        self._refuse_roots_under(destination)
        if moving:
            self._refuse_roots_under(source)
        self._confirm(lambda: self._trees.transfer(source, destination, moving=moving))

    def check_removal(self, tree: Path, at: Path, *, undoable: bool) -> None:
        """Refuse, or ask about, deleting `tree` from the real path `at`, or putting it back there."""
        self._refuse_roots_under(at)
        self._confirm(lambda: self._trees.removal(tree, at, undoable=undoable))

    def resolve_rewrite(self, path: str | Path) -> tuple[Path, Callable[[Rewrite], None]]:
        """Resolve a file that is to be written, and return a function that asks the user if it runs by itself."""
        forms = self._forms(path, write=True)
        real, kind = forms[0], self._check_guard(forms, path, ask=False)
        note_read(real)

        def confirm_rewrite(rewrite: Rewrite) -> None:
            if kind:
                confirm(lambda: [Alteration.of_rewrite(real, kind, rewrite)], self.is_closed, must_fit=True)

        return real, confirm_rewrite

    def confirm_writes(self, versions: Iterable[tuple[str | Path, bytes | None]]) -> None:
        """Ask the user once about the auto-run files among these, each with its new bytes or None for a removal."""
        kinds = [(str(path), kind, data) for path, data in versions if (kind := self._kind_of(path))]
        for path, kind, _ in kinds:
            refuse_protected(kind, path)
        self._confirm(lambda: [Alteration(path, kind, content_at(path), data) for path, kind, data in kinds])

    def check_content(self, real: Path, data: bytes) -> None:
        """Refuse to write what would close a file, since no tool could then take that back."""
        if self._closed_files.is_closed(real, data):
            raise PackhostError(
                f"Nothing was written: the text may be a private key or a credential. With it, {self._closed(real)}"
            )

    def contains(self, real: PurePath) -> bool:
        # The first test settles most paths, in a tenth of the time. The second knows that Windows ignores case.
        return any(real.parts[: len(root.parts)] == root.parts or real.is_relative_to(root) for root in self.folders)

    def is_closed(self, path: str | Path, opening: bytes | None = None) -> bool:
        """Whether an absolute path is a key or credential file. It reads the start of the file, and resolves no link.

        `opening`, a file's first `JUDGED_BYTES` or all of it, is judged in place of what is on the disk.
        """
        return self._closed_files.is_closed(path, opening)

    def is_hidden(self, path: str | Path, *, whole: bool = False) -> bool:
        """Whether a listing leaves a path out as closed. Unlike `is_closed`, it fetches no file from a cloud drive.

        It reads only a file's start, so a caller that goes on to show the content must ask for the `whole`.
        """
        return self._closed_files.is_closed(path, fetch=False, whole=whole)

    def has_credential_name(self, path: str | Path) -> bool:
        """Whether an absolute path has a name under which credentials are often kept. It reads nothing."""
        return self._closed_files.has_credential_name(path)

    def is_protected(self, path: str | Path) -> bool:
        """Whether changing what is at an absolute path, or what a link there leads to, could run code."""
        return bool(self._kind_of(path))

    def protected_among(self, paths: Iterable[str]) -> list[str]:
        """Return the paths for which `is_protected` holds. What the files of a folder share is looked up once."""
        real_folder, folder_rules = cache(self._real), cache(self._guard.protector)
        return [path for path in paths if self._kind_with(path, real_folder, folder_rules)]

    def is_auto_run(self, path: str | Path) -> bool:
        """Whether an absolute path is one of those which the user can let a tool change."""
        return self._kind_of(path) not in (None, *PROTECTED)

    def _forms(self, path: str | Path, *, write: bool, follow: bool = True, exact: bool = False) -> list[Path]:
        """Return a path's real form and, if it differs, the one given. Refuses what is outside, closed or read-only."""
        given = self._absolute(path) if exact else as_on_disk(self._absolute(path))
        by_name = not follow and given.name not in ("", "..")
        real = self._real(given.parent) / given.name if by_name else self._real(given)
        if by_name and not exact:
            real = self._respelt(real)
        if not self.contains(real):
            if not self._is_download(real):
                raise self._outside(path)
            if write:
                raise PackhostError(f"{path} is among the downloads, which are read-only. Copy it into a root first.")
        forms = [real] if given is real or given.name == ".." else [real, given]
        self._check_access(forms, path, write=write)
        return forms

    def _check_access(self, forms: list[Path], shown: str | Path, *, write: bool) -> None:
        for form in forms:
            if self._closed_files.is_closed(form):
                raise self._closed(shown)
        if write:
            self._refuse_read_only(forms[0], shown)

    def _check_guard(self, forms: list[Path], shown: str | Path, *, ask: bool) -> str | None:
        """Check the forms of a path that is to be written, and return its kind if it is an auto-run file."""
        protector = self._guard.protector(real := forms[0])
        kinds = [protector.of(form) for form in forms]
        for kind in kinds:
            refuse_protected(kind, shown)
        if kinds[-1] and not kinds[0]:
            self._guard.note_link_target(real, kinds[-1])
        kind = kinds[0] or kinds[-1] or CONFIG_FOLDERS.get(real.name.casefold())
        if ask and kind and not is_model_weights(str(real), content_at(real)):
            confirm_unknown(real, kind)
        return kinds[0] or kinds[-1]

    def _kind_of(self, path: str | Path) -> str | None:
        return self._kind_with(path, self._real, self._guard.protector)

    def _kind_with(
        self, path: str | Path, real_folder: Callable[[Path], Path], folder_rules: Callable[[Path], Protector]
    ) -> str | None:
        given = Path(path)
        folder = real_folder(given.parent)
        own = Path(stored_spelling(str(folder / given.name), {str(folder)}))
        # On Windows, a name that is no link can still stand for another, as one with a dot at its end does.
        real = self._real(given) if os.name == "nt" or given.name == ".." or is_link_at(own) else own
        is_folder = real.is_dir()
        # Only a folder, or a name such as HEAD or bin, can bring rules of its own.
        is_plain = real == own and own.suffix and not is_folder
        protector = folder_rules(folder) if is_plain else self._guard.protector(real)
        kinds = [protector.of(real), protector.of(given) if given != real else None]
        # Whatever is not a real folder is a link, or could be replaced by one.
        if own != real:
            kinds.append(self._guard.protector(own).of_link(own))
        elif not is_folder:
            kinds.append(protector.of_link(own))
        return next((kind for kind in kinds if kind in PROTECTED), None) or next(filter(None, kinds), None)

    def _confirm(self, find: Callable[[], Iterable[Alteration]]) -> None:
        confirm(find, self._closed_files.is_closed)

    def _absolute(self, path: str | Path) -> Path:
        if _IMPOSSIBLE.search(str(path)) or len(str(path)) > MAX_PATH_LENGTH:
            raise PackhostError(f"A path cannot hold a NUL, broken Unicode, or more than {MAX_PATH_LENGTH} characters.")
        text = without_device_prefix(str(path))
        typed = Path(text).expanduser() if text[:2] in ("~", "~/", "~\\") else Path(text)
        given = typed if typed.is_absolute() else self.start / typed
        check_depth(str(given))
        # Windows would sign in to another computer's share just to resolve a path on it.
        if given.drive.startswith("\\\\") and not (self.contains(given) or self._is_download(given)):
            raise self._outside(path)
        if isinstance(typed, PureWindowsPath):
            check_names(typed, typed if typed is given else self.start)
        return given

    def _real(self, path: Path) -> Path:
        real = os.path.realpath(path)
        if real == str(path):
            return self._respelt(path)
        # At a loop of links, realpath gives up and leaves any later links as they are.
        if os.path.realpath(real) != real:
            raise PackhostError(f"{path} leads through a loop of symlinks.")
        return self._respelt(Path(real))

    def _respelt(self, path: Path) -> Path:
        stored = stored_spelling(str(path), self._known)
        return path if stored == str(path) else Path(stored)

    def _is_download(self, real: Path) -> bool:
        packs = self._mount.shared_folders().values() if self._read_downloads else ()
        return any(real.is_relative_to(folder) for pack in packs for folder in pack.downloads)

    def _refuse_roots_under(self, real: Path) -> None:
        for folder in self.folders:
            if fold(str(folder)).startswith(fold(str(real))):
                raise PackhostError(f"{folder} is a root, so it must stay where it is.")

    def _refuse_read_only(self, real: Path, shown: str | Path) -> None:
        """Refuse a path whose nearest root is read-only. Either kind of root can lie inside the other."""
        for folder in self.read_only:
            if fold(str(real)).startswith(fold(str(folder))) and not any(
                real.is_relative_to(inner) and len(inner.parts) > len(folder.parts) for inner in self.folders
            ):
                raise PackhostError(f"{shown} is in the read-only root {folder}. Write somewhere else.")

    def _closed(self, shown: str | Path) -> PackhostError:
        return PackhostError(
            f"{shown} is closed, as it may hold keys or credentials. "
            f"The user can name such files in open_files, under {self._where_to_set('open_files')}."
        )

    def _outside(self, path: str | Path) -> PackhostError:
        if not self.folders:
            return PackhostError(self._no_root())
        return PackhostError(f"{path} is outside the roots. Use a path in: {', '.join(map(str, self.folders))}")

    def _where_to_set(self, key: str) -> str:
        return f"[packs.{self._mount.namespace}] in {self._mount.file_of(key) or 'mcp.toml'}"

    def _no_root(self) -> str:
        return (
            f"No root is set, and the working folder ({self.session.folder}) is too broad to be one. "
            f'Set roots = ["~/projects"] under {self._where_to_set("roots")}; '
            "`packhost init --user ~/projects` writes such a file."
        )
