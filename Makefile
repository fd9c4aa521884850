# Everything is installed into .venv, which these targets create.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

.PHONY: app demo test test-all lint web web-check wheel-check

app: $(VENV)/.app
	$(BIN)/auricle app

demo: $(VENV)/.runtime
	$(BIN)/auricle transcribe examples/interview.flac --model base --diarizer slow-head

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

web: web/node_modules/.package-lock.json
	cd web && npm run --silent build

web-check: web/node_modules/.package-lock.json
	cd web && npm run --silent check && npm test --silent

wheel-check: $(VENV)/.dev
	bash .ci/check-wheel $(abspath $(BIN))/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

web/node_modules/.package-lock.json: web/package-lock.json
	cd web && npm ci --silent

$(VENV)/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[app]"
	touch $@ $(VENV)/.runtime

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ $(VENV)/.runtime $(VENV)/.app
