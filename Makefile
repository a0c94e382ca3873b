# Each target first installs what it needs in .venv. Only Python 3.11 or newer is assumed.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint benchmarks

demo: .venv/installed
	$(BIN)/corotrace demo -o demo

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-test
	$(BIN)/python -m benchmarks

.venv/created:
	$(PYTHON) -m venv .venv
	@echo created > $@

.venv/installed: pyproject.toml | .venv/created
	@echo "Installing corotrace in .venv. The first time takes a few minutes."
	$(INSTALL) .
	@echo installed > $@

.venv/installed-test: .venv/installed
	$(INSTALL) ".[test,cluster]"
	@echo installed > $@

.venv/installed-lint: .venv/installed
	$(INSTALL) ".[lint]"
	@echo installed > $@
