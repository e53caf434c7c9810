"""Table 1 of the paper: metrics learned on 20% of four UCI sets, scored by 1-NN on the rest."""

from __future__ import annotations

import sys
from pathlib import Path

if not __package__:  # Run as a file, not with -m.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from examples.paper import command, datasets
from examples.paper.experiment import Proof, Run, accuracy, fit_baselines, fit_method
from examples.paper.summary import Results
from mhtl_cvx.rules import MARGIN_RULES

SOURCES = {"ZERO": "zero", "IDENTITY": "identity", "MAHALANOBIS": "mahalanobis"}
BASELINES = ("1-NN", "ITML", "LMNN")
METHOD = ("ZERO", "IDENTITY", "IDENTITY-B1", "MAHALANOBIS", "MAHALANOBIS-B1")
COMPARISONS = (
    ("IDENTITY", "IDENTITY-B1"),
    ("MAHALANOBIS", "MAHALANOBIS-B1"),
    ("IDENTITY", "1-NN"),
    ("MAHALANOBIS", "1-NN"),
    ("IDENTITY", "ZERO"),
    ("MAHALANOBIS", "ZERO"),
    ("MAHALANOBIS", "ITML"),
    ("MAHALANOBIS", "LMNN"),
)


def read_split(folder: Path, name: str, number: int) -> datasets.Split:
    return datasets.uci_split(datasets.read_uci(folder, name), number)


def run(split: datasets.Split, number: int) -> Run:
    train, test = split.train, split.test
    learned = fit_baselines(train, number)
    baselines = {"1-NN": accuracy(train, test)}
    baselines |= {name: accuracy(train, test, L=solution.L) for name, solution in learned.items()}
    proofs = {name: Proof.of(solution) for name, solution in learned.items()}
    return Run(baselines, proofs, fit_method(split, SOURCES))


def report(results: Results) -> list[str]:
    sections = [results.accuracies("Baselines: 1-NN accuracy in per cent", BASELINES, "distance")]
    for rule in MARGIN_RULES:
        sections.append(results.accuracies(f'The method, margin rule "{rule}"', METHOD, rule))
        sections.append(results.tests_by_row(f'Paired t-tests, margin rule "{rule}"', COMPARISONS, rule))
    sections.append(results.betas(("IDENTITY", "MAHALANOBIS"), MARGIN_RULES))
    if results.printed:
        sections.append(results.agreement(BASELINES + METHOD, "distance"))
    return sections


TABLE = command.Table(
    name="table1",
    description=__doc__,
    origin=datasets.UCI_ORIGIN,
    rows=tuple(datasets.UCI),
    runs=10,
    split=read_split,
    run=run,
    report=report,
)

if __name__ == "__main__":
    sys.exit(command.main(TABLE))
