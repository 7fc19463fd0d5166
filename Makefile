PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench calibrate pin

demo: $(VENV)/installed
	$(BIN)/rag-quality demo

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks $(ARGS)

calibrate: $(VENV)/installed
	$(BIN)/python -m benchmarks.calibration $(ARGS)

# Rewrites the pinned versions with the newest that pyproject.toml allows.
pin:
	$(PYTHON) -m venv --clear build/pin
	build/pin/bin/pip install --quiet '.[dev]'
	build/pin/bin/pip list --format freeze --exclude rag-quality --exclude pip --exclude setuptools > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
