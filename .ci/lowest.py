"""Print each requirement of pyproject.toml, and of the extras given, pinned to its lower bound."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
for requirement in project["dependencies"] + extras:
    if ">=" not in requirement:
        sys.exit(f"{requirement} has no lower bound. Give it one in pyproject.toml.")
    print(requirement.replace(">=", "=="))
