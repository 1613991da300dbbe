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
	$(BIN)/lint-imports --no-cache

# Inspect's dependencies conflict with the pinned ones, so it gets an environment of its own.
bench: .venv/all
	$(PYTHON) -m venv .venv/inspect
	.venv/inspect/bin/python -m pip install --quiet inspect-ai --editable .
	.venv/inspect/bin/python benchmarks/versus_inspect.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/waiting.py
	$(BIN)/python benchmarks/expect.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/steering.py
	$(BIN)/python benchmarks/cluster.py
	$(BIN)/python benchmarks/local_cpu.py $(if $(DEMEANOR_GGUF),--gguf $(DEMEANOR_GGUF))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/local: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Demeanor and torch into .venv"
	$(INSTALL) --editable ".[local]"
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Demeanor with every extra into .venv"
	$(INSTALL) --editable ".[cluster,anthropic,google,dev]"
	touch $@ .venv/local
