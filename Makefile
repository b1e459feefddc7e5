PYTHON ?= $(shell scripts/find-python)
PYTHONS ?= 3.14 3.15
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal
IS_RECENT := 'import sys; sys.exit(sys.version_info < (3, 14))'
ARGS ?= -m variant=trpo,clip,penalty

export MLFLOW_DISABLE_TELEMETRY := true
# Tests start hundreds of processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick test-more lint test-slow test-browser test-cluster test-install benchmark pin

run: .venv/runtime
	$(BIN)/python src/run.py $(ARGS)

# Side by side, since mypy uses one core for up to a minute.
test: .venv/dev
	@$(MAKE) --no-print-directory --jobs 2 lint test-quick

test-quick: .venv/dev
	$(PYTEST)

test-more: .venv/dev
	$(PYTEST) -m more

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
	$(BIN)/python benchmarks/speed.py

# Writes the versions that are installed now into constraints.txt.
pin:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# The target is pip because a `venv` that fails half way leaves a python behind.
$(BIN)/pip:
	@test -n '$(PYTHON)' && '$(PYTHON)' -c $(IS_RECENT) || \
	  { echo "trpo-lab needs Python 3.14 or later. Name one: make $(MAKECMDGOALS) PYTHON=PATH" >&2; exit 1; }
	'$(PYTHON)' -m venv .venv

define begin-install
@$(BIN)/python -c $(IS_RECENT) || \
  { echo ".venv does not have Python 3.14 or later. Delete it, and repeat: rm -r .venv" >&2; exit 1; }
@echo "Installing into .venv. The first time takes a few minutes."
endef

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(begin-install)
	$(PIP) --editable .
	@touch $@

# box2d-py runs swig without declaring it, so pip's isolated build would not find it.
.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(begin-install)
	$(PIP) swig setuptools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(PIP) --no-build-isolation box2d-py
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/runtime
