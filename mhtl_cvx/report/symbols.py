"""ASCII for the symbols that a terminal's code page lacks."""

from __future__ import annotations

import codecs
import io
import sys
import unicodedata
from typing import Any

SPELLINGS = {
    **{"−": "-", "–": "-", "—": "-", "×": "x", "·": "*", "∘": "o", "±": "+/-", "∓": "-/+", "½": "1/2"},
    **{"≤": "<=", "≥": ">=", "⪯": "<=", "⪰": ">=", "≠": "!=", "≈": "~", "∝": "~", "∈": "in", "↦": "->"},
    **{"‖": "||", "⟨": "<", "⟩": ">", "′": "'", "’": "'", "√": "sqrt", "∞": "inf", "Σ": "sum"},
    **{"λ": "lambda", "Λ": "Lambda"},  # Unicode's name for it has no b.
}
SCRIPTS = {"<super>": "^", "<sub>": "_"}
HANDLER = "mhtl-cvx-ascii"


def spell_out_symbols() -> None:
    """From now on, standard output and error print "<=" for a ≤ that they cannot encode, and so on."""
    codecs.register_error(HANDLER, _replace)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=HANDLER)


def _replace(error: Any) -> tuple[str, int]:
    spelled, previous = "", ""
    for character in error.object[error.start : error.end]:
        script = SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")
        spelled += script * (script != previous) + _spell(character)
        previous = script
    return spelled, error.end


def _spell(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    plain = unicodedata.normalize("NFKD", character)
    if plain != character:
        return "".join(_spell(part) for part in plain if not unicodedata.combining(part))
    kind, _, name = unicodedata.name(character, "").rpartition(" LETTER ")
    if kind.startswith("GREEK"):
        return name.lower() if character.islower() else name.title()
    return character.encode("ascii", "backslashreplace").decode()
