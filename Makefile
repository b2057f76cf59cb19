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
	$(BIN)/pytest -q -rfEs

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# pip is made last, so a set-up that stopped halfway is done again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
		|| { echo "DLOS needs Python 3.11 to 3.14. Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	@touch $@ $(VENV)/.base
