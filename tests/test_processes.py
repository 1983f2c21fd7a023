import os
import subprocess
import sys

import psutil

from packhost.desktop import withheld_variables
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.processes import Tree, end
from tests.support.wire import TIMEOUT


def test_a_process_is_ended_though_an_earlier_one_had_its_id():
    tree = Tree()
    waiting = [sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(
        waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | tree.environment
    ) as child:
        child.stdout.readline()
        # The system cannot be made to use an id again, so psutil's memory of this one gets another start time.
        [remembered] = (process for process in psutil.process_iter() if process.pid == child.pid)
        remembered._ident = (child.pid, 1.0)
        end(tree.members)
        assert child.wait(TIMEOUT) != 0


def test_a_process_whose_environment_macos_refuses_to_show_is_passed_over(monkeypatch):
    def refuse(_):
        raise SystemError("returned a result with an exception set")

    for method in ("environ", "cmdline"):
        monkeypatch.setattr(psutil.Process, method, refuse)
    assert Tree().members() == set()
    assert "DISPLAY" not in withheld_variables({"DISPLAY": ""})
    refuse_if_run_by_a_tool()
