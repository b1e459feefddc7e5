PYTHON ?= python3
PYTHONS ?= python3.11 python3.12 python3.13
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
ARGS ?= -m variant=trpo,clip,penalty

export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run test lint test-slow test-browser test-cluster test-install benchmark pin

run: .venv/runtime
	$(BIN)/python src/run.py $(ARGS)

test: lint
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: .venv/dev
	$(BIN)/pytest --quiet -m slow

test-browser: .venv/dev
	tests/browser/run

test-cluster: .venv/dev
	tests/cluster/run

test-install: .venv/dev
	PYTHONS='$(PYTHONS)' $(BIN)/pytest --verbose -m install tests/install

benchmark: .venv/dev
	$(BIN)/python analysis/benchmarks/speed.py

# Writes the versions that are installed now into constraints.txt.
pin:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# The target is pip because a `venv` that fails half way leaves a python behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
	  { echo "trpo-lab needs Python 3.11 to 3.13. Name one: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PIP) torch==2.13.0 --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PIP) torch==2.13.0 --editable '.[dev]'
	@touch $@ .venv/runtime
