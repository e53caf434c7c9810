"""Table 2 of the paper: metrics moved between Office-Caltech domains, with 3 target labels a class."""

from __future__ import annotations

import sys
from pathlib import Path

if not __package__:  # Run as a file, not with -m.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from examples.paper import command, datasets
from examples.paper.experiment import Proof, Run, accuracy, fit_baselines, fit_method
from examples.paper.summary import Results
from mhtl_cvx.rules import MARGIN_RULES, named_source

SOURCES = ("MAHALANOBIS", "ITML", "LMNN")
BASELINES = ("1-NN_S", "1-NN_T", "LMNN_T", "ITML_T")
QUOTED = ("MMDT", "GFK")
METHOD = (*SOURCES, *(f"{name}-B1" for name in SOURCES))
COMPARISONS = (
    ("LMNN", "LMNN_T"),
    ("ITML", "ITML_T"),
    *((name, "1-NN_T") for name in SOURCES),
    *((name, f"{name}-B1") for name in SOURCES),
)


def run(split: datasets.Split, number: int) -> Run:
    source, train, test = split.source, split.train, split.test
    learned = fit_baselines(source, number)
    baselines = {"1-NN_S": accuracy(source, test), "1-NN_T": accuracy(train, test)}
    baselines |= {f"{name}_T": accuracy(train, test, L=solution.L) for name, solution in learned.items()}
    sources = {"MAHALANOBIS": named_source("mahalanobis", source.X)}
    sources |= learned
    proofs = {name: Proof.of(solution) for name, solution in learned.items()}
    return Run(baselines, proofs, fit_method(split, sources))


def report(results: Results) -> list[str]:
    whole = len(results.runs) == len(datasets.TASKS)  # The paper's mean is over all twelve.
    quoted = QUOTED if results.printed else ()
    title = "Baselines: 1-NN accuracy in per cent"
    sections = [results.accuracies(title, BASELINES, "distance", quoted=quoted, mean=whole)]
    for rule in MARGIN_RULES:
        sections.append(results.accuracies(f'The method, margin rule "{rule}"', METHOD, rule, mean=whole))
        sections.append(results.test_tallies(f'Paired t-tests, margin rule "{rule}"', COMPARISONS, rule))
        if quoted:
            title = f'Unpaired t-tests against the quoted figures, margin rule "{rule}"'
            sections.append(results.test_tallies(title, [("LMNN", name) for name in quoted], rule))
    sections.append(results.betas(SOURCES, MARGIN_RULES))
    if results.printed:
        sections.append(results.agreement(BASELINES + METHOD, "distance"))
    return sections


TABLE = command.Table(
    name="table2",
    description=__doc__,
    origin=datasets.OFFICE_ORIGIN,
    rows=datasets.TASKS,
    runs=20,
    split=datasets.office_split,
    run=run,
    report=report,
)

if __name__ == "__main__":
    sys.exit(command.main(TABLE))
