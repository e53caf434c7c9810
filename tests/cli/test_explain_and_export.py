import base64
import csv
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import mhtl_cvx as mc

X, Y = np.array([[0, 0], [1, 0.5], [0.5, 2], [2, 0], [3, 1], [0.25, -1]]), [0, 0, 0, 1, 1, 0]
NAMES = ["<script>alert(1)</script>", r"$\frac{$ [red]x 重"]
LABELS = ["=1+1", '_<b>$\\a$,"\x1b[2J']


def save(problem, M=None, **options):
    (mc.solve(problem) if M is None else mc.certify(problem, M, alpha=[])).save("c.json", **options)


def record(names, **more):
    columns = [{"position": k + 1, "name": name} for k, name in enumerate(names)]
    return {"preprocessing": {"version": 1, "columns": columns, "standardize": None, "pca": None} | more}


def read_pairs():
    with open("pairs.csv", newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


class Page(HTMLParser):
    """The tags and the text of page.html, and the text in each of its pictures."""

    def __init__(self):
        super().__init__()
        self.tags, self.text, self.pictures = set(), [], []
        self.feed(Path("page.html").read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            svg = base64.b64decode(dict(attrs)["src"].removeprefix("data:image/svg+xml;base64,"))
            self.pictures.append([*ElementTree.fromstring(svg).itertext()])

    def handle_data(self, data):
        self.text.append(data)


def test_the_optimality_conditions_follow_from_the_output_alone(cli):
    save(mc.Problem(X, Y, source=np.diag([1, -1]), lam=0.05, margins=(1, 4)))
    shown = cli("explain", "c.json", "--json", "--pairs-out", "pairs.csv").json
    rows, source, M, Z = (np.array(shown[key]) for key in ("X", "source", "M", "Z"))
    gradient, pairs = 2 * shown["lam"] * (M - source), read_pairs()
    for pair in pairs:
        d, s = rows[int(pair["i"])] - rows[int(pair["j"])], 2 * int(pair["similar"]) - 1
        r, alpha = s * (d @ M @ d - float(pair["margin"])), float(pair["alpha"])
        assert (float(pair["distance"]), float(pair["residual"])) == pytest.approx((d @ M @ d, r), abs=1e-12)
        assert float(pair["source_distance"]) == pytest.approx(d @ source @ d)
        assert {
            "violated": r > 0 and alpha == 1,
            "tight": abs(r) < 1e-8 and 0 <= alpha <= 1,
            "satisfied": r < 0 and alpha == 0,
        }[pair["status"]]
        gradient += float(pair["weight"]) * alpha * s * np.outer(d, d)
    assert min(shown["counts"].values()) > 0 and np.abs(Z).max() > 0.01
    assert len(pairs) == len(shown["notable"]) == sum(shown["counts"].values()) == 15
    np.testing.assert_allclose(gradient, Z, atol=1e-8)
    np.testing.assert_allclose(Z @ M, 0, atol=1e-8)
    assert min(np.linalg.eigvalsh([M, Z]).flat) > -1e-12


@pytest.mark.parametrize("keywords", [{}, {"targets": 1, "pull": 0.5, "penalty": "none"}])
def test_names_and_labels_stay_text(keywords, cli):
    save(mc.Problem(X, [LABELS[k] for k in Y], **keywords), notes=record(NAMES))
    run = cli("explain", "c.json", "--html", "page.html", "--pairs-out", "pairs.csv")
    assert run.status == 0 and "warning" not in run.err
    assert all(name in run.out for name in NAMES) and "\x1b" not in run.out
    assert {pair["label_i"] for pair in read_pairs()} == {"'=1+1", LABELS[1].replace("\x1b", r"\x1b")}
    page = Page()
    assert not page.tags & {"script", "b"} and set(NAMES) <= set(page.text)
    points, _, change = page.pictures
    assert {LABELS[0], LABELS[1].replace("\x1b", " ")} <= set(points) and set(NAMES) <= set(change)


@pytest.mark.parametrize(
    ("notes", "first"),
    [
        (record(["a", "b"]), "a"),
        (
            record(["a", "b", "c"], pca={"centre": [0, 0, 0], "components": np.eye(3)[:2].tolist()}),
            "component 1",
        ),
        (record(["a", "b", "c"]), "feature 1"),
        (record(["a", "b"], columns=7), "feature 1"),
        ({"preprocessing": "none"}, "feature 1"),
        ({}, "feature 1"),
    ],
)
def test_names_come_from_notes_that_suit_the_problem(notes, first, cli):
    save(mc.Problem(X, Y), np.eye(2), notes=notes)
    assert cli("explain", "c.json", "--json").json["features"][0]["name"] == first


@pytest.mark.parametrize(
    ("problem", "M", "words"),
    [
        (mc.Problem(X[:, :1], pairs=[(0, 1)] * 50, similar=[1] * 50, source=[[0]]), [[0]], "rank 0 of 1"),
        (mc.Problem(X, Y, source=np.diag([1, -1]), penalty="norm", weights=2), np.eye(2), "no radius"),
        (mc.Problem(X * 1e120, Y, source=np.zeros((2, 2))), np.eye(2), "e+240"),
        (mc.Problem(X, quadruplets=[(0, 0, 1, 1)], margin=0), np.zeros((2, 2)), "1 quadruplet:"),
        (mc.Problem(X, Y, loss="itml", penalty="logdet", diagonal=True), np.eye(2), "1/margin"),
    ],
)
def test_odd_problems_get_a_whole_report(problem, M, words, cli):
    save(problem, M)
    run = cli("explain", "c.json", "--html", "page.html", "--pairs-out", "pairs.csv")
    assert run.status == 0 and "warning" not in run.err and words in run.out
    assert len(read_pairs()) == len(problem.terms)
    assert len(Page().pictures) == (3 if problem.X.max() < 1e100 else 0)


def test_the_json_has_the_constraints_and_says_what_a_status_is_of(cli):
    save(mc.Problem(X, triplets=[(0, 2, 1)], penalty="trace", constraints=[(np.eye(2), 3.0)]), np.eye(2))
    shown = cli("explain", "c.json", "--json").json
    assert shown["constraint_rows"] == [{"value": 2, "bound": 3, "slack": 1, "nu": 0, "status": "satisfied"}]
    assert (shown["status_of"], shown["guess"], shown["source"]) == ("M", None, None)
    assert shown["notable"][0]["residual"] == 1 + 4.25 - 1.25


def test_a_wide_problem_gets_a_short_report_and_no_sdp(cli):
    save(mc.Problem(np.random.default_rng(0).normal(size=(12, 250)), np.arange(12) % 2), np.eye(250))
    shown = cli("explain", "c.json").out
    assert len(re.findall(r"feature \d", shown)) == 10 and len(shown.splitlines()) < 90
    run = cli("export", "c.json", "--out", "p.dat-s")
    assert run.status == 2 and "too large" in run.err and "--pca" in run.err and not Path("p.dat-s").exists()
    assert "--subsample" not in run.err  # M alone has too many variables.


@pytest.mark.parametrize("command", [("explain", "--html"), ("explain", "--pairs-out"), ("export", "--out")])
def test_bad_files_are_refused(command, cli):
    name, option = command
    Path("c.json").write_text("{}")
    assert "would overwrite an input" in cli(name, "c.json", option, "c.json").err
    assert cli(name, "missing.json", option, "out").status == 2
    assert cli(name, "c.json", option, "out").status == 1 and not Path("out").exists()


def test_export_says_what_it_wrote(cli):
    save(mc.Problem(X, Y), np.eye(2))
    shown = cli("export", "c.json", "--out", "p.dat-s", "--json").json
    assert shown["variables"] == 3 + 15 + 3  # M, a slack for each pair, and a square for each entry of M.
    assert f"\n{shown['variables']}\n{shown['blocks']}\n" in Path(shown["file"]).read_text()
