PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

# The reply is faulty, and a flagged reply exits 1.
run: export DLOS_KB ?= build/kb
run: export DLOS_GRAPH ?= examples/graph.ttl
run: $(VENV)/.base
	$(BIN)/dlos index examples/kb --kb build/kb
	$(BIN)/dlos check "北京是中国的首都，人口超过1亿" || test $$? = 1
	$(BIN)/dlos serve

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@ $(VENV)/.base
