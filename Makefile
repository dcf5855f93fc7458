VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
IS_WANTED := -c "import sys; sys.exit(not sys.version.startswith('$(VERSION).'))"
BIN := .venv/bin
# DVC finds the `foldwise` command on the PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test test-all lint docs manual setup lock

run: setup
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	$(BIN)/dvc repro

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not slow"
	@command -v chromium > /dev/null || echo "The browser tests were skipped. Install chromium to run them."

test-all: test
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: setup
	$(BIN)/python docs/make_params.py

manual: setup
	$(BIN)/mkdocs build --strict

setup: .venv/installed

# Without bytecode, every stage would take three times as long to import its libraries.
.venv/installed: .python-version requirements.lock pyproject.toml
	@$(PYTHON) $(IS_WANTED) 2> /dev/null || { \
		echo "foldwise's extras need Python $(VERSION), and '$(PYTHON)' is missing or is another version."; \
		echo "Install it from https://www.python.org/downloads/ or with 'uv python install $(VERSION)'."; \
		echo "If it is not on your PATH, name it: make PYTHON=/path/to/python$(VERSION)"; exit 1; }
	@test -x $(BIN)/pip && $(BIN)/python $(IS_WANTED) || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q src
	touch $@

lock:
	uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --no-header --no-annotate \
		--extra all --group dev pyproject.toml -o requirements.lock
