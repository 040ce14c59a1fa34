PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint reference lock

run: .venv/has-requirements
	$(BIN)/snakemake --cores $(CORES)

test: .venv/has-requirements-dev
	$(BIN)/pytest --quiet --numprocesses 2

lint: .venv/has-requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow src/ensembench/project/templates/Snakefile
	$(BIN)/snakemake --lint

reference: .venv/has-requirements-dev
	$(BIN)/python scripts/write_reference.py

lock: .venv/has-requirements-dev
	$(LOCK) --extra dev --extra catboost --extra s3 --output-file requirements-ci.lock
	$(LOCK) --extra dev --constraint requirements-ci.lock --output-file requirements-dev.lock
	$(LOCK) --constraint requirements-ci.lock --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: %.lock pyproject.toml | $(BIN)/python
	$(INSTALL) --requirement $<
	$(INSTALL) --editable .
	touch $@
