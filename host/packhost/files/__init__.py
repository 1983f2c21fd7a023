"""The file layer: roots, text and atomic writes, written once for every pack that touches files."""

from packhost.files.atomic import write_atomically, write_private
from packhost.files.roots import Roots, is_too_broad
from packhost.files.text import Text, read_text

__all__ = ["Roots", "Text", "is_too_broad", "read_text", "write_atomically", "write_private"]
