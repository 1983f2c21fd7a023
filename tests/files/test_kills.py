"""A real process dies at each call that alters the disk in turn."""

import subprocess
import sys
from itertools import count

from packhost.files import History
from tests.files.trees import plant, snapshot

DOOMED = """
import os, sys
from pathlib import Path
from packhost import Mount
from packhost.files import History, Roots

root, state, lives = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])

def die_in_time(event, _):
    global lives
    if event in ("os.rename", "os.mkdir", "os.utime") and (lives := lives - 1) < 0:
        os._exit(9)

mount = Mount("fs", None, state, state, state, list)
with History(mount, Roots(mount, [root])).change("mixed") as change:
    sys.addaudithook(die_in_time)
    change.write("a", b"new")
    change.move("b", "d/b")
    change.delete("c")
    change.write("e", b"new")
"""


def test_a_kill_leaves_whole_files_and_a_change_that_can_be_undone(mount, roots, root):
    plant(root, dict.fromkeys("abc", "old"))
    before = snapshot(root)
    for lives in count():
        status = subprocess.run([sys.executable, "-c", DOOMED, root, mount.state_folder, str(lives)]).returncode
        assert (root / "a").read_text() in ("old", "new")
        History(mount, roots).undo()
        for draft in root.glob(".packhost-*.tmp"):
            draft.unlink()
        assert snapshot(root) == before
        if status != 9:
            break
    assert status == 0
    assert lives > 6
