PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# Modules are compiled as they are first used, and the tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(BIN)/opdeps
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh build/demo

test: $(VENV)/installed
	$(BIN)/pytest -n auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict opdeps
	$(BIN)/lint-imports --no-cache

# The demo needs only opdeps. The tests add their tools to the same environment.
$(BIN)/opdeps: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e .
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile -e '.[dev]'
	touch $@
