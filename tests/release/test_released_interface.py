"""What the release documented is still there. Anything may be added, if old calls can do without it."""

import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import mhtl_cvx as mc
from tests.release import record

RELEASED = json.loads((record.SAMPLES / "interface.json").read_text())


def missing(released, today):
    return sorted(set(released) - set(today))


def test_each_name_is_imported_from_where_it_was():
    """In a new process: here, another test's import could supply a submodule that the package does not."""
    statements = ["from {} import {}".format(*name.rsplit(".", 1)) for name in RELEASED["names"]]
    root = Path(mc.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", "\n".join(statements)], cwd=root, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_released_call_means_the_same(name):
    released, today = RELEASED["signatures"][name], record.signature(pkgutil.resolve_name(name))
    # A required parameter may gain a default, and a keyword may gain a place.
    forms = {
        form for one in today for kept in (one, one.split("=")[0]) for form in (kept, kept.split(":")[-1])
    }
    assert missing(released, forms) == []
    assert [one for one in missing(today, released) if "=" not in one and "*" not in one] == []


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_a_class_keeps_its_attributes(name):
    cls = pkgutil.resolve_name(name)
    assert missing(RELEASED["attributes"][name], [*record.attributes(cls), *dir(cls)]) == []


def test_errors_are_caught_as_they_were():
    assert issubclass(mc.InputError, ValueError) and issubclass(mc.MhtlWarning, Warning)
    assert all(
        issubclass(e, mc.MhtlError) for e in (mc.InputError, mc.CertificateError, mc.NotCertifiedError)
    )
    assert mc.NotCertifiedError("why", solution := object()).solution is solution


def test_each_command_keeps_its_flags():
    today = record.flags()
    for command, flags in RELEASED["flags"].items():
        assert missing(flags, today[command]) == [], command


@pytest.mark.usefixtures("samples")
@pytest.mark.parametrize("command", RELEASED["json"])
def test_a_command_keeps_its_status_and_its_json_keys(command):
    status, printed = record.run(command)
    assert status == RELEASED["statuses"][command]
    assert missing(RELEASED["json"][command], record.keys(printed)) == []


@pytest.mark.parametrize("method", ["auto", "full", "certify"])
def test_info_keeps_its_keys(method):
    problem = mc.Problem([[0.0], [2.0]], [0, 0])
    solution = mc.certify(problem, [[0.25]]) if method == "certify" else mc.solve(problem, method=method)
    assert missing(RELEASED["info"], solution.info) == []
    assert solution.info["method"] == method
