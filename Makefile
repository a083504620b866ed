PYTHON ?= python3
BIN := .venv/bin
# Installs come from the lock files alone, so the build back end is not fetched a second time.
INSTALL_PROJECT := $(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
COMPILE_LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: demo test lint tools generate bench lock

demo: .venv/installed
	$(BIN)/claimwatch scan --demo
	$(BIN)/claimwatch serve --demo

test: lint tools
	$(BIN)/pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: .venv/installed
	$(BIN)/python -m tests.lab.tools

generate: tools
	$(BIN)/python -m alerts.generate
	$(BIN)/python -m dashboards.generate
	$(BIN)/python -m deploy.generate

bench: tools
	$(BIN)/python -m benchmarks $(ARGS)

lock:
	$(COMPILE_LOCK) pyproject.toml --output-file requirements.lock
	$(COMPILE_LOCK) pyproject.toml --extra dev --constraint requirements.lock --output-file requirements-dev.lock
	echo hatchling | $(COMPILE_LOCK) - --constraint requirements-dev.lock --output-file deploy/build.lock

.venv/installed: requirements-dev.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --requirement requirements-dev.lock
	$(INSTALL_PROJECT)
	touch $@
