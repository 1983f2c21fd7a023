"""Decides which files are closed, so that no tool may use them. A file's name sets how much evidence that takes."""

import os
import re
import stat
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from pathlib import Path

from packhost.files import credentials, names
from packhost.files.names import Patterns, compile_patterns, fold
from packhost.files.trees import digest
from packhost.hooks import Mount
from packhost.versions import file_version

JUDGED_BYTES = 4 << 20
"""How much of a file is judged."""
OPENING_BYTES = 64 << 10
"""How much a listing judges of a file with no credential's name, since it shows nothing that the file holds."""

_WORTH_HASHING = 16 << 10
_DOT_ENV = re.compile(r"(?i)(?<=[/\\]\.env)[/\\]")
_DATALESS, _RECALL_ON_ACCESS = 0x40000000, 0x400000  # How macOS and Windows mark a file that is only in the cloud.


class Kind(Enum):
    """What a file's name suggests that it is."""

    STORE = auto()
    KEY = auto()
    LOGIN = auto()
    VARIABLES = auto()
    CONFIG = auto()
    TEMPLATE = auto()
    DATA = auto()
    ENV_CODE = auto()
    SOURCE = auto()
    FIXTURE = auto()


# The first that matches decides.
_NAMES = [
    (Kind.STORE, names.STORES),
    (Kind.TEMPLATE, names.TEMPLATES),
    (Kind.ENV_CODE, names.ENV_CODE),
    (Kind.STORE, names.ENV_FILES),
    (Kind.KEY, names.KEYS),
    (Kind.LOGIN, names.LOGINS),
    (Kind.VARIABLES, names.VARIABLES),
    (Kind.CONFIG, [*names.CONFIGS, *names.CLIENT_FILES]),
]
_UNSUSPECTED = (Kind.DATA, Kind.SOURCE, Kind.FIXTURE)


class ClosedFiles:
    def __init__(self, mount: Mount, roots: Sequence[Path], open_files: Sequence[str]) -> None:
        self._private = (fold(os.path.realpath(mount.state_folder)), fold(os.path.realpath(mount.cache_folder)))
        self._roots = tuple(sorted((fold(str(root)) for root in roots), key=len, reverse=True))
        self._opened = compile_patterns(open_files)

    def is_closed(
        self, path: str | Path, content: bytes | str | None = None, *, fetch: bool = True, whole: bool = True
    ) -> bool:
        """Whether a file may hold secrets. `content`, its first bytes or another file's path, overrides the disk."""
        if (kind := self._rule_for(path := str(path))) is None or kind is Kind.STORE:
            return kind is Kind.STORE
        if isinstance(content, bytes):
            return _judge_once(kind, content[:JUDGED_BYTES])
        try:
            status = os.stat(file := content or path)  # noqa: PTH116
            if stat.S_ISREG(status.st_mode) and (fetch or not _is_in_cloud(status)):
                is_glance = not whole and kind in _UNSUSPECTED and status.st_size > OPENING_BYTES
                return _judge_file(kind, file, file_version(status), OPENING_BYTES if is_glance else JUDGED_BYTES)
        except (OSError, ValueError):
            pass
        return False

    def has_credential_name(self, path: str | Path) -> bool:
        folded = fold(path := str(path))
        # A walk asks this of every file, and nearly all are settled by the first test.
        is_suspect = _any_pattern().matches(folded) or "/.env/" in folded or folded.startswith(self._private)
        return is_suspect and self._rule_for(path) not in (None, *_UNSUSPECTED)

    def are_judged_alike(self, old: str, new: str) -> bool:
        """Whether any content would be closed at both paths or at neither, so that a move need not read it."""
        return self._rule_for(old) == self._rule_for(new)

    def _rule_for(self, path: str) -> Kind | None:
        """Return the kind that a path is judged as, or None if the user has opened it."""
        if (folded := fold(path)).startswith(self._private):
            return Kind.STORE
        return None if self._opened.search(folded) else self._kind_of(path, folded)

    def _kind_of(self, path: str, folded: str) -> Kind:
        if "/.env/" in folded[:-1] and not _is_virtualenv(_DOT_ENV.split(path)[0]):
            return Kind.STORE
        is_source = folded[folded.rfind(".") : -1] in names.SOURCE_SUFFIXES
        for kind, patterns in _patterns() if _any_pattern().matches(folded) else ():
            if patterns.matches(folded) and not (is_source and kind is Kind.KEY):
                if kind is Kind.LOGIN and self._lies_in(names.TRANSLATION_FOLDERS, folded):
                    return Kind.DATA
                return Kind.DATA if folded.endswith("env/") and _is_virtualenv(path) else kind
        if self._lies_in(names.FIXTURE_FOLDERS, folded):
            return Kind.FIXTURE
        if not is_source:
            return Kind.DATA
        is_test = _test_code().match(folded, folded.rfind("/", 0, -1))
        return Kind.FIXTURE if is_test or self._lies_in(names.DEPENDENCY_FOLDERS, folded) else Kind.SOURCE

    def _lies_in(self, folders: set[str], folded: str) -> bool:
        """Whether one of the folders between a path and its root has one of these names."""
        return not folders.isdisjoint(_names_below(self._roots, folded[: folded.rfind("/", 0, -1) + 1]))


