PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= build/lowest
TORCH ?= torch

.PHONY: demo test lint peers neural lowest benchmark clean

demo: $(VENV)/.demo
	$(BIN)/seqdiv kl examples/target.pcfg examples/learned.pcfg
	$(BIN)/seqdiv kl examples/target.pcfg examples/learned.pcfg --smooth 1e-6 --explain
	$(BIN)/seqdiv pair match en-ru examples/queries.txt examples/candidates.txt

# Many tests start the command, which would compile its source each time if bytecode is not kept.
test: $(VENV)/.test
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

peers: $(VENV)/.peers

# TORCH may name a build of PyTorch, since the default one for Linux takes several gigabytes.
neural: $(VENV)/.torch $(VENV)/.neural-test

# The tests with every direct dependency at its lower bound. Use the oldest Python that is supported.
lowest: | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --python $(LOWEST) --resolution lowest-direct -e ".[test,dask,examples]"
	$(LOWEST)/bin/pytest -n 2 --dist worksteal

benchmark: $(VENV)/.test $(VENV)/.peers $(VENV)/.mining $(VENV)/.linkage neural
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .numba_cache
	find src -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.torch: | $(BIN)/python
	$(BIN)/pip install --quiet "$(TORCH)"
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
