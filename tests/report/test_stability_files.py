"""The tables of a stability report as files: users' text stays text, and numbers are numbers."""

import csv
import io
import shutil
import subprocess

import pytest

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset
from mhtl_cvx.report.stability import files, replacing
from mhtl_cvx.stability.findings import findings

ODD_NAMES = "=a_$1,L_D|中é,label\n0,1,@x&%\n1,0,@x&%\n3,3,-1\n4,2,-1\n"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "odd.csv"
    path.write_text(ODD_NAMES, encoding="utf-8")
    data = load_dataset(path)
    sweep = mc.stability.sweep(mc.from_rules(data.X, data.y), n=2, lams=[1, 2])
    return sweep, replacing.report(sweep, findings(sweep, data))


def written(swept, kind):
    return {name: content.decode() for name, content in files.files(swept[1], [], kind)}


def test_csv(swept):
    tables = {name: list(csv.DictReader(io.StringIO(text))) for name, text in written(swept, "csv").items()}
    furthest = tables["table-furthest.csv"]
    assert [row["Label"] for row in furthest] == ["'@x&%", "-1"]
    assert all(list(row.values())[-1].startswith("'=a_$1 = ") for row in furthest)
    assert all(float(row["λ = 1 to 2"]) < 0 for row in tables["table-slopes.csv"])
    checks = [
        one for result in swept[0].results for one in (*result.checks, *result.moment_checks) if one.quantity
    ]
    for row, check in zip(tables["table-checks.csv"], checks, strict=True):
        assert float(row["At least"]) <= check.observed[0] <= check.observed[1] <= float(row["At most"])
        assert check.bound <= float(row["Value"]) <= check.bound * 1.0001 and float(row["λ"]) == check.lam


def test_markdown(swept):
    assert r"=a\_\$1 = 0, L\_D\|中é = 1" in written(swept, "markdown")["table-furthest.md"]


def test_latex_sets_only_the_reports_own_symbols_as_formulas(swept):
    tables = written(swept, "latex")
    assert r"@x\&\%" in tables["table-furthest.tex"]
    assert r"L\_D$|$$<$U+4E2D$>$é" in tables["table-furthest.tex"]
    assert "$L_D$($M_S$)" in tables["table-theorem-2.tex"]
    assert {mark for table in tables.values() for mark in table if not mark.isascii()} == {"é"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_no_package(swept, tmp_path):
    body = "\n".join(written(swept, "latex").values())
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8"
    )
    subprocess.run(
        ["pdflatex", "-interaction=batchmode", "all"], cwd=tmp_path, check=True, capture_output=True
    )
