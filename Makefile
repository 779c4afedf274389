VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN = .venv/bin
COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version $(VERSION) --upgrade --no-header --no-annotate

.PHONY: run test setup check bench drill lock

run: setup
	$(BIN)/python manage.py serve --demo $(ARGS)

test: setup .venv/requirements-dev.txt
	$(BIN)/pytest --numprocesses 2 $(ARGS)

setup: .venv/requirements.txt
	$(BIN)/python -m compileall -q apps platform

check: setup .venv/requirements-dev.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export INTERLOCK_HOME=$$home && \
		$(BIN)/mypy && $(BIN)/python manage.py makemigrations --check --dry-run
	$(BIN)/lint-imports

bench: setup .venv/requirements-dev.txt
	$(BIN)/python -m benchmarks.speed $(ARGS)

drill: setup .venv/requirements-dev.txt
	$(BIN)/python -m benchmarks.drill $(ARGS)

lock: .venv/requirements-dev.txt
	$(COMPILE) pyproject.toml --output-file requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt --output-file requirements-dev.txt

# The copies record which Python and which pins are installed.
.venv/.python-version: .python-version
	$(PYTHON) -m venv --clear .venv
	cp $< $@

.venv/%.txt: %.txt .venv/.python-version
	$(BIN)/python -m pip install --quiet --requirement $<
	cp $< $@
