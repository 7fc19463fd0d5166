PYTHON ?= python3
VENV ?= .venv
LOWEST ?= build/lowest
BIN := $(VENV)/bin

.PHONY: demo extras test test-lowest lint bench calibrate pin

demo: $(VENV)/installed
	$(BIN)/rag-quality demo

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses auto

# The tests on the oldest versions that pyproject.toml allows. The tools that only the tests need stay new.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --no-deps \
		--extra mysql pyproject.toml --output-file $(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/lowest.txt --editable '.[dev,mysql]'
	$(LOWEST)/bin/pytest $(ARGS)

# The embedding model's libraries. They are large, so `make test` skips their tests until this is run.
extras: $(VENV)/extras

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/extras
	$(BIN)/python -m benchmarks $(ARGS)

calibrate: $(VENV)/installed
	$(BIN)/python -m benchmarks.calibration $(ARGS)

# Rewrites the pinned versions with the newest that pyproject.toml allows.
pin:
	$(PYTHON) -m venv --clear build/pin
	build/pin/bin/pip install --quiet '.[dev,patterns]'
	build/pin/bin/pip list --format freeze --exclude rag-quality --exclude pip --exclude setuptools | sed 's/+cpu//' > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q rag_quality
	touch $@

$(VENV)/extras: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[patterns]'
	touch $@
