PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/mhtl-cvx solve wine --standardize --out wine.cert.json
	$(BIN)/mhtl-cvx verify wine.cert.json

# DATA=FOLDER adds the tests that need the paper's data.
test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal $(if $(DATA),--data=$(DATA))

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
