"""The paper's files are solved with the options that their errors and warnings name."""

import re

import pytest

ADVICE = re.compile(r"--(?:label|drop|pca) \d+|--drop-missing")

# The sizes are those that the files' creators state. Breast has 683 complete rows, and an id.
FILES = {
    "uci/balance-scale.data": (set(), 625, 4, 3),
    "uci/breast-cancer-wisconsin.data": ({"--drop 1", "--drop-missing"}, 683, 9, 2),
    "uci/pima-indians-diabetes.data": (set(), 768, 8, 2),
    "uci/wine.data": ({"--label 1"}, 178, 13, 3),
    "office-caltech/amazon_SURF_L10.mat": (set(), 958, 20, 10),
    "office-caltech/Caltech10_SURF_L10.mat": (set(), 1123, 20, 10),
    "office-caltech/dslr_SURF_L10.mat": (set(), 157, 20, 10),
    "office-caltech/webcam_SURF_L10.mat": (set(), 295, 20, 10),
}


@pytest.mark.parametrize("name", FILES)
def test_following_the_advice_solves_the_file(name, data_folder, cli):
    arguments = "solve", data_folder / name, "--json", "--out", "c.json"
    if name.startswith("office"):  # All 800 columns are allowed, but slow.
        arguments += "--pca", "20"
    run = cli(*arguments)
    advice = set(ADVICE.findall(run.err))
    if advice:
        run = cli(*arguments, *" ".join(advice).split())
    assert (run.status, ADVICE.findall(run.err)) == (0, [])
    assert (advice, run.json["n"], run.json["d"], len(run.json["classes"])) == FILES[name]
    assert cli("verify", "c.json").status == 0
