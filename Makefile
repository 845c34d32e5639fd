PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# Modules are compiled as they are first used, and the tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint

demo: $(VENV)/installed
	$(BIN)/opdeps analyze examples/audio_ops/src
	$(BIN)/opdeps why aten::hann_window --from audio::log_mel

test: $(VENV)/installed
	$(BIN)/pytest -n auto

test-all: test

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict opdeps
	$(BIN)/lint-imports --no-cache

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile -e '.[dev]'
	touch $@
