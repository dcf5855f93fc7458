PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)

.PHONY: run test lint setup lock

run: setup
	@test -e .git || dvc config --local core.no_scm true
	dvc repro

test: lint
	pytest -n 2 --dist loadfile

lint: setup
	ruff check .
	ruff format --check .
	mypy
	lint-imports

setup: .venv/installed

# Without bytecode, every stage would take three times as long to import its libraries.
.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv
	.venv/bin/uv pip install --quiet --python .venv/bin/python --compile-bytecode -r requirements.lock -e .
	touch $@

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group dev pyproject.toml -o requirements.lock
