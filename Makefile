PYTHON ?= python3
VENV ?= .venv
CONFIG ?= configs/grid.yaml
BIN = $(VENV)/bin

.PHONY: sweep test test-slow lint benchmark

sweep: $(VENV)/.installed
	$(BIN)/python scripts/sweep.py --config $(CONFIG)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "not slow"

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed
	$(BIN)/python scripts/benchmark.py $(OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed
