PYTHON ?= python3
BIN := .venv/bin
# DVC finds the `foldwise` command on the PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lint docs setup lock

run: setup
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	$(BIN)/dvc repro

test: lint
	$(BIN)/pytest -n 2 --dist loadfile
	@command -v chromium > /dev/null || echo "The browser tests were skipped. Install chromium to run them."

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: setup
	$(BIN)/python docs/make_params.py

setup: .venv/installed

# Without bytecode, every stage would take three times as long to import its libraries.
.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group dev pyproject.toml -o requirements.lock
