"""The file layer: roots, text and undoable changes, written once for every pack that touches files.

The host imports this as it starts, so what takes time to import is loaded when it is first named.
"""

from typing import TYPE_CHECKING

from packhost.files.atomic import write_atomically, write_private
from packhost.files.delta import common_length
from packhost.files.edits import Edit, apply_edits, match_line_ends
from packhost.files.encoding import Encoding, EncodingInDoubt, detect_encoding
from packhost.files.spelling import as_on_disk, composed, spellings
from packhost.files.text import Text, decode, is_binary, missing, open_file, read_text
from packhost.files.times import local_time
from packhost.files.trees import is_link, is_link_at, is_subfolder
from packhost.files.windows_names import ImpossibleName
from packhost.files.writers import FileChanged
from packhost.lazy import lazy_names
from packhost.realpath import caseless, real_path, with_separator
from packhost.versions import file_version

if TYPE_CHECKING:
    from packhost.files.change import Change
    from packhost.files.closed import JUDGED_BYTES
    from packhost.files.confirmation import content_at
    from packhost.files.history import History
    from packhost.files.lock import release_lock
    from packhost.files.repository_trust import RepositoryTrust
    from packhost.files.roots import Roots
    from packhost.files.settings import OpenFiles

__all__ = [
    "JUDGED_BYTES",
    "Change",
    "Edit",
    "Encoding",
    "EncodingInDoubt",
    "FileChanged",
    "History",
    "ImpossibleName",
    "OpenFiles",
    "RepositoryTrust",
    "Roots",
    "Text",
    "apply_edits",
    "as_on_disk",
    "caseless",
    "common_length",
    "composed",
    "content_at",
    "decode",
    "detect_encoding",
    "file_version",
    "is_binary",
    "is_link",
    "is_link_at",
    "is_subfolder",
    "local_time",
    "match_line_ends",
    "missing",
    "open_file",
    "read_text",
    "real_path",
    "release_lock",
    "spellings",
    "with_separator",
    "write_atomically",
    "write_private",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        change=["Change"],
        closed=["JUDGED_BYTES"],
        confirmation=["content_at"],
        history=["History"],
        lock=["release_lock"],
        repository_trust=["RepositoryTrust"],
        roots=["Roots"],
        settings=["OpenFiles"],
    )
