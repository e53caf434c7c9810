"""The claims of Perrot & Habrard (ICML 2015) set against proven optima, one module a claim.

Run `python -m proofs_check`. A check that holds is evidence, and proves no theorem; a check that is violated
is a proof that the claim, as stated, is false. docs/paper-claims.md has the proofs.
"""

CLAIMS = (
    "theorem1",
    "theorem2",
    "theorem3",
    "theorem4",
    "theorem5",
    "lemma1",
    "lemma2",
    "supplement_lemma1",
    "supplement_lemma2",
    "supplement_lemma3",
    "remark",
    "printed_penalty",
    "indefinite_source",
)
