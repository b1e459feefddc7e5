PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
ARGS ?= -m variant=trpo,clip,penalty

export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run test lint test-slow test-cluster benchmark pin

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

test-cluster: .venv/dev
	tests/cluster/run

benchmark: .venv/dev
	$(BIN)/python analysis/benchmarks/speed.py

# Writes the versions that are installed now into constraints.txt.
pin:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) torch==2.13.0 --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) torch==2.13.0 --editable '.[dev]'
	@touch $@ .venv/runtime
