PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

# Both replies are faulty, and a flagged reply exits 1.
run: $(VENV)/.base
	$(BIN)/dlos prepare
	$(BIN)/dlos check "北京是中国的首都，人口超过1亿。" --doc examples/beijing.txt || test $$? = 1
	$(BIN)/dlos check "Done, I've refunded your order." --context examples/refund.json || test $$? = 1
	$(BIN)/dlos eval examples/cases.jsonl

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
