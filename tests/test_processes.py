"""Starting a child, telling how it ended, and leaving nothing behind."""

import math
import os
import subprocess
import sys

import pytest

from mhtl_cvx import processes

PATIENCE = 60
"""Seconds. Only a failing test waits so long."""

PARENT_OF_A_FAMILY = """
import subprocess, time
from mhtl_cvx.processes import python_command

subprocess.Popen(python_command("os", "system", "echo started; sleep 90"), start_new_session=True)
time.sleep(90)
"""


def run_code(code, request=b"", seconds=math.inf):
    return processes.run(processes.python_command("builtins", "exec", code), request, seconds)


def test_a_child_has_the_import_path_of_its_parent(tmp_path, monkeypatch):
    folder = tmp_path / "it's é"
    folder.mkdir()
    (folder / "only_here.py").write_text("def add(a, b): print(a + b + int(input()))")
    monkeypatch.setattr(sys, "path", [tmp_path, *sys.path, str(folder)])  # The first is no string.
    child = processes.run(processes.python_command("only_here", "add", 1, 2), b"4", PATIENCE)
    assert (child.status, child.output.strip(), child.crashed) == (0, b"7", False)


def test_an_exception_is_a_failure_and_no_crash():
    child = run_code("1 / 0")
    assert child.status == processes.FAILED and not child.crashed
    assert "ZeroDivisionError" in child.errors


@pytest.mark.parametrize("ending", ["os._exit(1)", "os._exit(3)", "os.kill(os.getpid(), 9)"])
def test_a_status_that_the_child_did_not_choose_is_a_crash(ending):
    assert run_code(f"import os; {ending}").crashed


def test_a_child_is_killed_at_the_time_limit():
    with pytest.raises(TimeoutError):
        run_code("import time; time.sleep(3600)", seconds=0.2)


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a process cannot tell that it is an orphan")
def test_a_child_and_what_it_started_end_when_the_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT_OF_A_FAMILY], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        parent.kill()
        # They all hold the parent's standard output, which closes when the last has ended.
        assert parent.communicate(timeout=PATIENCE)[0] == b""
