PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint bench

run: .venv/local
	$(BIN)/demeanor run quick

test: .venv/all
	$(BIN)/pytest

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/all
	$(INSTALL) --requirement benchmarks/requirements.txt
	for name in scaling versus_inspect expect local_cpu; do $(BIN)/python benchmarks/$$name.py || exit 1; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/local: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Demeanor and torch into .venv"
	$(INSTALL) --editable ".[local]"
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Demeanor with every extra into .venv"
	$(INSTALL) --editable ".[local,anthropic,google,dev]"
	touch $@ .venv/local
