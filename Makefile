PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint peers benchmark clean

demo: $(VENV)/.demo
	$(BIN)/seqdiv kl examples/target.pcfg examples/learned.pcfg
	$(BIN)/seqdiv kl examples/target.pcfg examples/learned.pcfg --smooth 1e-6 --explain
	$(BIN)/seqdiv pair match en-ru examples/queries.txt examples/candidates.txt

test: $(VENV)/.test
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

peers: $(VENV)/.peers

benchmark: $(VENV)/.test $(VENV)/.peers
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .numba_cache
	find src -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