@lru_cache(maxsize=256)
def _names_below(roots: tuple[str, ...], folder: str) -> list[str]:
    return next((folder[len(root) :].split("/") for root in roots if folder.startswith(root)), [])


@cache
def _patterns() -> list[tuple[Kind, Patterns]]:
    return [(kind, Patterns(patterns, names.BACKUP_ENDING)) for kind, patterns in _NAMES]


@cache
def _any_pattern() -> Patterns:
    return Patterns([pattern for _, patterns in _NAMES for pattern in patterns], names.BACKUP_ENDING)


@cache
def _test_code() -> re.Pattern[str]:
    return compile_patterns(names.TEST_CODE)


@lru_cache(maxsize=1 << 15)
def _judge_file(kind: Kind, path: str, version: int, size: int) -> bool:
    """Judge a file on the disk. `version` expires the cache."""
    with open(path, "rb") as file:  # noqa: PTH123
        data = file.read(OPENING_BYTES)
        is_enough = len(data) < OPENING_BYTES or kind is Kind.FIXTURE or not credentials.as_text(data)
        return _judge_once(kind, data if is_enough else data + file.read(size - len(data)))


def _judge_once(kind: Kind, data: bytes) -> bool:
    """Judge some bytes, unless that has just been done, as when a file is written and then used. A hash is quicker."""
    if len(data) < _WORTH_HASHING:
        return _judge(kind, data)
    if not (verdicts := _verdicts_on(kind, digest(data))):
        verdicts.append(_judge(kind, data))
    return verdicts[0]


@lru_cache(maxsize=64)
def _verdicts_on(kind: Kind, hash: str) -> list[bool]:
    return []


def _judge(kind: Kind, data: bytes) -> bool:
    text = credentials.as_text(data)
    if credentials.is_key_file(data, text):
        return True
    match kind:
        case Kind.KEY:
            return not credentials.is_plainly_no_key(data, text)
        case Kind.LOGIN:
            return bool(data.strip()) and not credentials.is_plainly_no_login(text)
        case Kind.VARIABLES:
            return not credentials.plainly_sets_no_secret(text)
        case Kind.CONFIG:
            return credentials.holds_login(text)
        case Kind.TEMPLATE:
            return credentials.holds_token(text)
        case Kind.ENV_CODE:
            return credentials.quotes_login(text) or credentials.holds_credential(text)
        case Kind.SOURCE:
            return (
                credentials.holds_credential(text)
                if credentials.is_data(text)
                else credentials.holds_key_or_token(text)
            )
        case Kind.DATA:
            return credentials.holds_credential(text) or credentials.lists_passwords(text)
    return False


def _is_virtualenv(folder: str) -> bool:
    return os.access(f"{folder}{os.sep}pyvenv.cfg", os.F_OK)


def _is_in_cloud(status: os.stat_result) -> bool:
    return bool(
        getattr(status, "st_flags", 0) & _DATALESS or getattr(status, "st_file_attributes", 0) & _RECALL_ON_ACCESS
    )
