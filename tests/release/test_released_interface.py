"""What each release documented is still there. Anything may be added, if old calls can do without it."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import mhtl_cvx as mc
from tests.release import describe
from tests.release.cases import each, each_release
from tests.release.releases import RELEASES


def missing(released, today):
    return sorted(set(released) - set(today))


@pytest.fixture(scope="module")
def commands():
    return describe.commands()


@pytest.fixture(scope="module")
def two_points():
    """Its optimum is M = 1/4, which puts the one pair on its margin."""
    return mc.Problem([[0.0], [2.0]], [0, 0])


def test_each_name_is_imported_from_where_it_was():
    """In a new process: here, another test's import could supply a submodule that the package does not."""
    names = sorted({name for release in RELEASES for name in release.interface["names"]})
    statements = ["from {} import {}".format(*name.rsplit(".", 1)) for name in names]
    root = Path(mc.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", "\n".join(statements)], cwd=root, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@each("name", lambda release: release.interface["signatures"])
def test_a_released_call_means_the_same(release, name):
    released = release.interface["signatures"][name]
    today = describe.signature(pkgutil.resolve_name(name))
    # A required parameter may gain a default, and a keyword may gain a place.
    forms = {
        form for one in today for kept in (one, one.split("=")[0]) for form in (kept, kept.split(":")[-1])
    }
    assert missing(released, forms) == []
    assert [one for one in missing(today, released) if "=" not in one and "*" not in one] == []


@each("name", lambda release: release.interface["attributes"])
def test_a_class_keeps_its_attributes(release, name, two_points):
    cls = pkgutil.resolve_name(name)
    today = [*describe.attributes(cls), *dir(cls)]
    # These two need not declare their attributes, as long as an instance has them.
    if cls is mc.Problem:
        today += dir(two_points)
    if cls is mc.Solution:
        today += dir(mc.certify(two_points, [[0.25]]))
    assert missing(release.interface["attributes"][name], today) == []


@each("name", lambda release: release.interface.get("constants", ()))
def test_a_list_of_choices_keeps_its_members(release, name):
    assert missing(release.interface["constants"][name], pkgutil.resolve_name(name)) == []


def test_errors_are_caught_as_they_were():
    assert issubclass(mc.InputError, ValueError) and issubclass(mc.MhtlWarning, Warning)
    assert all(
        issubclass(e, mc.MhtlError) for e in (mc.InputError, mc.CertificateError, mc.NotCertifiedError)
    )
    assert mc.NotCertifiedError("why", solution := object()).solution is solution


def test_the_cvxpy_model_keeps_its_parts(two_points):
    """docs/python.md names these."""
    assert missing(["problem", "M", "slack", "hinges", "cone"], dir(mc.to_cvxpy(two_points))) == []


@each("command", lambda release: release.interface["flags"])
def test_a_command_keeps_its_flags(release, command, commands):
    assert missing(release.interface["flags"][command], describe.flags(commands[command])) == []


@each("command", lambda release: release.interface.get("defaults", ()))
def test_a_command_keeps_its_defaults(release, command, commands):
    released = release.interface["defaults"][command]
    today = describe.defaults(commands[command])
    assert {flag: today[flag] for flag in released if flag in today} == released


@pytest.mark.usefixtures("samples")
@each("command", lambda release: release.interface["json"])
def test_a_command_keeps_its_status_and_its_json_keys(release, command):
    status, printed = describe.run(command)
    assert status == release.interface["statuses"][command]
    assert missing(release.interface["json"][command], describe.keys(printed)) == []


@each_release
@pytest.mark.parametrize("method", ["auto", "full", "certify"])
def test_info_keeps_its_keys(release, method, two_points):
    is_certify = method == "certify"
    solution = mc.certify(two_points, [[0.25]]) if is_certify else mc.solve(two_points, method=method)
    assert missing(release.interface["info"], describe.keys(solution.info)) == []
    assert solution.info["method"] == method


@pytest.mark.parametrize(("penalty", "tol"), [("squared", 1e-9), ("norm", 1e-6)])
def test_the_default_tolerance_is_the_documented_one(penalty, tol, two_points):
    """The signature of `solve` has only None."""
    assert mc.solve(two_points.with_changes(penalty=penalty)).info["tol"] == tol
