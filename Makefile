# Each target makes the environment that it needs, from a bare Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
QUICK := tests/briefs tests/gate tests/search tests/legal tests/storage

.PHONY: demo quick test lint bench

demo: .venv/has-legajo
	@$(BIN)/python examples/demo.py $(ARGS)

quick: .venv/has-dev
	$(BIN)/pytest -n auto --dist loadfile $(QUICK) $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-legajo .venv-peers/has-peers
	$(if $(DATA),,$(error Name the folder with the data sets: make bench DATA=path))
	$(BIN)/python -m benchmarks.search $(DATA) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-legajo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@ .venv/has-legajo

.venv-peers/has-peers: benchmarks/search/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet uv torch==2.13.0
	.venv-peers/bin/uv pip install --quiet --compile-bytecode --python .venv-peers/bin/python -r $<
	touch $@
