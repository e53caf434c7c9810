"""One module a command. Each has a function `command`, whose docstring is its help.

The function returns nothing for "yes", raises `typer.Exit(output.NO)` for "no", and lets the package's errors
through. It imports heavy things inside its body, because `--help` imports every module here. A parameter
annotated with a group from `cli.options` receives that group, filled in from the command line.
"""
